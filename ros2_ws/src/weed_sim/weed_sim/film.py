"""The picture that the moving camera takes of the ground."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels
from weed_sim.ground import GroundTexture
from weed_sim.optics import Optics
from weed_sim.route import PlannedRoute

_NOISE_LEVELS, _NO_NOISE = 2.5, 128
_NOISE_SHIFTS_PX = 64


class Film:
    def __init__(
        self,
        ground: GroundTexture,
        optics: Optics,
        route: PlannedRoute,
        exposure_s: float,
        random: np.random.Generator,
    ) -> None:
        self._ground, self._optics, self._route = ground, optics, route
        self._exposure_s, self._random = exposure_s, random
        # Fresh noise would cost more than all the rest, so each frame takes another part of this.
        height, width = np.add(optics.ground_m.shape[:2], _NOISE_SHIFTS_PX)
        noise = random.standard_normal((height, 3 * width), np.float32)
        levels = cv2.convertScaleAbs(noise, alpha=_NOISE_LEVELS, beta=_NO_NOISE)
        self._noise = levels.reshape(height, width, 3)

    def expose(self, time_s: float) -> Pixels:
        """`time_s` is the middle of the exposure."""
        pose, px_from_m = self._route.pose_at(time_s), self._ground.px_from_m
        middle_m = self._optics.rim_m.mean(axis=0)
        opened, closed = (
            self._route.pose_at(time_s + half * self._exposure_s).place(middle_m)
            for half in (-0.5, 0.5)
        )
        streak = _streak(px_from_m * (closed - opened))
        rim, margin = px_from_m * pose.place(self._optics.rim_m), max(streak.shape) // 2 + 3
        start, end = rim.min(axis=0).astype(int) - margin, rim.max(axis=0).astype(int) + margin
        below = cv2.filter2D(self._ground.picture(start, end), -1, streak)

        placing = np.column_stack(
            [px_from_m[:, None] * pose.rotation, px_from_m * pose[:2] - start]
        )
        places = cv2.transform(self._optics.ground_m, placing)
        # With a fourth channel, remapping takes less than half the time.
        below = cv2.cvtColor(below, cv2.COLOR_BGR2BGRA)
        seen = cv2.remap(below, places, None, cv2.INTER_LINEAR)
        pixels = cv2.cvtColor(seen, cv2.COLOR_BGRA2BGR)
        top, left = self._random.integers(_NOISE_SHIFTS_PX, size=2)
        noise = self._noise[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        return cv2.addWeighted(pixels, 1, noise, 1, -_NO_NOISE)


def _streak(travel_px: NDArray[np.float64]) -> NDArray[np.float32]:
    """The share of the exposure that a point spends in each pixel around its middle."""
    steps = 16 * math.ceil(np.abs(travel_px).max()) + 1
    path = np.rint(np.linspace(-travel_px / 2, travel_px / 2, steps)).astype(int)
    reach = np.abs(path).max(axis=0)
    streak = np.zeros(2 * reach[::-1] + 1, np.float32)
    np.add.at(streak, tuple((path + reach).T[::-1]), 1 / steps)
    return streak
