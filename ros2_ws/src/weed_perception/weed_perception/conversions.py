"""weed_core's values as ROS messages."""

from array import array
from dataclasses import asdict

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from rclpy.time import Time
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from weed_msgs.msg import Detection, DetectionArray, FrameQuality, Suspect

from weed_core.enhance.quality import Quality
from weed_core.frame import Frame
from weed_core.health import Report
from weed_core.plants.detections import Detections


def header_of(frame: Frame) -> Header:
    return Header(stamp=Time(nanoseconds=frame.stamp_ns).to_msg(), frame_id=frame.frame_id)


def stamp_ns_of(header: Header) -> int:
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec)


def image_message(frame: Frame) -> Image:
    height, width = frame.pixels.shape[:2]
    # rclpy takes an array of bytes whole, and checks any other sequence item by item.
    data = array("B")
    data.frombytes(frame.pixels.reshape(-1).data)
    return Image(
        header=header_of(frame),
        height=height,
        width=width,
        encoding="bgr8",
        step=3 * width,
        data=data,
    )


def detections_message(frame: Frame, detections: Detections) -> DetectionArray:
    height, width = frame.pixels.shape[:2]
    return DetectionArray(
        header=header_of(frame),
        image_width=width,
        image_height=height,
        detections=[
            Detection(id=plant, label=label, role=role, score=score, x=x, y=y, width=w, height=h)
            for plant, label, role, score, (x, y, w, h) in detections
        ],
    )


def suspect_message(header: Header, detection: Detection, jpeg: bytes) -> Suspect:
    return Suspect(header=header, detection=detection, jpeg=array("B", jpeg))


def quality_message(frame: Frame, quality: Quality) -> FrameQuality:
    defects = dict.fromkeys(quality.defects, True)
    return FrameQuality(header=header_of(frame), **asdict(quality), **defects)


def status_message(name: str, report: Report) -> DiagnosticStatus:
    values = {
        "frames": report.frames,
        "rate_hz": f"{report.rate_hz:.1f}",
        "delay_ms": f"{report.delay_ms:.1f}",
        "dropped": report.dropped,
        "refused": report.refused,
    }
    return DiagnosticStatus(
        level=bytes([report.level]),
        name=name,
        message=report.message,
        hardware_id="weedscout",
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
