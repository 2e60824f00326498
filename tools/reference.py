"""Writes the manual's pages on commands, launch arguments, parameters and messages: make docs."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import Field
from enum import Enum
from pathlib import Path
from typing import Any

import typer

from weed_core.config.settings import fields_of
from weed_core.robot.node_settings import SETTINGS
from weed_tools.cli.app import build_app
from weed_training.recipe import Recipe

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference"
_NOTICE = "<!-- Generated from the code by `make docs`. Do not edit. -->"


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Results go to stdout, and messages to stderr. A failure prints one message and exits with "
        "1.\nAn unreadable photo or frame is named and skipped, and the exit status is then also 1."
        "\nCtrl-C exits with 130, and SIGTERM with 143."
    )
    yield (
        "An output appears whole or not at all, and never replaces an input. Only SIGKILL or a "
        "power cut\ncan leave a hidden `.*.partial*` file, which you may delete. See also the "
        "[JSON output](scores.md)."
    )
    for words, command in walk_commands():
        arguments = [p.metavar or p.name.upper() for p in command.params if not _is_option(p)]
        yield f"## {' '.join(words[1:] or words)}"
        yield inspect.cleandoc(command.help or "")
        rest = "[OPTIONS] [COMMAND]" if hasattr(command, "commands") else "[OPTIONS]"
        yield f"```\n{' '.join([*words, *arguments, rest])}\n```"
        rows = [_option_row(p) for p in command.params if not p.hidden]
        yield _table(("Argument or option", "Default", "Meaning"), rows)


def walk_commands(
    command: Any = None, words: tuple[str, ...] = ("weedscout",)
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each command and sub-command, with the words that call it."""
    command = command or typer.main.get_command(build_app())
    yield words, command
    for name, child in sorted(getattr(command, "commands", {}).items()):
        yield from walk_commands(child, (*words, name))


def launch() -> Iterator[str]:
    from weed_bringup.arguments import OPTIONS, OVERRIDES  # the only page that needs ROS

    yield "# Launch arguments"
    yield "```sh\nros2 launch weed_bringup robot.launch.py source:=drive.mp4 run_dir:=runs/a\n```"
    yield "`replay.launch.py` takes the same arguments, and `bag:=BAG`."
    rows = [(f"`{name}`", _shown(default), about) for name, (default, about) in OPTIONS.items()]
    yield _table(("Argument", "Default", "Meaning"), rows)
    yield "These replace the [parameter](parameters.md) of the same name in `params_file`:"
    yield _table(("Argument", "Meaning"), [(f"`{n}`", text) for n, (_, text) in OVERRIDES.items()])


def parameters() -> Iterator[str]:
    yield "# Parameters"
    yield (
        "Copy [`robot.yaml`](../../ros2_ws/src/weed_bringup/config/robot.yaml), edit it, and pass "
        "it as\n`params_file`. It may be UTF-8, UTF-16 or Windows-1252. A misspelt name "
        "or a value out of\nrange is refused. Only the classifier's `model`, `crop` and `watch` "
        "can change while the robot runs."
    )
    for node, kinds in SETTINGS.items():
        yield f"## {node}"
        yield _settings_table(kinds)
    yield "## Training"
    yield "Give these to `weedscout train` as `--set NAME=VALUE`."
    yield _settings_table([Recipe])


def messages() -> Iterator[str]:
    yield "# Messages"
    yield "These are the types of `weed_msgs`. See [topics](topics.md) for where each is published."
    for path in sorted((ROOT / "ros2_ws" / "src" / "weed_msgs" / "msg").glob("*.msg")):
        yield f"## {path.stem}"
        yield f"```\n{path.read_text(encoding='utf-8').strip()}\n```"


PAGES: dict[str, Callable[[], Iterator[str]]] = {
    f"{page.__name__}.md": page for page in (commands, launch, parameters, messages)
}


def render(name: str) -> str:
    return "\n\n".join(filter(None, [_NOTICE, *PAGES[name]()])) + "\n"


def _is_option(parameter: Any) -> bool:
    return bool(parameter.opts[0].startswith("-"))


def _option_row(parameter: Any) -> tuple[str, str, str]:
    names = parameter.opts + parameter.secondary_opts if _is_option(parameter) else []
    spelling = " / ".join(names)
    value = parameter.metavar or ("" if names else parameter.name.upper())
    meaning = parameter.help or ""
    if parameter.envvar:
        meaning += f" Also read from `${parameter.envvar}`."
    default = "" if parameter.default is False else _shown(parameter.default)
    if parameter.required:
        default = "required"
    return _shown(f"{spelling} {value}".strip()), default, meaning


def _settings_table(kinds: Iterable[type[Any]]) -> str:
    rows = [
        (f"`{about.name}`", _shown(about.default), _allowed(about), about.metadata["description"])
        for kind in kinds
        for about in fields_of(kind)
    ]
    return _table(("Name", "Default", "Allowed", "Meaning"), rows)


def _allowed(about: Field[Any]) -> str:
    if limits := about.metadata["limits"]:
        return "{:.10g} to {:.10g}".format(*limits)
    return ", ".join(map(_shown, about.metadata["choices"]))


def _shown(value: object) -> str:
    if isinstance(value, Enum):
        value = value.value
    if value in (None, ""):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(_cell(text) for text in line)} |" for line in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


if __name__ == "__main__":
    for file_name in PAGES:
        (REFERENCE / file_name).write_text(render(file_name), encoding="utf-8")
