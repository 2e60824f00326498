"""The nodes that run only where their parameters ask for them."""

from collections.abc import Callable

from rclpy.node import Node

from weed_core.robot.node_settings import RecorderSettings
from weed_core.spraying.settings import NO_VALVES, SprayerSettings
from weed_perception.runtime.parameters import declare

# Each test takes a node of that name.
OPTIONAL_NODES: dict[str, Callable[[Node], bool]] = {
    "sprayer": lambda node: declare(node, SprayerSettings).valves != NO_VALVES,
    "recorder": lambda node: declare(node, RecorderSettings).record,
}
