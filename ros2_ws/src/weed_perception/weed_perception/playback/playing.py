"""Playing a recording: its pace, its loops, and waiting for the nodes that handle it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import PlayingSettings
from weed_core.sources.base import Source
from weed_core.sources.recorded import PhotoSource
from weed_perception.playback.barrier import PlaybackBarrier
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.transport.channel import ImagePublisher

# A robot with no battery for its clock jumps years ahead when it learns the time.
_LONGEST_PAUSE_NS = 10 * 10**9
_CAMERA_SKEW_NS, _POLL_S = 10**9, 0.1


class Player:
    def __init__(self, node: WorkerNode, settings: PlayingSettings, source: Source) -> None:
        self.unanswered, self._resumed_s, self._clock_ns = 0, 0.0, 0
        self._node, self._settings = node, settings
        self._barrier = (
            PlaybackBarrier(node, [FIRST_CAMERA, *source.extra_cameras])
            if settings.lossless
            else None
        )
        self._bag = None
        if source.carried is not None:
            from weed_perception.playback.bag_topics import (
                BagTopics,  # rosbags' types are slow to import
            )

            self._bag = BagTopics(node, source.carried, settings.lossless)

    @property
    def waiting_for(self) -> str:
        return self._barrier.waiting_for if self._barrier else ""

    def play(
        self, read_through: Callable[[], Iterator[Frame]], outlets: Mapping[str, ImagePublisher]
    ) -> Iterator[Frame]:
        """A bag's frames keep their stamps. Others are stamped as if they were captured now."""
        if self._barrier:
            self._barrier.wait_for_consumers(outlets)
        stamp_ns = -1
        for due_s, frame in self._scheduled(read_through):
            self._await_results(outlets)
            self._wait_while_paused()
            if self._node.stopping.wait(due_s - time.monotonic()):
                return
            if self._bag:
                stamp_ns = frame.stamp_ns
                self._bag.publish(frame, self._clock_ns)
            else:
                stamp_ns = max(self._node.now_ns(), stamp_ns + 1)
            if frame.camera and self._node.extras[frame.camera].is_paused:
                continue
            if self._barrier:
                self._barrier.expect(frame.camera, stamp_ns)
            yield replace(frame, stamp_ns=stamp_ns)
        self._await_results(outlets)

    def _scheduled(
        self, read_through: Callable[[], Iterator[Frame]]
    ) -> Iterator[tuple[float, Frame]]:
        """Each frame with the time when it is due, through all loops."""
        speed = self._settings.speed or math.inf
        first_index, pause_ns = 0, 0
        while True:
            due_s, last = time.monotonic(), None
            for frame in read_through():
                if not (last and _is_overtaken(frame, last)):
                    if last:
                        pause_ns = min(max(0, frame.stamp_ns - last.stamp_ns), _LONGEST_PAUSE_NS)
                        due_s = max(due_s, self._resumed_s) + pause_ns / 1e9 / speed
                    last = frame
                    self._clock_ns = frame.stamp_ns
                yield due_s, replace(frame, index=first_index + frame.index)
            if not (self._settings.loop and last):
                return
            # The last frame gets its time too, or a single photo would loop without a pause.
            self._node.stopping.wait((pause_ns or PhotoSource.interval_ns) / 1e9 / speed)
            first_index += last.index + 1

    def _wait_while_paused(self) -> None:
        while self._node.is_paused and not self._node.stopping.wait(_POLL_S):
            self._resumed_s = time.monotonic()

    def _await_results(self, outlets: Mapping[str, ImagePublisher]) -> None:
        if not self._barrier:
            return
        if not self._barrier.wait_for_results():
            self.unanswered += 1
        # The recorder publishes no result.
        for inbox in (inbox for images in outlets.values() for inbox in images.local_inboxes):
            while not (inbox.mailbox.wait_until_taken(_POLL_S) or self._node.stopping.is_set()):
                pass


def _is_overtaken(frame: Frame, last: Frame) -> bool:
    """The stamps of different cameras need not be in order."""
    return frame.camera != last.camera and 0 < last.stamp_ns - frame.stamp_ns < _CAMERA_SKEW_NS
