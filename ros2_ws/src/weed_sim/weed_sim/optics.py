"""Which ground each pixel sees.

It is worked out here from the mounting's angles and the lens's formula, with none of the mapper's
code, so that a mistake in either shows as a disagreement.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.bags.building import OPTICAL_FRAME, header, message
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.mounting import Mounting

# As shares of the frame's longer side. No lens sits exactly over its sensor's middle.
_FOCAL_LENGTH, _OFF_CENTRE = 0.83, (0.006, -0.004)
_K1, _K2 = -0.16, 0.04  # barrel distortion
_MAX_SIGHT_HEIGHTS = 4


class Optics:
    """Ground is in metres forward and left of base_link."""

    def __init__(self, width: int, height: int, mounting: Mounting) -> None:
        self._size = np.array([width, height])
        self._focal_px = _FOCAL_LENGTH * max(width, height)
        self._centre_px = (self._size - 1) / 2 + np.multiply(_OFF_CENTRE, max(width, height))
        self._axes = right_down_ahead(mounting)
        self._lens_m = np.array(
            [mounting.camera_forward_m, mounting.camera_left_m, mounting.camera_height_m]
        )
        self.pixels_per_m = self._focal_px / mounting.camera_height_m
        self.ground_m = self._trace_rays()
        rim = self.ground_m[[0, -1]].reshape(-1, 2), self.ground_m[:, [0, -1]].reshape(-1, 2)
        self.rim_m = np.vstack(rim).astype(np.float64)

    def sees(self, ground_m: NDArray[np.float64]) -> NDArray[np.bool_]:
        pixels = self.pixels_of(ground_m)
        return np.asarray(((pixels >= -0.5) & (pixels < self._size - 0.5)).all(axis=1))

    def pixels_of(self, ground_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """NaN behind the camera."""
        rays = (np.pad(ground_m, ((0, 0), (0, 1))) - self._lens_m) @ self._axes.T
        ideal = rays[:, :2] / np.where(rays[:, 2:] > 0, rays[:, 2:], np.nan)
        bent = ideal * _magnification((ideal**2).sum(axis=1, keepdims=True))
        return np.asarray(self._centre_px + self._focal_px * bent)

    def camera_info(self, stamp_ns: int, frame_id: str = OPTICAL_FRAME) -> Any:
        k = np.diag([self._focal_px, self._focal_px, 1.0])
        k[:2, 2] = self._centre_px
        return message(
            "sensor_msgs/CameraInfo",
            header=header(stamp_ns, frame_id),
            width=int(self._size[0]),
            height=int(self._size[1]),
            distortion_model="plumb_bob",
            d=np.array([_K1, _K2, 0, 0, 0]),
            k=k.ravel(),
            r=np.eye(3).ravel(),
            p=np.pad(k, ((0, 0), (0, 1))).ravel(),
            binning_x=0,
            binning_y=0,
            roi=message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False),
        )

    def _trace_rays(self) -> NDArray[np.float32]:
        right, down = (
            (np.arange(size) - centre) / self._focal_px
            for size, centre in zip(self._size, self._centre_px, strict=True)
        )
        down = down[:, None]
        # The formula gives the bent radius from the ideal one, so a table of it is read backwards.
        ideal_2 = np.linspace(0, 2, 2000)
        scale = _magnification(ideal_2)
        ahead = np.interp(right**2 + down**2, ideal_2 * scale**2, scale)
        x, y, z = (right * a + down * b + ahead * c for a, b, c in self._axes.T)
        if (np.hypot(x, y) > -z * _MAX_SIGHT_HEIGHTS).any():
            raise WeedscoutError("a simulated camera must look down, well below the horizon")
        reach = self._lens_m[2] / -z
        ground = self._lens_m[0] + reach * x, self._lens_m[1] + reach * y
        return np.stack(ground, axis=2, dtype=np.float32)


def _magnification(radius_2: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 + _K1 * radius_2 + _K2 * radius_2**2


def right_down_ahead(mounting: Mounting) -> NDArray[np.float64]:
    """The picture's directions and the lens's, a row each, along the robot's axes."""
    roll, pitch, yaw = np.radians(
        [mounting.camera_roll_deg, mounting.camera_pitch_deg, mounting.camera_yaw_deg]
    )
    ahead = np.array([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), -np.sin(pitch)])
    level = np.array([np.sin(yaw), -np.cos(yaw), 0.0])
    # Clockwise from behind, the picture's right side dips.
    right = np.cos(roll) * level + np.sin(roll) * np.cross(ahead, level)
    return np.array([right, np.cross(ahead, right), ahead])
