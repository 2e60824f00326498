"""Publishes frames from any source."""

import math
import time
from collections.abc import Iterator
from dataclasses import asdict, replace

from std_msgs.msg import Float64
from weed_msgs.msg import Mounting as MountingMessage

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.topics import MOUNTING, STAMP_OFFSET_SUFFIX
from weed_core.geometry.mounting import Mounting
from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import CameraSettings, PlayingSettings
from weed_core.sources.base import Source
from weed_core.sources.opening import open_source, topic_named
from weed_core.sources.reading import read_frames
from weed_core.sources.recorded import PhotoSource
from weed_core.sources.v4l2_controls import CaptureSettings
from weed_perception.nodes.camera_info import CameraInfoPublisher
from weed_perception.playback.playing import Player
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.transport.channel import RAW_TOPIC, Channel
from weed_perception.transport.following import LATCHED
from weed_perception.transport.topic_source import TopicSource


class CameraNode(WorkerNode):
    def __init__(self, channel: Channel) -> None:
        super().__init__("camera")
        self._settings = settings = declare(self, CameraSettings)
        self._capture_settings = declare(self, CaptureSettings)
        playing, mounting = declare(self, PlayingSettings), declare(self, Mounting)
        topic = topic_named(settings.source)
        driver = None if topic is None else TopicSource(self, topic)
        self._source = driver or self._open()
        self._info = CameraInfoPublisher(
            self, settings.calibration, driver.topic if driver else None
        )
        # A driver that already publishes our topic reaches the other nodes by itself,
        # and passing its frames on would feed them back to us.
        raw_topic = self.resolve_topic_name(RAW_TOPIC)
        is_ours = driver and driver.topic == raw_topic
        # They then add the offset themselves, as this node's own reader of the topic does.
        self._offset_ns = 0 if is_ours else round(settings.stamp_offset_s * 1e9)
        if settings.stamp_offset_s and self._source.live:
            offsets = self.create_publisher(Float64, raw_topic + STAMP_OFFSET_SUFFIX, LATCHED)
            offsets.publish(Float64(data=settings.stamp_offset_s if is_ours else 0.0))
        photos = isinstance(self._source, PhotoSource)
        self._images = None if is_ours else channel.publisher(self, RAW_TOPIC, photos=photos)
        self._player = None
        if self._images and not self._source.live:
            self._player = Player(self, playing, self._source, self._images)
        fault = "" if mounting.is_known else self._source.mounting_fault
        if not mounting.is_known:
            mounting = self._source.mounting or mounting
        publisher = self.create_publisher(MountingMessage, MOUNTING, LATCHED)
        publisher.publish(MountingMessage(**asdict(mounting), fault=fault))
        self._is_spent = False
        self._lost = ""
        self._missed = self._passed_over = 0

    def work(self) -> None:
        self.get_logger().info(f"Reading {self._source.description}")
        end_s = math.inf
        for frame in self._player.play(self._read) if self._player else self._live():
            if self.health.frames == 0 and self._settings.duration_s:
                end_s = time.monotonic() + self._settings.duration_s
            if time.monotonic() >= end_s:
                self.get_logger().info(f"Stopping after {self._settings.duration_s:g} s")
                return
            if self._player or not self.is_paused:  # a recording has waited instead
                self._publish(replace(frame, frame_id=frame.frame_id or self._settings.frame_id))
        if self._player and self._source.warning:  # a short one may end before any report
            self.log_once(self._source.warning)
        if not (self.health.frames or self.stopping.is_set()):
            raise WeedscoutError(f"{self._source.description} has no readable frame")

    def dropped(self) -> int:
        return self._player.unanswered if self._player else self._missed

    def silence(self) -> str:
        if self._player and self._player.waiting_for:
            return f"waiting for {self._player.waiting_for}"
        if isinstance(self._source, TopicSource):
            return self._source.silence()
        return self._lost or f"no frame from {self._source.description}"

    def warning(self) -> str:
        return self._lost or self._info.warning or self._source.warning

    def _open(self) -> Source:
        topics = self._settings.bag_topics.split(",")
        source = open_source(
            self._settings.source,
            self._capture_settings,
            self.now_ns,
            topics,
            self._settings.bag_stamp_offset_s,
        )
        source.carry_transforms()
        return source

    def _read(self) -> Iterator[Frame]:
        """From the start, each time."""
        if self._is_spent:
            self._source = self._open()
        self._is_spent = True
        wait = self._settings.wait_for_source
        return read_frames(self._source, self._note_fault, self.stopping, wait)

    def _note_fault(self, error: WeedscoutError) -> None:
        if isinstance(error, BadImageError):
            self.refuse(error)
        else:
            self._lost = str(error)
            self.log_once(self._lost)

    def _live(self) -> Iterator[Frame]:
        for frame in self._read():
            self._lost = ""
            self._passed_over += self.is_paused
            handled = self.health.frames + self.health.refused + self._passed_over
            self._missed = frame.index + self.is_paused - handled
            yield replace(frame, stamp_ns=max(0, frame.stamp_ns + self._offset_ns))

    def _publish(self, frame: Frame) -> None:
        self._info.publish(frame)  # first, so that it is there when the frame's results are
        if self._images:
            self._images.publish(frame)
        self.count(frame)
