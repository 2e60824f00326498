"""From pixels to points of flat ground, forward and to the left of the robot."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.detection.detections import FrameWindow
from weed_core.geometry.mounting import Mounting

Points = NDArray[np.complex128]

# At a flatter angle plants hide each other, and a small tilt moves them far.
_MAX_RANGE_IN_HEIGHTS = 3.0
_EDGE_SAMPLES = 9
_ITERATIONS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 0.01)
# OpenCV 5 has merged the two.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
# Uneven ground tilts the robot by about this much.
_TILT_RAD = math.radians(0.7)


class GroundProjector:
    def __init__(self, info: Any, mounting: Mounting, window: FrameWindow | None = None) -> None:
        """`info` has the fields of sensor_msgs/CameraInfo."""
        self.size = info.width, info.height
        x, y, width, height = window or (0, 0, *self.size)
        self.start_px, self.end_px = np.array([x, y]), np.array([x + width, y + height])
        self._k, self._d = np.reshape(info.k, (3, 3)).astype(float), np.array(info.d, float)
        self._is_fisheye = info.distortion_model == "equidistant"
        counts = (4,) if self._is_fisheye else (0, 4, 5, 8, 12, 14)
        if len(self._d) not in counts or not np.isfinite([*self._k.flat, *self._d]).all():
            raise WeedscoutError("the calibration's numbers do not fit its distortion model")
        self._height_m = mounting.camera_height_m
        self._foot = complex(mounting.camera_forward_m, mounting.camera_left_m)
        self._rotation = mounting.base_from_optical
        self.outline = self._outline()
        self._edges = np.roll(self.outline, -1) - self.outline
        self.middle = complex(self.outline.mean())
        self.diagonal_m = float(np.abs(self.outline[:, None] - self.outline).max())
        self.breadth_m = float(min(cv2.minAreaRect(as_pairs(self.outline).astype("f4"))[1]))

    def project(self, pixels: NDArray[Any]) -> Points:
        """From (..., 2), where the frame's corner is 0, 0. The sky gives NaN."""
        return self._cast(self._normalise(pixels.reshape(-1, 2))).reshape(pixels.shape[:-1])

    def shows(self, points: Points) -> NDArray[np.bool_]:
        sides = (self._edges.conjugate() * (points[..., None] - self.outline)).imag
        return np.asarray((sides >= 0).all(axis=-1))

    def sigma_m(self, point: complex, size_m: float) -> float:
        """A plant's stem is not quite under its box's middle, and its leaves are off the ground."""
        slant = abs(point - self._foot) / self._height_m
        tilt_m = _TILT_RAD * self._height_m * (1 + slant**2)
        return math.hypot(tilt_m, size_m * (0.1 + 0.25 * slant))

    def _normalise(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if not len(pixels):
            return np.empty((0, 2))
        # The calibration counts from the first pixel's middle.
        return normalise(pixels - 0.5, self._k, self._d, self._is_fisheye)

    def _rays(self, normalised: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(normalised @ self._rotation[:, :2].T + self._rotation[:, 2])

    def _cast(self, normalised: NDArray[Any]) -> Points:
        forward, left, up = self._rays(normalised).T
        reach = self._height_m / np.where(up < -1e-9, -up, np.nan)
        return np.asarray(self._foot + reach * (forward + 1j * left))

    def _outline(self) -> Points:
        """Convex and anticlockwise: the window's edges, straightened, as far as it is in range."""
        along, sides = np.linspace(0, 1, _EDGE_SAMPLES), self.end_px - self.start_px
        left, right, top, bottom = (
            self._normalise(self.start_px + np.column_stack(np.broadcast_arrays(x, y)) * sides)
            for x, y in ((0, along), (1, along), (along, 0), (along, 1))
        )
        xs, ys = (left[:, 0].mean(), right[:, 0].mean()), (top[:, 1].mean(), bottom[:, 1].mean())
        polygon = self._rays(
            np.array([(xs[i], ys[j]) for i, j in ((0, 0), (0, 1), (1, 1), (1, 0))])
        )
        for forward, sideways in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            polygon = _clip(polygon, np.array([forward, sideways, _MAX_RANGE_IN_HEIGHTS]))
        if len(polygon) < 3 or xs[0] >= xs[1] or ys[0] >= ys[1]:
            raise WeedscoutError("the camera does not look at the ground: check camera_pitch_deg")
        reach = self._height_m / -polygon[:, 2]
        return np.asarray(self._foot + reach * (polygon[:, 0] + 1j * polygon[:, 1]))


def normalise(
    pixels: NDArray[Any], k: NDArray[Any], d: NDArray[Any], is_fisheye: bool
) -> NDArray[Any]:
    """Each pixel's ray, as its slopes to the right and down."""
    if is_fisheye:
        return cv2.fisheye.undistortPoints(pixels[:, None], k, d).reshape(-1, 2)
    lens = d if len(d) else np.zeros(4)
    flat = _undistort(pixels[:, None], k, lens, R=None, P=None, criteria=_ITERATIONS)
    return np.asarray(flat).reshape(-1, 2)


def as_pairs(points: Points) -> NDArray[np.float64]:
    return np.stack([points.real, points.imag], axis=-1)


def _clip(rays: NDArray[Any], normal: NDArray[Any]) -> NDArray[Any]:
    """The part of a convex fan of rays that points away from `normal`."""
    kept = []
    for ray, following in zip(rays, np.roll(rays, -1, axis=0), strict=True):
        here, there = ray @ normal, following @ normal
        if here <= 0:
            kept.append(ray)
        if here * there < 0:
            kept.append(ray + (following - ray) * here / (here - there))
    return np.reshape(kept, (-1, 3))
