"""Receiving frames, newest first: from a node in this process, or from a topic."""

from abc import ABC, abstractmethod
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Bool, Float64

from weed_core.common.errors import BadImageError
from weed_core.common.mailbox import Mailbox
from weed_core.common.topics import STAMP_OFFSET_SUFFIX, stamp_ns_of
from weed_core.imaging.frame import Frame
from weed_core.sources.messages import decode_message
from weed_perception import NODE_NAMES
from weed_perception.transport.following import LATCHED, Follower

PHOTOS_SUFFIX = "/photos"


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
    def __init__(self, node: Node, topic: str) -> None:
        self.topic: str = node.resolve_topic_name(topic)
        self._node = node
        self._mailbox = Mailbox[tuple[int, Any]]()
        self._are_photos = False
        self._index = -1
        self._sequence_number: int | None = None
        self._lost = self._offset_ns = 0
        offsets = self.topic + STAMP_OFFSET_SUFFIX
        node.create_subscription(Float64, offsets, self._note_offset, LATCHED)
        kinds = (Image, CompressedImage)[:: -1 if self.topic.endswith("/compressed") else 1]
        self._follower = Follower(node, topic, kinds, self._receive, depth=1)
        node.create_subscription(Bool, self.topic + PHOTOS_SUFFIX, self._note_photos, LATCHED)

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
        stamp_ns = max(0, stamp_ns + self._offset_ns)
        return Frame(pixels, index, stamp_ns, None, self._are_photos, header.frame_id, self.topic)

    def silence(self) -> str:
        if not self._follower.publishers:
            others = [
                name
                for name, types in self._node.get_topic_names_and_types()
                if types[0] in self._follower.kinds
                and any(
                    info.node_name not in NODE_NAMES
                    for info in self._node.get_publishers_info_by_topic(name)
                )
            ]
            hint = f"; there are images on {', '.join(others)}" if others else ""
            return f"nothing publishes {self.topic}{hint}"
        publisher = self._follower.publishers[0]
        if publisher.topic_type not in self._follower.kinds:
            return f"{self.topic} carries {publisher.topic_type}, not images"
        reason = f"node {publisher.node_name} offers {self.topic} but no frame arrives"
        if not self._follower.is_reliable:
            reason += ": its QoS is best effort, which can lose every large image; make it reliable"
        return reason

    def _note_offset(self, message: Float64) -> None:
        self._offset_ns = round(message.data * 1e9)

    def _note_photos(self, message: Bool) -> None:
        self._are_photos = message.data

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        # A gap in the publisher's numbering is frames that the transport lost.
        number = (
            info["publication_sequence_number"] if len(self._follower.publishers) == 1 else None
        )
        lost = max(0, number - self._sequence_number - 1) if number and self._sequence_number else 0
        self._sequence_number = number
        self._lost += lost
        self._index += 1 + lost
        self._mailbox.put((self._index, message))
