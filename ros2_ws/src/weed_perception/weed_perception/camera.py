"""Publishes frames from any source."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from weed_core.errors import BadImageError, WeedscoutError
from weed_core.frame import Frame
from weed_core.settings import setting
from weed_core.sources.base import Source
from weed_core.sources.opening import open_source, topic_named
from weed_core.sources.reading import read_frames
from weed_core.sources.v4l2_controls import CaptureSettings
from weed_perception.camera_info import CameraInfoPublisher
from weed_perception.channel import RAW_TOPIC, Channel
from weed_perception.parameters import declare
from weed_perception.receipts import Receipts
from weed_perception.stage import Stage
from weed_perception.topic_source import TopicSource


@dataclass(frozen=True)
class CameraSettings:
    source: str = setting(
        "/dev/video0",
        "A V4L2 device, stream URL, GStreamer pipeline, video, photo, folder, topic:NAME, "
        "or simulated.",
    )
    calibration: str = setting("", "A camera calibration YAML file; empty is uncalibrated.")
    frame_id: str = setting("camera_optical_frame", "For frames that bring no frame_id.")
    stamp_offset_s: float = setting(
        0.0, "Added to a live frame's stamp; negative for a stream that lags.", (-10.0, 10.0)
    )
    speed: float = setting(1.0, "Pace of a video or photos; 0 is without pauses.", (0.0, 1000.0))
    lossless: bool = setting(True, "A video or photos wait until each frame has been handled.")
    loop: bool = setting(False, "A video or photos start again at their end.")
    duration_s: float = setting(
        0.0, "End this long after the first frame; 0 is never.", (0.0, 1_000_000.0)
    )
    wait_for_source: bool = setting(True, "Wait for a live source that is missing at the start.")


class CameraNode(Stage):
    def __init__(self, channel: Channel) -> None:
        super().__init__("camera")
        self._settings = settings = declare(self, CameraSettings)
        self._capture_settings = declare(self, CaptureSettings)
        topic = topic_named(settings.source)
        driver = None if topic is None else TopicSource(self, topic)
        self._source = driver or self._open()
        self._info = CameraInfoPublisher(
            self, settings.calibration, driver.info_topic if driver else None
        )
        # A driver that already publishes our topic reaches the other nodes by itself,
        # and passing its frames on would feed them back to us.
        is_ours = driver and driver.topic == self.resolve_topic_name(RAW_TOPIC)
        self._images = None if is_ours else channel.publisher(self, RAW_TOPIC)
        self._receipts = Receipts(self) if settings.lossless and not self._source.live else None
        self._lost = ""
        self._missed = 0

    def work(self) -> None:
        self.get_logger().info(f"Reading {self._source.description}")
        end_s = math.inf
        for frame in self._live() if self._source.live else self._played():
            if self.health.frames == 0 and self._settings.duration_s:
                end_s = time.monotonic() + self._settings.duration_s
            if time.monotonic() >= end_s:
                self.get_logger().info(f"Stopping after {self._settings.duration_s:g} s")
                return
            self._publish(replace(frame, frame_id=frame.frame_id or self._settings.frame_id))
        if not (self.health.frames or self.stopping.is_set()):
            raise WeedscoutError(f"{self._source.description} has no readable frame")

    def dropped(self) -> int:
        return self._missed

    def silence(self) -> str:
        if self._receipts and self._receipts.waiting_for:
            return f"waiting for {self._receipts.waiting_for}"
        if isinstance(self._source, TopicSource):
            return self._source.silence()
        return self._lost or f"no frame from {self._source.description}"

    def warning(self) -> str:
        return self._lost or self._info.warning or self._source.warning

    def _open(self) -> Source:
        return open_source(self._settings.source, self._capture_settings, self.now_ns)

    def _read(self) -> Iterator[Frame]:
        wait = self._settings.wait_for_source
        return read_frames(self._source, self._note_fault, self.stopping, wait)

    def _note_fault(self, error: WeedscoutError) -> None:
        if isinstance(error, BadImageError):
            self.refuse(error)
        else:
            self._lost = str(error)
            self.log_once(self._lost)

    def _live(self) -> Iterator[Frame]:
        offset_ns = round(self._settings.stamp_offset_s * 1e9)
        for frame in self._read():
            self._lost = ""
            self._missed = frame.index - self.health.frames - self.health.refused
            yield replace(frame, stamp_ns=max(0, frame.stamp_ns + offset_ns))

    def _played(self) -> Iterator[Frame]:
        """At the recording's pace, and stamped as if it were being captured now."""
        if self._receipts and self._images:
            self._receipts.wait_for_consumers(self._images)
        stamp_ns = -1
        for due_s, frame in self._scheduled():
            self._await_results(stamp_ns)
            if self.stopping.wait(due_s - time.monotonic()):
                return
            stamp_ns = max(self.now_ns(), stamp_ns + 1)
            yield replace(frame, stamp_ns=stamp_ns)
        self._await_results(stamp_ns)

    def _scheduled(self) -> Iterator[tuple[float, Frame]]:
        """Each frame with the time when it is due, through all loops."""
        speed = self._settings.speed or math.inf
        first_index = 0
        while True:
            start_s, next_index = time.monotonic(), first_index
            for frame in self._read():
                next_index = first_index + frame.index + 1
                yield start_s + frame.stamp_ns / 1e9 / speed, replace(frame, index=next_index - 1)
            if not self._settings.loop or next_index == first_index:
                return
            # The last frame gets its time too, or a single photo would loop without a pause.
            self.stopping.wait(self._source.interval_ns / 1e9 / speed)
            first_index, self._source = next_index, self._open()

    def _await_results(self, stamp_ns: int) -> None:
        if self._receipts and not self._receipts.wait_for_results(stamp_ns):
            self._missed += 1

    def _publish(self, frame: Frame) -> None:
        if self._images:
            self._images.publish(frame)
        self._info.publish(frame)
        self.count(frame)
