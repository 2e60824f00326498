"""Publishes frames from any source."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from std_msgs.msg import Float64

from weed_core.common.cameras import FIRST_CAMERA, camera_of, frame_for
from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.topics import CAMERA_INFO, STAMP_OFFSET_SUFFIX
from weed_core.geometry.mounting import FoundMounting, Mounting
from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import CameraSettings, PlayingSettings
from weed_core.sources.base import Source
from weed_core.sources.opening import SIMULATED, open_source, topic_named
from weed_core.sources.reading import read_frames
from weed_core.sources.recorded import PhotoSource
from weed_core.sources.v4l2_controls import CaptureSettings
from weed_perception.nodes.camera_info import CameraInfoPublisher
from weed_perception.nodes.mounting import MountingPublisher, StaticTree
from weed_perception.playback.playing import Player
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import CameraSlot, WorkerNode
from weed_perception.transport.channel import RAW_TOPIC, Channel
from weed_perception.transport.following import LATCHED
from weed_perception.transport.topic_source import TopicSource


class CameraNode(WorkerNode):
    """A bag is read by the first camera's node alone, which hands the others their frames."""

    def __init__(self, channel: Channel, slot: CameraSlot) -> None:
        super().__init__("camera", slot)
        self._settings = settings = declare(self, CameraSettings)
        self._capture_settings, self._extra_names = (
            declare(self, CaptureSettings),
            channel.cameras[1:],
        )
        playing, mounting = declare(self, PlayingSettings), declare(self, Mounting)
        first: CameraNode = slot.first or self
        self._is_handed_frames = first is not self and first._source.carried is not None
        self._frame_id = frame_for(slot.name, first._settings.frame_id, settings.frame_id)
        driver = None
        if self._is_handed_frames:
            self._source: Source = first._source
        else:
            self._refuse_shared_source(first)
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
        if self._images and not (self._source.live or self._is_handed_frames):
            # Only our own classifier answers each frame.
            playing = replace(playing, lossless=playing.lossless and channel.has_classifier)
            self._player = Player(self, playing, self._source)
        if self._source.carried is None:
            self._tree: StaticTree = StaticTree(self) if first is self else first._tree
            self._mounting = MountingPublisher(self, mounting, self._tree.find)
            self._tree.on_change.append(self._mounting.update)
        else:
            self._mounting = MountingPublisher(self, mounting, self._recorded_mounting)
        self._is_spent = False
        self._lost = ""
        self._missed = self._passed_over = 0

    def work(self) -> None:
        if self._is_handed_frames:
            self.stopping.wait()
            return
        self.get_logger().info(f"Reading {self._source.description}")
        end_s = math.inf
        nodes = {FIRST_CAMERA: self} | {n: self.extras[n] for n in self._source.extra_cameras}
        outlets = {name: node._images for name, node in nodes.items() if node._images}
        for frame in self._player.play(self._read, outlets) if self._player else self._live():
            if end_s == math.inf and self._settings.duration_s:
                end_s = time.monotonic() + self._settings.duration_s
            if time.monotonic() >= end_s:
                self.get_logger().info(f"Stopping after {self._settings.duration_s:g} s")
                return
            for name, message in frame.messages:
                if (camera := camera_of(name, CAMERA_INFO)) is not None:
                    nodes[camera]._info.take_recorded(message)
            if self._player or not self.is_paused:  # a recording has waited instead
                nodes[frame.camera]._publish(frame)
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

    def _refuse_shared_source(self, first: "CameraNode") -> None:
        source, others = self._settings.source, {first, *first.extras.values()} - {self}
        if source != SIMULATED and any(source == other._settings.source for other in others):
            raise WeedscoutError(
                f"two cameras have the source {source}: set source at the end of the parameter "
                f"file, under /**/{self.slot.name}/camera, and not as a launch argument"
            )

    def _recorded_mounting(self, _: str) -> FoundMounting:
        if self._is_handed_frames:
            return self._source.extra_cameras.get(self.slot.name, FoundMounting())
        return FoundMounting(self._source.mounting, self._source.mounting_fault)

    def _open(self) -> Source:
        topics = self._settings.bag_topics.split(",")
        source = open_source(
            self._settings.source,
            self._capture_settings,
            self.now_ns,
            topics,
            self._settings.bag_stamp_offset_s,
            () if self.slot.first else self._extra_names,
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
        frame = replace(frame, frame_id=frame.frame_id or self._frame_id)
        self._mounting.note_frame(frame.frame_id)
        self._info.publish(frame)  # first, so that it is there when the frame's results are
        if self._images:
            self._images.publish(frame)
        self.count(frame)
