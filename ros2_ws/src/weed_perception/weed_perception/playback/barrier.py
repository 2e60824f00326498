"""Holding a recording back until its frames have been handled, in one process or several."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from weed_msgs.msg import DetectionArray, FrameQuality

from weed_core.common.cameras import under
from weed_core.common.topics import (
    CAMERA_INFO,
    DETECTIONS_TOPIC,
    ENHANCED,
    FIX,
    MOUNTING,
    ODOMETRY,
    PLANTS,
    QUALITY_TOPIC,
    RUN_REQUEST,
    SENSORS,
    stamp_ns_of,
)
from weed_perception.runtime.worker_node import RESULTS_DEPTH, WorkerNode
from weed_perception.transport.channel import ImagePublisher

_FROM_EACH_CAMERA = (DETECTIONS_TOPIC, RUN_REQUEST, CAMERA_INFO, MOUNTING)
# DDS cannot say whether every node has found every listener. Fast DDS announces a new process
# before it can receive, so on a busy machine a listener's one reply is often lost. The listener
# then stays unknown to that process until it announces itself again, every three seconds.
_ANNOUNCEMENT_S, _MATCHING_S = 3.5, 0.75
_ANSWER_TIMEOUT_S = 30.0
_POLL_S = 0.1


class PlaybackBarrier:
    """A frame has been handled when the results that carry its stamp are out.

    The enhancer's are awaited only if something listens to it at the start.
    """

    def __init__(self, node: WorkerNode, cameras: Iterable[str]) -> None:
        self.waiting_for = ""
        self._node = node
        self._stamp_ns = -1
        self._awaited: set[str] = set()
        self._changed = threading.Condition()
        self._results: dict[str, set[str]] = {camera: set() for camera in cameras}
        for camera in self._results:
            self._await(camera, DETECTIONS_TOPIC, DetectionArray)

    def wait_for_consumers(self, outlets: Mapping[str, ImagePublisher]) -> None:
        node = self._node

        def publishers(topic: str) -> int:
            return int(node.count_publishers(node.resolve_topic_name(topic)))

        def are_there() -> bool:
            return all(
                publishers(under(camera, DETECTIONS_TOPIC))
                and images.subscribers > bool(publishers(under(camera, QUALITY_TOPIC)))
                for camera, images in outlets.items()
            )

        self._wait("the classifier, as the parameter lossless is true", are_there)
        node.health.allow_silence(_ANNOUNCEMENT_S + _MATCHING_S)
        self.waiting_for = "listeners to connect"
        node.stopping.wait(_ANNOUNCEMENT_S)
        for camera in outlets:
            quality, enhanced = under(camera, QUALITY_TOPIC), under(camera, ENHANCED)
            if (self._subscribers(quality) or self._subscribers(enhanced)) and publishers(quality):
                self._await(camera, QUALITY_TOPIC, FrameQuality)
        if not self._wait("the mapper to connect", self._mappers_listen, _ANSWER_TIMEOUT_S):
            node.log_once("the mapper does not listen to all of the recording's topics")
        node.stopping.wait(_MATCHING_S)

    def expect(self, camera: str, stamp_ns: int) -> None:
        """Before the frame is sent. A bag's stamps may repeat or go back, so none is remembered."""
        with self._changed:
            self._stamp_ns, self._awaited = stamp_ns, set(self._results[camera])

    def wait_for_results(self) -> bool:
        """False if they never came."""
        self.waiting_for = "the last frame's results"
        deadline_s = time.monotonic() + _ANSWER_TIMEOUT_S
        with self._changed:
            while self._awaited and not self._node.stopping.is_set():
                if time.monotonic() > deadline_s:
                    return False
                self._changed.wait(_POLL_S)
        self.waiting_for = ""
        return True

    def _await(self, camera: str, result: str, kind: type) -> None:
        self._results[camera].add(topic := under(camera, result))
        self._node.create_subscription(kind, topic, partial(self._receive, topic), RESULTS_DEPTH)

    def _wait(self, what: str, is_there: Callable[[], bool], timeout_s: float = math.inf) -> bool:
        """False if the time ran out."""
        self.waiting_for, deadline_s = what, time.monotonic() + timeout_s
        while not (is_there() or self._node.stopping.wait(_POLL_S)):
            if time.monotonic() > deadline_s:
                return False
        self.waiting_for = ""
        return True

    def _mappers_listen(self) -> bool:
        node, mappers = self._node, self._mappers()
        inputs = [under(camera, topic) for camera in self._results for topic in _FROM_EACH_CAMERA]
        return all(
            mappers <= self._subscribers(topic)
            for topic in (*inputs, ODOMETRY, FIX, *SENSORS)
            if node.count_publishers(node.resolve_topic_name(topic))
        )

    def _mappers(self) -> set[tuple[str, str]]:
        topic = self._node.resolve_topic_name(PLANTS)
        return _nodes(self._node.get_publishers_info_by_topic(topic))

    def _subscribers(self, topic: str) -> set[tuple[str, str]]:
        topic = self._node.resolve_topic_name(topic)
        return _nodes(self._node.get_subscriptions_info_by_topic(topic))

    def _receive(self, topic: str, message: Any) -> None:
        with self._changed:
            if stamp_ns_of(message.header) == self._stamp_ns:
                self._awaited.discard(topic)
                self._changed.notify()


def _nodes(endpoints: list[Any]) -> set[tuple[str, str]]:
    return {(endpoint.node_namespace, endpoint.node_name) for endpoint in endpoints}
