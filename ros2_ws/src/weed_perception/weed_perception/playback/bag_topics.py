"""Publishing what a bag holds besides its images."""

import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sensor_msgs.msg
from nav_msgs.msg import Odometry
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from weed_core.bags.building import serialized
from weed_core.common.topics import FIX, ODOMETRY, SENSORS, TF, TF_STATIC
from weed_core.imaging.frame import Frame
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.transport.following import LATCHED

_KINDS = {
    ODOMETRY: Odometry,
    FIX: sensor_msgs.msg.NavSatFix,
    **{topic: getattr(sensor_msgs.msg, kind) for topic, (kind, _) in SENSORS.items()},
}
with suppress(ImportError):  # ROS's wheels lack it
    from tf2_msgs.msg import TFMessage

    _KINDS |= {TF: TFMessage, TF_STATIC: TFMessage}

_DEPTH = 1000
_BURST = 50  # messages, which any subscriber's queue should hold
_ECHO_TIMEOUT_S = 2.0


class BagTopics:
    """With `lossless` it listens to itself, and so goes no faster than a subscriber can follow."""

    def __init__(self, node: WorkerNode, carried: Collection[str], lossless: bool) -> None:
        self._node = node
        self._publishers = {
            topic: node.create_publisher(kind, topic, LATCHED if topic == TF_STATIC else _DEPTH)
            for topic, kind in _KINDS.items()
            if topic in carried
        }
        self._echoed = set(self._publishers) - {TF, TF_STATIC} if lossless else set()
        self._unheard, self._heard = 0, threading.Condition()
        for topic in self._echoed:
            node.create_subscription(_KINDS[topic], topic, self._hear, _DEPTH, raw=True)
        is_simulated = node.get_parameter("use_sim_time").value
        self._clock = node.create_publisher(Clock, "/clock", 10) if is_simulated else None
        self._static_links: dict[str, Any] = {}

    def publish(self, frame: Frame, clock_ns: int) -> None:
        """Before the frame itself, so that the poses on both sides of it are there."""
        if self._clock:
            self._clock.publish(Clock(clock=Time(nanoseconds=clock_ns).to_msg()))
        for topic, message in frame.messages:
            if topic in self._publishers and not self._node.stopping.is_set():
                self._send(topic, self._all_static(message) if topic == TF_STATIC else message)
        self._await_echoes()

    def _send(self, topic: str, message: Any) -> None:
        with self._heard:
            self._unheard += topic in self._echoed
        self._publishers[topic].publish(bytes(serialized(message)[1]))
        if self._unheard >= _BURST:
            self._await_echoes()

    def _all_static(self, message: Any) -> Any:
        """A late subscriber gets only the last message, where the bag has several nodes'."""
        self._static_links |= {link.child_frame_id: link for link in message.transforms}
        return replace(message, transforms=list(self._static_links.values()))

    def _hear(self, _: bytes) -> None:
        with self._heard:
            self._unheard = max(0, self._unheard - 1)
            if not self._unheard:
                self._heard.notify()

    def _await_echoes(self) -> None:
        with self._heard:
            self._heard.wait_for(lambda: not self._unheard, _ECHO_TIMEOUT_S)
            self._unheard = 0
