"""The parameter file, read as strictly as ROS reads it, with every fault named at once."""

import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.errors import WeedscoutError
from weed_core.config.parameter_files import (
    SECTION,
    WILDCARDS,
    ParameterFile,
    build_from_text,
    open_parameters,
)
from weed_core.config.settings import fields_of, refuse_unknown
from weed_core.config.yaml_files import values_of
from weed_core.robot.node_settings import SETTINGS
from weed_tools.doctor.findings import FAILURE, NOT_SET_UP, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot

_CHECK = "parameters"
_KINDS = [kind for kinds in SETTINGS.values() for kind in kinds]
_FIELDS = {about.name: (kind, about) for kind in _KINDS for about in fields_of(kind)}
_OF_EVERY_NODE = ("autostart", "use_sim_time", "start_type_description_service")
_NOT_TEXT = re.compile(r"true|false|yes|no|on|off|y|n|[-+]?\d*\.\d+", re.IGNORECASE)


def read_robot(file: Path | None, overrides: Mapping[str, str]) -> Robot:
    robot = Robot({}, file)
    try:
        with open_parameters(file) as parameters:
            given = {
                camera: {node: parameters.given(node, camera) for node in SETTINGS}
                for camera in parameters.cameras
            }
            if file and not any(given[FIRST_CAMERA].values()):
                raise ValueError(f"it has no {SECTION} for any of {', '.join(SETTINGS)}")
    except WeedscoutError as error:
        robot.findings.append(Finding(_CHECK, FAILURE, str(error), f"Mend {file}"))
        return robot
    robot.findings += _faults(parameters, file)
    robot.cameras = {camera: _settings(given[camera], overrides) for camera in given}
    robot.settings = robot.cameras[FIRST_CAMERA]
    if not file:
        remedy = "Give the robot's own file: weedscout doctor --params robot.yaml"
        robot.findings.append(Finding(_CHECK, NOT_SET_UP, "the defaults are checked", remedy))
    elif not robot.findings:
        robot.findings.append(Finding(_CHECK, OK, f"{file} has known names and values in range"))
    return robot


def _settings(given: dict[str, dict[str, Any]], overrides: Mapping[str, str]) -> dict[type, Any]:
    settings: dict[type, Any] = {}
    for node, kinds in SETTINGS.items():
        for kind in kinds:
            with suppress(WeedscoutError):  # `_faults` names it, with its line
                settings[kind] = build_from_text(kind, {**given[node], **overrides})
    return settings


def _faults(parameters: ParameterFile, file: Path | None) -> Iterator[Finding]:
    for token in yaml.scan(parameters.text):
        if isinstance(token, yaml.AliasToken) and token.start_mark:
            remedy = f"On line {token.start_mark.line + 1} of {file}, write the value out"
            yield Finding(_CHECK, FAILURE, f"ROS takes no alias such as *{token.value}", remedy)
            return
    groups: list[tuple[str | None, Any]] = [(None, parameters.strays)]
    groups += ((node.split("/")[-1], section.value) for node, section in parameters.sections)
    for node, pairs in groups:
        for key, value in pairs:
            if fault := _fault(node, key.value, value):
                line = key.start_mark.line + 1
                yield Finding(_CHECK, fault[0], fault[1], f"On line {line} of {file}, {fault[2]}")


def _fault(node: str | None, name: str, value: Any) -> tuple[str, str, str] | None:
    """Its status, cause and remedy."""
    if node is None:
        cause = "is empty" if name == SECTION else f"stands outside {SECTION}"
        return FAILURE, f"{name} {cause}", "mend the heading or the indentation, or delete it"
    is_ours = node in (*SETTINGS, *WILDCARDS)
    # Other programs' nodes may share the file.
    if name in _OF_EVERY_NODE or not (is_ours or difflib.get_close_matches(node, SETTINGS, 1, 0.8)):
        return None
    try:
        refuse_unknown([name], _KINDS)
    except WeedscoutError as error:
        return (FAILURE, str(error), "correct the name, or delete it") if is_ours else None
    kind, about = _FIELDS[name]
    owners = [n for n in SETTINGS if name in _names_of(n)]
    if node not in (*owners, *WILDCARDS):
        return WARNING, f"{name} has no effect under {node}", f"move it under /**/{owners[-1]}"
    default = f'"{about.default}"' if isinstance(about.default, str) else str(about.default).lower()
    is_scalar = isinstance(value, yaml.ScalarNode)
    if is_scalar and not (value.value or value.style):
        return FAILURE, f"{name} has no value", f"give it one; the default is {name}: {default}"
    if is_scalar and value.style and not isinstance(about.default, str):
        return FAILURE, f"the quotes make {name} text", "take them away"
    if is_scalar and not value.style:
        if isinstance(about.default, str) and _NOT_TEXT.fullmatch(value.value):
            return FAILURE, f"ROS reads {name}: {value.value} not as text", "put it in quotes"
        if re.fullmatch(r"[-+]?0[0-7]+", value.value) and abs(int(value.value)) > 7:
            return FAILURE, f"ROS reads {name}: {value.value} as octal", "take the first 0 away"
    try:
        build_from_text(kind, {name: values_of(value)})
    except WeedscoutError as error:
        return FAILURE, str(error), f"change it; the default is {name}: {default}"
    return None


def _names_of(node: str) -> list[str]:
    return [about.name for kind in SETTINGS[node] for about in fields_of(kind)]
