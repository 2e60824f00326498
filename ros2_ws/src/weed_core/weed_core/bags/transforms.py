"""The camera's mounting, from the static transforms of a robot or a bag."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.config.settings import build
from weed_core.geometry.mounting import FoundMounting, Mounting, angles_deg

TF_KIND = "tf2_msgs/msg/TFMessage"
_GROUND_FRAMES = ("base_footprint", "base_link")
_LEVEL = math.cos(math.radians(0.5))

Matrix = NDArray[np.float64]


def find_mounting(
    transforms: Collection[Any], base: str, camera: str, antenna: str
) -> FoundMounting:
    """From TransformStamped messages and the frames' names. An antenna is found on its own too."""
    try:
        return FoundMounting(mounting_from(poses_around(camera, transforms), base, camera, antenna))
    except WeedscoutError as error:
        fault = f"{error}, and camera_height_m does not stand in for it"
    mast = poses_around(base or _GROUND_FRAMES[-1], transforms).get(plain(antenna))
    if mast is None:
        return FoundMounting(None, fault)
    forward_m, left_m = mast[:2, 3].tolist()
    return FoundMounting(Mounting(antenna_forward_m=forward_m, antenna_left_m=left_m), fault)


def poses_around(frame: str, transforms: Iterable[Any]) -> dict[str, Matrix]:
    """The 4x4 pose, in `frame`, of every frame that TransformStamped messages tie to it."""
    # As in tf2, a child's last transform holds.
    links = {plain(t.child_frame_id): (plain(t.header.frame_id), t.transform) for t in transforms}
    poses, known = {plain(frame): np.eye(4)}, 0
    while known < len(poses):
        known = len(poses)
        for child, (parent, transform) in links.items():
            if (child in poses) == (parent in poses) or (step := _matrix(transform)) is None:
                continue
            if parent in poses:
                poses[child] = poses[parent] @ step
            else:
                poses[parent] = poses[child] @ np.linalg.inv(step)
    return poses


def mounting_from(poses: dict[str, Matrix], base: str, camera: str, antenna: str) -> Mounting:
    """`base` is the frame that the odometry follows, if it says. Raises where there is doubt."""
    base, camera, antenna = plain(base), plain(camera), plain(antenna)
    grounds = [name for end in _GROUND_FRAMES for name in poses if name.split("/")[-1] == end]
    if base not in poses and grounds and base.split("/")[-1] in ("", *_GROUND_FRAMES):
        base = grounds[0]
    if base not in poses:
        base = base or _GROUND_FRAMES[-1]
        raise WeedscoutError(f"/tf_static has no transform from '{base}' to the images' '{camera}'")
    to_base = np.linalg.inv(poses[base])
    lens, ground = to_base @ poses[camera], to_base @ poses[grounds[0] if grounds else base]
    # A camera's body frame looks along x, and its optical frame along z.
    looks_along_z = lens[2, 2] < min(lens[2, 0], -0.01)
    if ground[2, 2] < _LEVEL:
        raise WeedscoutError(f"the odometry's frame '{base}' is not level in /tf_static")
    if not ("optical" in camera.lower() or looks_along_z):
        raise WeedscoutError(f"the images' frame '{camera}' is not an optical one in /tf_static")
    roll, pitch, yaw = angles_deg(lens[:3, :3])
    mast = to_base @ poses.get(antenna, poses[base])
    values = {
        "camera_height_m": lens[2, 3] - ground[2, 3],
        "camera_forward_m": lens[0, 3],
        "camera_left_m": lens[1, 3],
        "camera_roll_deg": roll,
        "camera_pitch_deg": pitch,
        "camera_yaw_deg": yaw,
        "antenna_forward_m": mast[0, 3],
        "antenna_left_m": mast[1, 3],
    }
    # Rounded, so that the products' last digits do not show in a run's settings.
    values = {name: round(float(value), 9) + 0.0 for name, value in values.items()}
    if values["camera_height_m"] <= 0:
        raise WeedscoutError(f"the images' frame '{camera}' is not above the ground in /tf_static")
    return build(Mounting, values)


def plain(frame: str) -> str:
    """ROS 1 allows a leading slash."""
    return frame.lstrip("/")


def _matrix(transform: Any) -> Matrix | None:
    turn, shift = transform.rotation, transform.translation
    length = math.hypot(turn.x, turn.y, turn.z, turn.w)
    if not (0.9 < length < 1.1 and math.hypot(shift.x, shift.y, shift.z) < 1e9):
        return None
    x, y, z, w = (part / length for part in (turn.x, turn.y, turn.z, turn.w))
    cross, matrix = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix
