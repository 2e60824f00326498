"""ROS messages for a bag, as rosbags' own classes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags.typesys import Stores, get_typestore

from weed_core.common.errors import BadImageError
from weed_core.geometry.mounting import Mounting
from weed_core.imaging.frame import Pixels

TYPES = get_typestore(Stores.ROS2_JAZZY)
ODOM_FRAME, BASE_FRAME, GPS_FRAME = "odom", "base_link", "gps_link"
OPTICAL_FRAME = "camera_optical_frame"

_LEVEL = (0.0, 0.0, 0.0)
_OPTICAL_ANGLES = (-math.pi / 2, 0.0, -math.pi / 2)


class TreeFrames(NamedTuple):
    base: str = BASE_FRAME
    optical: str = OPTICAL_FRAME
    antenna: str = GPS_FRAME

    @staticmethod
    def named(base: str, optical: str, antenna: str) -> "TreeFrames":
        """The usual name stands in for one that is empty, or that would make a loop."""
        base = base or BASE_FRAME
        optical = OPTICAL_FRAME if optical in ("", base) else optical
        return TreeFrames(base, optical, GPS_FRAME if antenna in ("", base, optical) else antenna)

    @property
    def camera(self) -> str:
        return self.optical.removesuffix("_frame").removesuffix("_optical") + "_link"


def message(kind: str, /, *values: Any, **fields: Any) -> Any:
    """`kind` is like "std_msgs/Header". Every field must be given."""
    return TYPES.types[kind.replace("/", "/msg/")](*values, **fields)


def serialized(built: Any) -> tuple[str, memoryview]:
    """Its type's name, and its bytes."""
    return built.__msgtype__, TYPES.serialize_cdr(built, built.__msgtype__)


def header(stamp_ns: int, frame_id: str) -> Any:
    stamp = message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
    return message("std_msgs/Header", stamp, frame_id)


def vector(x: float, y: float, z: float) -> Any:
    return message("geometry_msgs/Vector3", x, y, z)


def quaternion(roll: float, pitch: float, yaw: float) -> Any:
    """From radians about the fixed x, y and z axes, in that order."""
    halves = roll / 2, pitch / 2, yaw / 2
    (cr, cp, cy), (sr, sp, sy) = map(math.cos, halves), map(math.sin, halves)
    return message(
        "geometry_msgs/Quaternion",
        x=sr * cp * cy - cr * sp * sy,
        y=cr * sp * cy + sr * cp * sy,
        z=cr * cp * sy - sr * sp * cy,
        w=cr * cp * cy + sr * sp * sy,
    )


def transform(
    stamp_ns: int, parent: str, child: str, place_m: Sequence[float], angles: Sequence[float]
) -> Any:
    step = message("geometry_msgs/Transform", vector(*place_m), quaternion(*angles))
    return message("geometry_msgs/TransformStamped", header(stamp_ns, parent), child, step)


def mounting_transforms(mounting: Mounting, frames: TreeFrames, stamp_ns: int) -> Any:
    """For /tf_static. A camera of unknown height is left out, not put on the ground."""
    antenna_m = mounting.antenna_forward_m, mounting.antenna_left_m, 0.0
    links = [transform(stamp_ns, frames.base, frames.antenna, antenna_m, _LEVEL)]
    if mounting.is_known:
        lens_m = mounting.camera_forward_m, mounting.camera_left_m, mounting.camera_height_m
        degrees = mounting.camera_roll_deg, mounting.camera_pitch_deg, mounting.camera_yaw_deg
        links += [
            transform(stamp_ns, frames.base, frames.camera, lens_m, np.radians(degrees).tolist()),
            transform(stamp_ns, frames.camera, frames.optical, _LEVEL, _OPTICAL_ANGLES),
        ]
    return message("tf2_msgs/TFMessage", links)


def jpeg_image(pixels: Pixels, stamp_ns: int, frame_id: str, quality: int) -> Any:
    encoded, content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
    if not encoded:
        raise BadImageError("a frame is too large for JPEG")
    return message(
        "sensor_msgs/CompressedImage",
        header=header(stamp_ns, frame_id),
        format="bgr8; jpeg compressed bgr8",  # as image_transport words it
        data=content.ravel(),
    )
