"""Receiving frames, newest first: from a node in this process, or from a topic."""

from abc import ABC, abstractmethod
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from weed_core.errors import BadImageError
from weed_core.frame import Frame
from weed_core.mailbox import Mailbox
from weed_core.sources.messages import decode_message
from weed_perception import NODE_NAMES
from weed_perception.conversions import stamp_ns_of

_IMAGE_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}
_DISCOVERY_INTERVAL_S = 0.5


class Inbox(ABC):
    @property
    @abstractmethod
    def dropped(self) -> int: ...

    @abstractmethod
    def take(self, timeout_s: float) -> Frame | None:
        """May raise BadImageError."""

    @abstractmethod
    def silence(self) -> str:
        """Why nothing comes; empty where the sender shares this log and says so itself."""


class LocalInbox(Inbox):
    def __init__(self) -> None:
        self.mailbox = Mailbox[Frame]()

    @property
    def dropped(self) -> int:
        return self.mailbox.dropped

    def take(self, timeout_s: float) -> Frame | None:
        return self.mailbox.take(timeout_s)

    def silence(self) -> str:
        return ""


class TopicInbox(Inbox):
    """Follows whatever type and reliability the topic's publishers offer.

    Reliable where it can be, because best effort loses large images whole.
    """

    def __init__(self, node: Node, topic: str) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self._node = node
        self._mailbox = Mailbox[tuple[int, Any]]()
        self._publishers: list[Any] = []
        self._subscription: Any = None
        self._offer: tuple[type, bool] | None = None
        self._index = -1
        self._sequence_number: int | None = None
        self._lost = 0
        self._follow_publishers()
        node.create_timer(_DISCOVERY_INTERVAL_S, self._follow_publishers, clock=node.wall_clock)

    @property
    def dropped(self) -> int:
        return self._mailbox.dropped + self._lost

    def take(self, timeout_s: float) -> Frame | None:
        """Decodes here, on the taker's thread, so that dropped frames cost nothing."""
        arrival = self._mailbox.take(timeout_s)
        if arrival is None:
            return None
        index, message = arrival
        try:
            pixels = decode_message(message)
        except BadImageError as error:
            raise BadImageError(f"refused a frame on {self.topic}: {error}") from error
        header = message.header
        stamp_ns = max(0, stamp_ns_of(header)) or self._node.get_clock().now().nanoseconds
        return Frame(pixels, index, stamp_ns, frame_id=header.frame_id, origin=self.topic)

    def silence(self) -> str:
        if not self._publishers:
            others = [
                name
                for name, types in self._node.get_topic_names_and_types()
                if types[0] in _IMAGE_TYPES
                and any(
                    info.node_name not in NODE_NAMES
                    for info in self._node.get_publishers_info_by_topic(name)
                )
            ]
            hint = f"; there are images on {', '.join(others)}" if others else ""
            return f"nothing publishes {self.topic}{hint}"
        publisher = self._publishers[0]
        if publisher.topic_type not in _IMAGE_TYPES:
            return f"{self.topic} carries {publisher.topic_type}, not images"
        reason = f"node {publisher.node_name} offers {self.topic} but no frame arrives"
        if self._offer and not self._offer[1]:
            reason += ": its QoS is best effort, which can lose every large image; make it reliable"
        return reason

    def _follow_publishers(self) -> None:
        self._publishers = self._node.get_publishers_info_by_topic(self.topic)
        usable = [info for info in self._publishers if info.topic_type in _IMAGE_TYPES]
        if not usable:
            return
        kind = _IMAGE_TYPES[usable[0].topic_type]
        reliable = all(
            info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in usable
        )
        if (kind, reliable) == self._offer:
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=1, reliability=policy)
        self._subscription = self._node.create_subscription(kind, self.topic, self._receive, qos)
        self._offer, self._sequence_number = (kind, reliable), None

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        # A gap in the publisher's numbering is frames that the transport lost.
        number = info["publication_sequence_number"] if len(self._publishers) == 1 else None
        lost = max(0, number - self._sequence_number - 1) if number and self._sequence_number else 0
        self._sequence_number = number
        self._lost += lost
        self._index += 1 + lost
        self._mailbox.put((self._index, message))
