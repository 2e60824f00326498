"""The robot's TF frames, and the arguments that make tf2_ros publish its fixed ones."""

import math

from weed_core.bags.building import BASE_FRAME, GPS_FRAME, TreeFrames
from weed_core.common.cameras import FIRST_CAMERA
from weed_core.geometry.mounting import Mounting


def prefix_of(frame_id: str) -> str:
    """Images in r1/front_optical_frame are from a robot whose base is r1/base_link."""
    return frame_id[: frame_id.rfind("/") + 1].lstrip("/")


def mount_arguments(mounting: Mounting, frame_id: str, camera: str) -> dict[str, list[str]]:
    """For a static_transform_publisher each, by its node's name."""
    if not mounting.is_known:
        return {}
    prefix = prefix_of(frame_id)
    frames = TreeFrames.named(prefix + BASE_FRAME, frame_id.lstrip("/"), prefix + GPS_FRAME)
    mounts = {
        "camera_tf": _arguments(
            frames.base,
            frames.camera,
            x=mounting.camera_forward_m,
            y=mounting.camera_left_m,
            z=mounting.camera_height_m,
            roll=math.radians(mounting.camera_roll_deg),
            pitch=math.radians(mounting.camera_pitch_deg),
            yaw=math.radians(mounting.camera_yaw_deg),
        ),
        "optical_tf": _arguments(
            frames.camera, frames.optical, roll=-math.pi / 2, yaw=-math.pi / 2
        ),
        "antenna_tf": _arguments(
            frames.base,
            frames.antenna,
            x=mounting.antenna_forward_m,
            y=mounting.antenna_left_m,
        ),
    }
    if camera == FIRST_CAMERA:
        return mounts
    return {f"{camera}_{name}": mounts[name] for name in ("camera_tf", "optical_tf")}


def _arguments(parent: str, child: str, **pose: float) -> list[str]:
    options = {"frame-id": parent, "child-frame-id": child, **pose}
    return [word for name, value in options.items() for word in (f"--{name}", str(value))]
