"""Putting values into the text of a parameter file, whose comments and other values stay."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from weed_core.common.errors import WeedscoutError
from weed_core.config.parameter_files import parameters_of, plain_text, read_parameters

Values = Mapping[str, str | float]
Edit = tuple[int, int, str]  # from, to, and the new text

_UNUSUAL = "its layout is too unusual to add to: leave out --params, and copy the values yourself"


def merged_parameters(base: Path | None, by_node: Mapping[str, Values]) -> str:
    def merge(document: object) -> str:
        if not isinstance(document, dict):
            raise ValueError("it has no ros__parameters")
        text = plain_text(base) if base else ""
        for node, values in by_node.items():
            parameters_of(document, node)  # refuses a file for several robots
            text = _with_values(text, node, values)
        return text

    if not base:
        return merge({})
    refuse_pipe(base)
    return read_parameters(base, merge)


def refuse_pipe(file: Path) -> None:
    """For a file that is read twice: the second time, a pipe is empty."""
    with suppress(OSError):  # reading it names that
        if file.is_fifo():
            raise WeedscoutError(f"{file} is a pipe: save the parameters in a file")


def _with_values(text: str, node: str, values: Values) -> str:
    written = {name: _scalar(value) for name, value in values.items()}
    sections = list(_sections(yaml.compose(text, yaml.BaseLoader), ""))
    own = next((section for name, section in sections if name == node), None)
    # A wildcard's value could outrank ours.
    edits: list[Edit] = [
        (key.end_mark.index, value.end_mark.index, f": {written[key.value]}")
        for name, section in sections
        if name in (node, "*", "**")
        for key, value in section.value
        if key.value in written
    ]
    present = {key.value for key, _ in own.value} if own else set()
    lines = [f"{name}: {value}" for name, value in written.items() if name not in present]
    if own and own.value:
        start = own.value[0][0].start_mark
        separator = ", " if own.flow_style else "\n" + " " * start.column
        edits.append((start.index, start.index, "".join(line + separator for line in lines)))
    else:
        section = "\n    ".join([f"\n/**/{node}:\n  ros__parameters:", *lines])
        edits.append((len(text), len(text), f"{section}\n"))
    for begin, end, new in sorted(edits, reverse=True):
        text = text[:begin] + new + text[end:]
    try:
        result = parameters_of(yaml.load(text, yaml.BaseLoader), node)
    except yaml.YAMLError:
        result = {}
    if any(result.get(name) != str(value) for name, value in values.items()):
        raise ValueError(_UNUSUAL)
    return text.lstrip("\n")


def _scalar(value: str | float) -> str:
    if not isinstance(value, str):
        return str(value)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()


def _sections(tree: yaml.Node | None, path: str) -> Iterator[tuple[str, yaml.MappingNode]]:
    for key, branch in tree.value if isinstance(tree, yaml.MappingNode) else ():
        if key.value != "ros__parameters":
            yield from _sections(branch, key.value)
        elif isinstance(branch, yaml.MappingNode):
            yield path.rpartition("/")[2], branch
