"""Image topics whose pixels stay in the process wherever they can.

rclpy has no intra-process transport, and a 1080p frame costs about 17 ms to send and receive.
"""

from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Bool

from weed_core.common import topics
from weed_core.common.cameras import camera_names
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import MapperSettings
from weed_perception.transport.conversions import image_message
from weed_perception.transport.following import LATCHED
from weed_perception.transport.inbox import PHOTOS_SUFFIX, Inbox, LocalInbox, TopicInbox

RAW_TOPIC = topics.IMAGE


class ImagePublisher:
    def __init__(self, node: Node, topic: str) -> None:
        self.local_inboxes: list[LocalInbox] = []
        self._publisher = node.create_publisher(Image, topic, QoSProfile(depth=1))

    @property
    def subscribers(self) -> int:
        return len(self.local_inboxes) + int(self._publisher.get_subscription_count())

    def publish(self, frame: Frame) -> None:
        for inbox in self.local_inboxes:
            inbox.mailbox.put(frame)
        if self._publisher.get_subscription_count():
            self._publisher.publish(image_message(frame))


class Channel:
    """One for each process. A publisher must be made before its subscribers."""

    def __init__(self, robot: MapperSettings) -> None:
        self.cameras = camera_names(robot.extra_cameras)
        self.has_classifier = not robot.detections_topic
        self._publishers: dict[str, ImagePublisher] = {}

    def publisher(self, node: Node, topic: str, photos: bool = False) -> ImagePublisher:
        remapped = node.resolve_topic_name(topic)
        if remapped in self._publishers:
            raise WeedscoutError(f"two cameras would publish {remapped}: remap by the full name")
        if photos:  # an Image cannot say that it is unrelated to the one before
            node.create_publisher(Bool, remapped + PHOTOS_SUFFIX, LATCHED).publish(Bool(data=True))
        publisher = self._publishers[remapped] = ImagePublisher(node, topic)
        return publisher

    def subscribe(self, node: Node, topic: str) -> Inbox:
        publisher = self._publishers.get(node.resolve_topic_name(topic))
        if publisher is None:
            return TopicInbox(node, topic)
        publisher.local_inboxes.append(LocalInbox())
        return publisher.local_inboxes[-1]
