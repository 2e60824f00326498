"""Records frames, and all that a map needs with them, as a bag."""

from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import sensor_msgs.msg
from ament_index_python import get_package_share_path
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from rosbags.typesys import get_types_from_msg
from sensor_msgs.msg import CameraInfo, NavSatFix
from std_msgs.msg import Float64
from weed_msgs.msg import Mounting as MountingMessage
from weed_msgs.msg import Plant

from weed_core.bags.building import (
    OPTICAL_FRAME,
    TYPES,
    TreeFrames,
    jpeg_image,
    mounting_transforms,
    serialized,
)
from weed_core.bags.recording import Recording
from weed_core.bags.writer import JPEG_IMAGE
from weed_core.common import topics
from weed_core.common.cameras import frame_for, under
from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.topics import TF, TF_STATIC, stamp_ns_of
from weed_core.geometry.mounting import Mounting
from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import RecorderSettings
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import RESULTS_DEPTH, CameraSlot, FrameConsumer
from weed_perception.transport.channel import Channel
from weed_perception.transport.conversions import mounting_of
from weed_perception.transport.following import LATCHED, Follower, type_name

_KINDS = {
    topics.CAMERA_INFO: CameraInfo,
    topics.ODOMETRY: Odometry,
    topics.FIX: NavSatFix,
    topics.PLANTS: Plant,
    **{topic: getattr(sensor_msgs.msg, kind) for topic, (kind, _) in topics.SENSORS.items()},
}
with suppress(ImportError):  # ROS's wheels lack it, and then nothing publishes it either
    from tf2_msgs.msg import TFMessage

    _KINDS[TF] = TFMessage


class RecorderNode(FrameConsumer):
    """An extra camera's node adds its frames to the bag of the first one's."""

    wants_first_messages = True

    def __init__(self, channel: Channel, slot: CameraSlot) -> None:
        super().__init__("recorder", channel, slot)
        self._settings = declare(self, RecorderSettings)
        if not self._settings.bag_dir.strip():
            raise WeedscoutError("parameter bag_dir must name a folder")
        self._first: RecorderNode = slot.first or self
        self._recording: Recording = (
            slot.first._recording
            if slot.first
            else Recording(self.get_namespace(), self._settings.min_free_mb)
        )
        self._mounting: Mounting | None = None
        self._calibration: CameraInfo | None = None
        self._has_offset = self._is_offset_recorded = False
        self._bag: Path | None = None
        self._base_frame = self._antenna_frame = ""
        self._recorded_tree: tuple[Mounting, TreeFrames] | None = None
        if not slot.first:  # A bag carries the definition of each type in it.
            definition = (get_package_share_path("weed_msgs") / "msg" / "Plant.msg").read_text()
            TYPES.register(get_types_from_msg(definition, type_name(Plant)))
        for topic, kind in [(topics.CAMERA_INFO, CameraInfo)] if slot.first else _KINDS.items():
            Follower(self, topic, [kind], partial(self._receive, topic), RESULTS_DEPTH)
        self.create_subscription(MountingMessage, topics.MOUNTING, self._note_mounting, LATCHED)
        self.create_subscription(CameraInfo, topics.CALIBRATION, self._note_calibration, LATCHED)
        offsets = self.resolve_topic_name(topics.IMAGE) + topics.STAMP_OFFSET_SUFFIX
        self.create_subscription(Float64, offsets, self._note_offset, LATCHED)

    def work(self) -> None:
        if self.slot.first:
            super().work()
            return
        folder = self._recording.start(Path(self._settings.bag_dir).expanduser())
        self.get_logger().info(f"Recording to {folder}")
        with closing(self._recording):
            super().work()
        if self._recording.fault:
            self.log_once(self._recording.fault)

    def process(self, frame: Frame) -> None:
        if not self._recording.fault:
            if not (time_ns := self._arrival_ns(frame.stamp_ns)):
                raise BadImageError("frames are not recorded until /clock has a time")
            camera = self.slot.name
            if camera not in frame.frame_id:  # two drivers may give their frames the same name
                frame = replace(frame, frame_id=frame_for(camera, frame.frame_id or OPTICAL_FRAME))
            if self._bag != (bag := self._recording.folder):
                self._bag, self._recorded_tree, self._is_offset_recorded = bag, None, False
            self._record_tree(frame, time_ns)
            if self._has_offset and not self._is_offset_recorded:
                self._is_offset_recorded = True
                # It tells a reader that the stamps lag on purpose, and nothing is left to add.
                self._put(topics.IMAGE + topics.STAMP_OFFSET_SUFFIX, time_ns, Float64())
            quality = self._settings.jpeg_quality
            image = jpeg_image(frame.pixels, frame.stamp_ns, frame.frame_id, quality)
            self._recording.put(under(camera, JPEG_IMAGE), time_ns, *serialized(image))
        self.count(frame)

    def dropped(self) -> int:
        return super().dropped() + self._recording.dropped

    def warning(self) -> str:
        return self._recording.fault

    def _arrival_ns(self, stamp_ns: int) -> int:
        """Simulated time is 0 until the first /clock, which would start the bag in 1970."""
        return self.now_ns() or max(0, stamp_ns)

    def _receive(self, topic: str, message: Any, _: object) -> None:
        if topic == topics.ODOMETRY:
            self._base_frame = message.child_frame_id
        elif topic == topics.FIX:
            self._antenna_frame = message.header.frame_id
        elif topic == topics.CAMERA_INFO and self._calibration:
            self._calibration.header, message = message.header, self._calibration
        if time_ns := self._arrival_ns(0 if topic == TF else stamp_ns_of(message.header)):
            self._put(topic, time_ns, message)

    def _put(self, topic: str, time_ns: int, message: Any) -> None:
        kind, content = type_name(type(message)), serialize_message(message)
        self._recording.put(under(self.slot.name, topic), time_ns, kind, content)

    def _note_calibration(self, message: CameraInfo) -> None:
        self._calibration = message

    def _note_offset(self, _: Float64) -> None:
        self._has_offset = True

    def _note_mounting(self, message: MountingMessage) -> None:
        self._mounting = mounting_of(message)

    def _record_tree(self, frame: Frame, time_ns: int) -> None:
        """Under the frame names that the messages use, or a reader could not tie them to it."""
        frames = TreeFrames.named(
            self._first._base_frame, frame.frame_id, self._first._antenna_frame
        )
        if self._mounting and (tree := (self._mounting, frames)) != self._recorded_tree:
            self._recorded_tree = tree
            links = mounting_transforms(*tree, frame.stamp_ns)
            self._recording.put(TF_STATIC, time_ns, *serialized(links))
