"""A camera's mounting: from its parameters, and for the rest from TF or a bag."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import NavSatFix
from weed_msgs.msg import Mounting as MountingMessage

from weed_core.bags.transforms import find_mounting
from weed_core.common.topics import FIX, MOUNTING, ODOMETRY, TF_STATIC
from weed_core.geometry.mounting import FoundMounting, Mounting
from weed_perception.transport.following import LATCHED, Follower

# Each broadcaster's last message holds.
_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StaticTree:
    """The robot's fixed frames, and which of them its odometry and its fixes speak of."""

    def __init__(self, node: Node) -> None:
        self.on_change: list[Callable[[], None]] = []
        self._links: dict[str, Any] = {}
        self._frames = {ODOMETRY: "", FIX: ""}
        with suppress(ImportError):  # ROS's wheels lack it, and then nothing publishes it either
            from tf2_msgs.msg import TFMessage

            node.create_subscription(TFMessage, TF_STATIC, self._note_links, _STATIC)
            self._followers = {
                topic: Follower(node, topic, [kind], partial(self._note_frame, topic), 1)
                for topic, kind in ((ODOMETRY, Odometry), (FIX, NavSatFix))
            }

    def find(self, camera_frame: str) -> FoundMounting:
        if not (links := self._links.values()):
            return FoundMounting()
        return find_mounting(links, self._frames[ODOMETRY], camera_frame, self._frames[FIX])

    def _note_links(self, message: Any) -> None:
        # A new dictionary, since a camera's thread may be reading the old one.
        self._links = self._links | {link.child_frame_id: link for link in message.transforms}
        self._changed()

    def _note_frame(self, topic: str, message: Any) -> None:
        self._followers[topic].stop()
        frame = message.child_frame_id if topic == ODOMETRY else message.header.frame_id
        if frame != self._frames[topic]:
            self._frames[topic] = frame
            self._changed()

    def _changed(self) -> None:
        for update in self.on_change:
            update()


class MountingPublisher:
    def __init__(self, node: Node, given: Mounting, find: Callable[[str], FoundMounting]) -> None:
        """`find` takes the frame of the camera's images."""
        self._publisher = node.create_publisher(MountingMessage, MOUNTING, LATCHED)
        self._given, self._find = given, find
        self._frame_id, self._published, self._lock = "", None, threading.Lock()
        self.update()

    def note_frame(self, frame_id: str) -> None:
        if frame_id != self._frame_id:
            self._frame_id = frame_id
            self.update()

    def update(self) -> None:
        with self._lock:
            found, fault = self._find(self._frame_id)
            mounting = self._given.or_else(found or Mounting())
            message = MountingMessage(**asdict(mounting), fault="" if mounting.is_known else fault)
            if message != self._published:
                self._published = message
                self._publisher.publish(message)
