"""Putting values into the text of a parameter file, whose comments and other values stay."""

import math
from collections.abc import Mapping
from pathlib import Path

import yaml

from weed_core.config.parameter_files import SECTION, ParameterFile, open_parameters

Values = Mapping[str, str | float]
Edit = tuple[int, int, str]  # from, to, and the new text

_UNUSUAL = "its layout is too unusual to add to: leave out --params, and copy the values yourself"


def merged_parameters(base: Path | None, by_node: Mapping[str, Values]) -> str:
    with open_parameters(base) as file:
        for node, values in by_node.items():
            file = _with_values(file, node, values)
        return file.text


def _with_values(file: ParameterFile, node: str, values: Values) -> ParameterFile:
    text = file.text
    written = {name: _scalar(value) for name, value in values.items()}
    own = next((section for name, section in file.sections if name == node), None)
    # A wildcard's value could outrank ours.
    edits: list[Edit] = [
        (key.end_mark.index, value.end_mark.index, f": {written[key.value]}")
        for section in file.reaching(node)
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
        section = "\n    ".join([f"\n/**/{node}:\n  {SECTION}:", *lines])
        edits.append((len(text), len(text), f"{section}\n"))
    for begin, end, new in sorted(edits, reverse=True):
        text = text[:begin] + new + text[end:]
    try:
        result = ParameterFile(text.lstrip("\n"))
        given = result.given(node)
    except (yaml.YAMLError, ValueError):
        raise ValueError(_UNUSUAL) from None
    if any(given.get(name) != str(value) for name, value in values.items()):
        raise ValueError(_UNUSUAL)
    return result


def _scalar(value: str | float) -> str:
    if not isinstance(value, str):
        return str(value)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
