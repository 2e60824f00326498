"""Settings dataclasses as ROS parameters."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import Field
from itertools import pairwise
from pathlib import Path
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from weed_core.config.parameter_files import readable_by_ros
from weed_core.config.settings import Settings, build, fields_of, refuse_unknown


def declare(node: Node, kind: type[Settings], changeable: Collection[str] = ()) -> Settings:
    """Values are checked first, so that a wrong one gets our message and 1 passes for 1.0."""
    settings = build(kind, _given(node))
    for about in fields_of(kind):
        value = getattr(settings, about.name)
        descriptor = _descriptor(about, read_only=about.name not in changeable)
        node.declare_parameter(about.name, value, descriptor, ignore_override=True)
    return settings


def refuse_misspelt(node: Node, kinds: Iterable[type[Any]]) -> None:
    """Other nodes' names pass, since a parameter given to a process reaches all its nodes."""
    refuse_unknown((name for name in _given(node) if not node.has_parameter(name)), kinds)


def inherit(node: Node, first: Node) -> None:
    """What is not given to an extra camera's node is as for the first camera's."""
    node._parameter_overrides = first._parameter_overrides | node._parameter_overrides


@contextmanager
def probe(name: str) -> Iterator[Node]:
    """Only a node of that name can tell which parameters ROS gives it."""
    node = Node(name, enable_rosout=False, start_parameter_services=False)
    try:
        yield node
    finally:
        node.destroy_node()


def with_readable_files(command_line: Sequence[str]) -> list[str]:
    return [
        str(readable_by_ros(Path(word))) if before == "--params-file" else word
        for before, word in pairwise(["", *command_line])
    ]


def _given(node: Node) -> dict[str, Any]:
    # rclpy has no public way to see values that have not been declared yet.
    return {name: parameter.value for name, parameter in node._parameter_overrides.items()}


def _descriptor(about: Field[Any], read_only: bool) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        type=Parameter.Type.from_parameter_value(about.default).value,
        description=about.metadata["description"],
        additional_constraints=", ".join(about.metadata["choices"]),
        read_only=read_only,
    )
    if about.metadata["limits"]:
        low, high = about.metadata["limits"]
        if isinstance(about.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
    return descriptor
