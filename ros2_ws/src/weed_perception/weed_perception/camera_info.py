"""CameraInfo for each frame: from a calibration file, another driver, or marked uncalibrated."""

from dataclasses import asdict

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo

from weed_core.frame import Frame
from weed_core.sources.calibration import read_calibration
from weed_perception.conversions import header_of

_TOPIC = "camera/camera_info"


class CameraInfoPublisher:
    def __init__(self, node: Node, calibration_file: str, driver_topic: str | None) -> None:
        self.warning = ""
        self._info: CameraInfo | None = None
        self._publisher = None
        if calibration_file:
            self._info = CameraInfo(**asdict(read_calibration(calibration_file)))
        elif driver_topic == node.resolve_topic_name(_TOPIC):
            return  # the driver's own messages are already where ours would go
        elif driver_topic:
            node.create_subscription(CameraInfo, driver_topic, self._adopt, qos_profile_sensor_data)
        self._publisher = node.create_publisher(CameraInfo, _TOPIC, 10)

    def publish(self, frame: Frame) -> None:
        if self._publisher is None:
            return
        height, width = frame.pixels.shape[:2]
        info, self.warning = self._info, ""
        # It cannot be scaled to fit: a camera's other sizes may be cut from the sensor.
        if info and (info.width, info.height) != (width, height):
            self.warning = (
                f"the calibration is for {info.width}x{info.height} and frames are "
                f"{width}x{height}, so it is not used"
            )
            info = None
        info = info or CameraInfo(width=width, height=height)  # a zero K means uncalibrated
        info.header = header_of(frame)
        self._publisher.publish(info)

    def _adopt(self, info: CameraInfo) -> None:
        self._info = info if info.k[0] else None
