"""Another driver's image topic as a source."""

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.validate_topic_name import validate_topic_name

from weed_core.common.errors import SourceLostError, WeedscoutError
from weed_core.imaging.frame import Frame
from weed_core.sources.base import Source
from weed_perception.transport.inbox import TopicInbox

_PATIENCE_S = 2.5


class TopicSource(Source):
    live = True

    def __init__(self, node: Node, topic: str) -> None:
        try:
            validate_topic_name(topic)
        except InvalidTopicNameException as error:
            raise WeedscoutError(f"'{topic}' is not a topic name") from error
        self._inbox = TopicInbox(node, topic)
        self.description = self.topic = self._inbox.topic

    def read(self) -> Frame:
        if frame := self._inbox.take(_PATIENCE_S):
            return frame
        raise SourceLostError(self.silence())

    def silence(self) -> str:
        return self._inbox.silence()
