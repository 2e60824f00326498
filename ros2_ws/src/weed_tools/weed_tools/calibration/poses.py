"""Where the board lies before the camera, in squares and radians.

A pose is the board's plane (two tilts and the distance from the lens) and then its place in that
plane (a turn and two shifts), so that photos of the ground can share the first three.
"""

import math

import cv2
import numpy as np

from weed_core.geometry.mounting import Mounting, angles_deg
from weed_tools.calibration.corners import Corners, Numbers
from weed_tools.calibration.lens import Lens

PLANE = slice(0, 3)
# The arrow points up the page, and the board's third axis into the ground.
_BASE_FROM_BOARD = np.array([[0.0, -1, 0], [-1, 0, 0], [0, 0, -1]])


def first_pose(corners: Corners, lens: Lens) -> Numbers:
    places, rays = np.pad(corners.places, ((0, 0), (0, 1))), lens.rays(corners.pixels)
    _, turn, shift = cv2.solvePnP(places, rays, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
    rotation = cv2.Rodrigues(turn)[0]
    right, down, ahead = rotation[:, 2]
    tilts = np.array([math.atan2(-down, ahead), math.atan2(right, math.hypot(down, ahead))])
    level = _tilted(tilts).T
    (x, y, distance), along = level @ shift.ravel(), level @ rotation[:, 0]
    return np.array([*tilts, distance, math.atan2(along[1], along[0]), x, y])


def before_camera(places: Numbers, poses: Numbers) -> Numbers:
    """Each place (right, down, into the board) under its own pose, in the optical frame."""
    distance, turn, x, y = poses.T[2:]
    turned = (places @ [1, 1j, 0]) * np.exp(1j * turn)
    points = np.column_stack([turned.real + x, turned.imag + y, distance + places[:, 2]])
    return np.asarray((_tilted(poses[:, :2]) @ points[..., None])[..., 0])


def normals(poses: Numbers) -> Numbers:
    return _tilted(poses[..., :2])[..., 2]


def mounting_from(pose: Numbers, square_m: float, middle_m: tuple[float, float, float]) -> Mounting:
    """`middle_m` is the printed face's middle: forward, left and up from the ground below base."""
    middle, across, along = before_camera(np.eye(3, k=-1), np.tile(pose, (3, 1)))
    base_from_optical = _BASE_FROM_BOARD @ [across - middle, along - middle, normals(pose)]
    forward, left, height = (middle_m - square_m * base_from_optical @ middle).tolist()
    return Mounting(height, forward, left, *_smallest_angles_deg(base_from_optical))


def _smallest_angles_deg(base_from_optical: Numbers) -> list[float]:
    angles = np.array(angles_deg(base_from_optical))
    # The same attitude, reached by pitching past the vertical.
    other = (angles * [1, -1, 1]) % 360 - 180
    return list(map(float, min(angles, other, key=lambda turns: np.abs(turns).sum())))


def _tilted(tilts: Numbers) -> Numbers:
    """The rotation about the picture's down axis and then about its right one."""
    (sin_a, sin_b), (cos_a, cos_b) = np.sin(tilts).T, np.cos(tilts).T
    rows = [
        [cos_b, 0 * cos_b, sin_b],
        [sin_a * sin_b, cos_a, -sin_a * cos_b],
        [-cos_a * sin_b, sin_a, cos_a * cos_b],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))
