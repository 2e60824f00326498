"""Holding a recording back until its frames have been handled, in one process or several."""

import threading
import time
from functools import partial
from typing import Any

from weed_msgs.msg import DetectionArray, FrameQuality

from weed_perception.channel import ImagePublisher
from weed_perception.classifier import DETECTIONS_TOPIC
from weed_perception.conversions import stamp_ns_of
from weed_perception.enhancer import QUALITY_TOPIC
from weed_perception.stage import RESULTS_DEPTH, Stage

_RESULTS = {DETECTIONS_TOPIC: DetectionArray, QUALITY_TOPIC: FrameQuality}
# DDS cannot say when the programs that are already listening have all found us. Most do so
# at once; one that missed our first announcements hears the next after three seconds.
_DISCOVERY_S, _SLOW_DISCOVERY_S = 0.75, 4.0
_ANSWER_TIMEOUT_S = 30.0
_POLL_S = 0.1


class Receipts:
    """A frame has been handled when the results that carry its stamp are out."""

    def __init__(self, node: Stage) -> None:
        self.waiting_for = ""
        self._node = node
        self._answered_ns = dict.fromkeys(_RESULTS, -1)
        self._changed = threading.Condition()
        for topic, kind in _RESULTS.items():
            node.create_subscription(kind, topic, partial(self._receive, topic), RESULTS_DEPTH)

    def wait_for_consumers(self, images: ImagePublisher) -> None:
        self.waiting_for = "the enhancer and the classifier, as the parameter lossless is true"
        resolved = [self._node.resolve_topic_name(topic) for topic in _RESULTS]
        while images.subscribers < len(_RESULTS) or not all(
            map(self._node.count_publishers, resolved)
        ):
            if self._node.stopping.wait(_POLL_S):
                return
        self.waiting_for = "listeners to connect"
        deadline_s = time.monotonic() + _SLOW_DISCOVERY_S - _DISCOVERY_S
        detections = self._node.resolve_topic_name(DETECTIONS_TOPIC)
        while self._node.count_subscribers(detections) < 2 and time.monotonic() < deadline_s:
            if self._node.stopping.wait(_POLL_S):
                return
        self._node.stopping.wait(_DISCOVERY_S)
        self.waiting_for = ""

    def wait_for_results(self, stamp_ns: int) -> bool:
        """False if they never came."""
        self.waiting_for = "the last frame's results"
        deadline_s = time.monotonic() + _ANSWER_TIMEOUT_S
        with self._changed:
            while min(self._answered_ns.values()) < stamp_ns and not self._node.stopping.is_set():
                if time.monotonic() > deadline_s:
                    return False
                self._changed.wait(_POLL_S)
        self.waiting_for = ""
        return True

    def _receive(self, topic: str, message: Any) -> None:
        with self._changed:
            self._answered_ns[topic] = stamp_ns_of(message.header)
            self._changed.notify()
