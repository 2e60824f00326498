"""The one reader of the robot's parameter file, for ROS and for programs that run without it."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import yaml

from weed_core.common.cameras import FIRST_CAMERA, camera_names, under
from weed_core.common.files import temporary_file
from weed_core.config.settings import Settings, build, fields_of, refuse_unless_among
from weed_core.config.yaml_files import values_of, yaml_text

SECTION = "ros__parameters"
WILDCARDS = ("*", "**")
_ALIKE = 0.75  # as "maks" and "mask" are
_WHAT = "parameter file"
_MAX_NAMESPACES = 8
# A name with a value on its line, or one of our headings. Namespaces keep their letter case.
_NAME = re.compile(
    r"^ *\w+(?= *: +[^\s#{])"
    r"|(?:^ *|^[^\s#]*/)"
    r"(?:camera|enhancer|classifier|mapper|bridge|sprayer|recorder|ros__parameters)"
    r"(?= *: *(?:#|$))",
    re.MULTILINE | re.IGNORECASE,
)
_TRUTHS = dict.fromkeys(("true", "yes", "on", "y"), True)
_TRUTHS |= dict.fromkeys(("false", "no", "off", "n"), False)


class ParameterFile:
    """Its parts are YAML's own nodes, which know their places in `text`."""

    def __init__(self, text: str) -> None:
        self.text = _in_lower_case(text)
        # With the name of each one's node, which for an extra camera is like left/camera.
        self.sections: list[tuple[str, yaml.MappingNode]] = []
        self.strays: list[tuple[yaml.Node, yaml.Node]] = []  # names and values outside a section
        if tree := yaml.compose(self.text, yaml.BaseLoader):
            if not isinstance(values_of(tree), dict):
                raise ValueError(f"it has no {SECTION}")
            self._walk(tree, "", _MAX_NAMESPACES)
        paths = self.sections
        self.sections = [(path.rpartition("/")[2], section) for path, section in paths]
        extra = self.given("mapper").get("extra_cameras", "")
        self.cameras = camera_names(extra if isinstance(extra, str) else ",".join(map(str, extra)))
        for index, (path, section) in enumerate(paths):
            *_, camera, node = f"/{path}".split("/")
            self.sections[index] = under(camera if camera in self.cameras else "", node), section

    def reaching(self, node: str) -> list[yaml.MappingNode]:
        if [name for name, _ in self.sections].count(node) > 1:
            raise ValueError(
                f"it has several {node}s: name them in extra_cameras, or keep one robot's"
            )
        return [section for name, section in self.sections if name in (node, *WILDCARDS)]

    def given(self, node: str, camera: str = FIRST_CAMERA) -> dict[str, Any]:
        """The node's parameters, as text. What an extra camera's omits is the first one's."""
        own = [section for name, section in self.sections if camera and name == under(camera, node)]
        pairs = (pair for section in self.reaching(node) + own for pair in section.value)
        return {name.value: values_of(value) for name, value in pairs}

    def settings(self, node: str, kind: type[Settings]) -> Settings:
        self.refuse_slips(node, [about.name for about in fields_of(kind)])
        return build_from_text(kind, self.given(node))

    def refuse_slips(self, node: str, used: Collection[str], camera: str = FIRST_CAMERA) -> None:
        """For a program that uses only some of a node's parameters, and would pass a slip over."""
        for name, value in self.strays:
            if value.value:
                raise ValueError(f"{name.value} stands outside {SECTION}: mend its indentation")
        for given in self.given(node, camera):
            if difflib.get_close_matches(given.lower(), used, cutoff=_ALIKE):
                refuse_unless_among(given, used)

    def _walk(self, tree: yaml.Node, path: str, depth: int) -> None:
        for name, branch in tree.value if depth else ():
            if not isinstance(branch, yaml.MappingNode):
                self.strays.append((name, branch))
            elif name.value == SECTION:
                self.sections.append((path, branch))
            else:
                self._walk(branch, f"{path}/{name.value.strip('/')}", depth - 1)


@contextmanager
def open_parameters(path: Path | None) -> Iterator[ParameterFile]:
    """None is an empty one. A ValueError or WeedscoutError from within is told as the file's."""
    if path is None:
        yield ParameterFile("")
        return
    with yaml_text(path, _WHAT) as text:
        yield ParameterFile(text)


def readable_by_ros(path: Path) -> Path:
    """The file or a tidied copy: ROS refuses tabs and hard spaces, and passes over "Camera:"."""
    with yaml_text(path, _WHAT) as saved:
        text = _in_lower_case(saved)
    is_plain = path.is_file() and text.encode() == path.read_bytes()
    return path if is_plain else temporary_file(text, f"-{path.name}")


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
