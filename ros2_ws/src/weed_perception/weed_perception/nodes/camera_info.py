"""CameraInfo for each frame: from a calibration file, a driver or a bag, or marked uncalibrated."""

from dataclasses import asdict
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CameraInfo

from weed_core.common.topics import CALIBRATION, CAMERA_INFO, info_beside
from weed_core.geometry.calibration import allow_for_rectifying, calibration_for, read_calibration
from weed_core.imaging.frame import Frame
from weed_perception.runtime.worker_node import RESULTS_DEPTH
from weed_perception.transport.conversions import header_of
from weed_perception.transport.following import LATCHED


class CameraInfoPublisher:
    def __init__(self, node: Node, calibration_file: str, image_topic: str | None) -> None:
        """`image_topic` is another driver's."""
        self._image_topic, driver_topic = (
            image_topic or "",
            image_topic and info_beside(image_topic),
        )
        self.warning = ""
        self._info: CameraInfo | None = None
        self._publisher = None
        self._has_file = bool(calibration_file)
        if calibration_file:
            self._info = CameraInfo(**asdict(read_calibration(calibration_file)))
            # A driver may publish on camera/camera_info too, so this is said apart.
            node.create_publisher(CameraInfo, CALIBRATION, LATCHED).publish(self._info)
        elif driver_topic == node.resolve_topic_name(CAMERA_INFO):
            return  # the driver's own messages are already where ours would go
        elif driver_topic:
            node.create_subscription(CameraInfo, driver_topic, self._adopt, qos_profile_sensor_data)
        self._publisher = node.create_publisher(CameraInfo, CAMERA_INFO, RESULTS_DEPTH)

    def take_recorded(self, recorded: Any) -> None:
        if not self._has_file:
            self._adopt(_from_bag(recorded))

    def publish(self, frame: Frame) -> None:
        if self._publisher is None:
            return
        height, width = frame.pixels.shape[:2]
        info, self.warning = self._info, ""
        if info and not calibration_for(info, (width, height)):
            self.warning = (
                f"the calibration is for {info.width}x{info.height} and frames are "
                f"{width}x{height}, so it is not used"
            )
            info = None
        info = info or CameraInfo(width=width, height=height)  # a zero K means uncalibrated
        info.header = header_of(frame)
        self._publisher.publish(info)

    def _adopt(self, info: CameraInfo) -> None:
        if info.k[0]:
            allow_for_rectifying(info, self._image_topic)
            self._info = info


def _from_bag(recorded: Any) -> CameraInfo:
    from weed_core.bags.building import serialized  # rosbags' types are slow to import

    return deserialize_message(bytes(serialized(recorded)[1]), CameraInfo)
