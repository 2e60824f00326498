"""Fitting the lens and the board's poses to all corners at once, by Levenberg-Marquardt.

OpenCV's own calibration cannot hold several photos to one plane. That is what fixes the tilt:
a single sheet shows too little perspective. Nor does it allow for a bowed board, where one
millimetre puts the height out by 1%.

Poses are in squares and radians. A pose is the board's plane (two tilts and the distance from the
lens) and then its place in it (a turn and two shifts), so photos of the ground can share the first.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.geometry.mounting import Mounting, angles_deg
from weed_tools.calibration.board import COLUMNS, ROWS
from weed_tools.calibration.corners import Corners, Numbers
from weed_tools.calibration.lens import USUAL_DISTORTION, Lens

_MAX_STEPS, _MIN_GAIN, _NUDGE = 60, 1e-5, 1e-6
# No print is better, however well its corners agree.
_MIN_NOISE_PX = 0.1
# In squares at the board's edge: its bow across, its bow along and its twist.
_USUAL_BOWS = (0.05, 0.05, 0.05)
PLANE = slice(0, 3)
# The arrow points up the page, and the board's third axis into the ground.
_BASE_FROM_BOARD = np.array([[0.0, -1, 0], [-1, 0, 0], [0, 0, -1]])


class Fit(NamedTuple):
    lens: Lens
    poses: Numbers  # (photos, 6)
    errors_px: Numbers  # each photo's root mean square
    plane_sigmas: Numbers  # of the first photo's plane


def fit(photos: Sequence[Corners], lens: Lens, is_lens_known: bool, flat: int = 0) -> Fit:
    """The first `flat` photos lie in one plane."""
    problem = _Problem(photos, lens, is_lens_known, flat)
    values, damping = problem.start, 1e-3
    residuals = problem.residuals(values)
    for _ in range(_MAX_STEPS):
        jacobian, cost = problem.jacobian(values), residuals @ residuals
        normal, gradient = jacobian.T @ jacobian, jacobian.T @ residuals
        while damping < 1e8:
            damped = normal + np.diag(damping * normal.diagonal() + 1e-12)
            tried = values - np.linalg.solve(damped, gradient)
            if (new := problem.residuals(tried)) @ new < cost:
                values, residuals, damping = tried, new, damping / 10
                break
            damping *= 10
        if not residuals @ residuals < (1 - _MIN_GAIN) * cost:
            break
    return problem.result(values)


class _Problem:
    """Its values are the lens's, unless they are known, then the bows and then the poses'."""

    def __init__(
        self, photos: Sequence[Corners], lens: Lens, is_lens_known: bool, flat: int
    ) -> None:
        self._lens, self._free = lens, 0 if is_lens_known else len(lens.values)
        self._places = np.vstack([photo.places for photo in photos])
        self._pixels = np.vstack([photo.pixels for photo in photos])
        self._counts = np.array([len(photo.places) for photo in photos])
        self._owners = np.repeat(np.arange(len(photos)), self._counts)
        across, along = (2 * self._places / (COLUMNS, ROWS)).T
        self._shapes = np.column_stack([across**2, along**2, across * along])
        self._shared = self._free + len(_USUAL_BOWS)
        distortion = () if is_lens_known else USUAL_DISTORTION[lens.model]
        self._restraints = _MIN_NOISE_PX / np.array([*distortion, *_USUAL_BOWS])

        poses = np.array([first_pose(photo, lens) for photo in photos])
        slots = np.arange(poses.size).reshape(poses.shape)
        if flat:
            poses[0, PLANE], slots[:flat, PLANE] = (
                np.median(poses[:flat, PLANE], 0),
                slots[0, PLANE],
            )
        used = np.unique(slots)
        self._slots = self._shared + np.searchsorted(used, slots)
        self.start = np.r_[
            lens.values[: self._free], np.zeros(len(_USUAL_BOWS)), poses.ravel()[used]
        ]

    def residuals(self, values: Numbers) -> Numbers:
        places = np.column_stack([self._places, self._shapes @ values[self._free : self._shared]])
        points = before_camera(places, values[self._slots][self._owners])
        misses_px = self._lens_of(values).pixels(points) - self._pixels
        restrained = values[self._shared - len(self._restraints) : self._shared]
        return np.concatenate([misses_px.ravel(), restrained * self._restraints])

    def jacobian(self, values: Numbers) -> Numbers:
        """A corner depends on one pose only, so all poses are nudged at once."""
        residuals = self.residuals(values)
        jacobian, rows = np.zeros((len(residuals), len(values))), np.arange(self._pixels.size)

        def slope(nudged: object) -> Numbers:
            is_nudged = np.isin(np.arange(len(values)), np.asarray(nudged))
            return (self.residuals(values + _NUDGE * is_nudged) - residuals) / _NUDGE

        for column in range(self._shared):
            jacobian[:, column] = slope(column)
        for columns in self._slots.T:
            jacobian[rows, columns[self._owners].repeat(2)] = slope(columns)[rows]
        return jacobian

    def result(self, values: Numbers) -> Fit:
        jacobian, residuals = self.jacobian(values), self.residuals(values)[: self._pixels.size]
        scales = np.linalg.norm(jacobian, axis=0) + 1e-12
        scaled, plane = jacobian / scales, self._slots[0, PLANE]
        inverse = np.linalg.inv(scaled.T @ scaled + 1e-14 * np.eye(len(values)))
        effects = inverse[plane] @ scaled.T / scales[plane, None]  # of each miss on the plane
        firsts = 2 * (self._counts.cumsum() - self._counts)
        by_corner = np.linalg.norm(effects, axis=1) * max(residuals.std(), _MIN_NOISE_PX)
        # A bent board or uneven ground moves all of a photo's corners together.
        pulls = np.add.reduceat(effects[:, : len(residuals)] * residuals, firsts, axis=1)
        sigmas = np.maximum(by_corner, np.linalg.norm(pulls, axis=1))
        errors_px = np.sqrt(np.add.reduceat(residuals**2, firsts) / self._counts)
        return Fit(self._lens_of(values), values[self._slots], errors_px, sigmas)

    def _lens_of(self, values: Numbers) -> Lens:
        return self._lens._replace(values=values[: self._free]) if self._free else self._lens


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
