"""Playing a recording: its pace, its loops, and waiting for the nodes that handle it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import PlayingSettings
from weed_core.sources.base import Source
from weed_core.sources.recorded import PhotoSource
from weed_perception.playback.barrier import PlaybackBarrier
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.transport.channel import ImagePublisher

# A robot with no battery for its clock jumps years ahead when it learns the time.
_LONGEST_PAUSE_NS = 10 * 10**9
_POLL_S = 0.1


class Player:
    def __init__(
        self, node: WorkerNode, settings: PlayingSettings, source: Source, images: ImagePublisher
    ) -> None:
        self.unanswered, self._resumed_s = 0, 0.0
        self._node, self._settings, self._images = node, settings, images
        self._barrier = PlaybackBarrier(node) if settings.lossless else None
        self._bag = None
        if source.carried is not None:
            from weed_perception.playback.bag_topics import (
                BagTopics,  # rosbags' types are slow to import
            )

            self._bag = BagTopics(node, source.carried, settings.lossless)

    @property
    def waiting_for(self) -> str:
        return self._barrier.waiting_for if self._barrier else ""

    def play(self, read_through: Callable[[], Iterator[Frame]]) -> Iterator[Frame]:
        """A bag's frames keep their stamps. Others are stamped as if they were captured now."""
        if self._barrier:
            self._barrier.wait_for_consumers(self._images)
        stamp_ns = -1
        for due_s, frame in self._scheduled(read_through):
            self._await_results()
            self._wait_while_paused()
            if self._node.stopping.wait(due_s - time.monotonic()):
                return
            if self._bag:
                stamp_ns = frame.stamp_ns
                self._bag.publish(frame)
            else:
                stamp_ns = max(self._node.now_ns(), stamp_ns + 1)
            if self._barrier:
                self._barrier.expect(stamp_ns)
            yield replace(frame, stamp_ns=stamp_ns)
        self._await_results()

    def _scheduled(
        self, read_through: Callable[[], Iterator[Frame]]
    ) -> Iterator[tuple[float, Frame]]:
        """Each frame with the time when it is due, through all loops."""
        speed = self._settings.speed or math.inf
        first_index, pause_ns = 0, 0
        while True:
            due_s, last = time.monotonic(), None
            for frame in read_through():
                if last:
                    pause_ns = min(max(0, frame.stamp_ns - last.stamp_ns), _LONGEST_PAUSE_NS)
                    due_s = max(due_s, self._resumed_s) + pause_ns / 1e9 / speed
                last = frame
                yield due_s, replace(frame, index=first_index + frame.index)
            if not (self._settings.loop and last):
                return
            # The last frame gets its time too, or a single photo would loop without a pause.
            self._node.stopping.wait((pause_ns or PhotoSource.interval_ns) / 1e9 / speed)
            first_index += last.index + 1

    def _wait_while_paused(self) -> None:
        while self._node.is_paused and not self._node.stopping.wait(_POLL_S):
            self._resumed_s = time.monotonic()

    def _await_results(self) -> None:
        if not self._barrier:
            return
        if not self._barrier.wait_for_results():
            self.unanswered += 1
        for inbox in self._images.local_inboxes:  # the recorder publishes no result
            while not (inbox.mailbox.wait_until_taken(_POLL_S) or self._node.stopping.is_set()):
                pass
