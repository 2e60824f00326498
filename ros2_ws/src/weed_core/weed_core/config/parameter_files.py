"""The robot's parameter file as people save it, for ROS and for programs that run without it."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from weed_core.common.files import temporary_file
from weed_core.config.settings import Settings, build, fields_of
from weed_core.config.yaml_files import Parsed, read_yaml, read_yaml_text

_WHAT = "parameter file"
_MAX_NAMESPACES = 8
# A name with a value on its line, or one of our headings. Namespaces keep their letter case.
_NAME = re.compile(
    r"^ *\w+(?= *: +[^\s#{])"
    r"|(?:^ *|^[^\s#]*/)(?:camera|enhancer|classifier|mapper|bridge|recorder|ros__parameters)"
    r"(?= *: *(?:#|$))",
    re.MULTILINE | re.IGNORECASE,
)
_TRUTHS = dict.fromkeys(("true", "yes", "on", "y"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "off", "n"), False)


def read_parameters(path: Path, parse: Callable[[object], Parsed]) -> Parsed:
    return read_yaml(path, _WHAT, parse, _in_lower_case)


def plain_text(path: Path) -> str:
    return _in_lower_case(read_yaml_text(path, _WHAT))


def readable_by_ros(path: Path) -> Path:
    """The file or a tidied copy: ROS refuses tabs and hard spaces, and passes over "Camera:"."""
    text = plain_text(path)
    is_plain = path.is_file() and text.encode() == path.read_bytes()
    return path if is_plain else temporary_file(text, f"-{path.name}")


def parameters_of(document: object, node: str) -> dict[str, Any]:
    """Those that reach the node, as text. Within `read_parameters`'s `parse`."""
    sections = list(_sections(document, "", _MAX_NAMESPACES))
    if [name for name, _ in sections].count(node) > 1:
        raise ValueError(f"it has several {node}s: give a file with one robot's alone")
    reaching = (section for name, section in sections if name in (node, "*", "**"))
    return {name: value for section in reaching for name, value in section.items()}


def refuse_strays(tree: object, depth: int = _MAX_NAMESPACES) -> None:
    """A line that is indented too little, as by one tab, would be passed over. ROS refuses it."""
    for name, branch in tree.items() if isinstance(tree, dict) and depth else ():
        if name != "ros__parameters":
            if branch and not isinstance(branch, dict):
                raise ValueError(f"{name} stands outside ros__parameters: mend its indentation")
            refuse_strays(branch, depth - 1)


def build_from_text(kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    values = dict(given)
    for about in fields_of(kind):
        if isinstance(text := given.get(about.name), str) and not isinstance(about.default, str):
            with suppress(KeyError, ValueError):  # `build` refuses it by name
                is_truth = isinstance(about.default, bool)
                values[about.name] = _TRUTHS[text.lower()] if is_truth else float(text)
    return build(kind, values)


def _in_lower_case(text: str) -> str:
    def lower(name: re.Match[str]) -> str:
        namespace, slash, last = name[0].rpartition("/")
        return namespace + slash + last.lower()

    return _NAME.sub(lower, text)


def _sections(tree: object, path: str, depth: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's name and parameters."""
    if isinstance(tree, dict) and depth:
        if isinstance(parameters := tree.get("ros__parameters"), dict):
            yield path.rpartition("/")[2], parameters
        for name, branch in tree.items():
            yield from _sections(branch, name, depth - 1)
