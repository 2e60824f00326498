"""Bare soil, and the light that falls on it."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels

SOIL = np.array([80.0, 102, 130])
# Clods, crumbs and grains: their size, and the contrast between their lit and shaded sides.
_RELIEF = ((0.03, 0.06), (0.011, 0.08), (0.004, 0.10), (0.0016, 0.14))
_STONES_PER_M2, _STRAWS_PER_M2 = 60, 7
_STONE, _STRAW = np.array([118, 132, 150]), np.array([118, 152, 184])

_WAVES = 9
_DAMP_SIZES_M, _DAMP_CONTRAST = (0.3, 2.5), 0.07
_SHADOW_SIZES_M, _SHADOW_FROM, _SHADOW_EDGE = (0.5, 4.0), 0.8, 0.25
_SKYLIGHT = np.array([0.66, 0.58, 0.54])  # what is left in a shadow is bluer


def draw_soil(side_m: float, side_px: int, random: np.random.Generator) -> Pixels:
    """A square that joins up with itself on all sides."""
    light = np.ones((side_px, side_px), np.float32)
    for size_m, contrast in _RELIEF:
        cells = min(side_px, round(side_m / size_m))
        heights = random.standard_normal((cells, cells), np.float32)
        lit = heights - 0.6 * np.roll(heights, (1, 1), (0, 1))
        light += _stretch(contrast * lit, side_px)
    soil = cv2.merge([cv2.convertScaleAbs(light, alpha=float(level)) for level in SOIL])
    px_per_m = side_px / side_m
    for count, colour, least_m, most_m in (
        (_STONES_PER_M2, _STONE, (0.003, 0.003), (0.014, 0.009)),
        (_STRAWS_PER_M2, _STRAW, (0.02, 0.0015), (0.07, 0.004)),
    ):
        for _ in range(round(count * side_m**2)):
            size = px_per_m * random.uniform(least_m, most_m)
            centre = random.uniform(size[0] / 2, side_px - size[0] / 2, 2)
            angle, shade = random.uniform(0, 180), random.uniform(0.7, 1.1)
            for offset_m, paint in ((0.0015, 0.5 * SOIL), (0, shade * colour)):
                outline = (centre + offset_m * px_per_m).tolist(), size.tolist(), angle
                cv2.ellipse(soil, outline, paint.tolist(), -1, cv2.LINE_AA)
    return soil


class Daylight:
    """Damp patches and shadows that never repeat, as sums of waves."""

    def __init__(self, random: np.random.Generator) -> None:
        self._damp, self._shadow = _waves(_DAMP_SIZES_M, random), _waves(_SHADOW_SIZES_M, random)

    def gains(self, x_m: NDArray[np.float64], y_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """For blue, green and red, with a row for each y and a column for each x."""
        damp, shadow = (
            math.sqrt(2 / _WAVES)
            * np.sin(x_m[:, None] * along + y_m[:, None, None] * across + phase).sum(
                2, keepdims=True
            )
            for along, across, phase in (self._damp, self._shadow)
        )
        shade = np.clip((shadow - _SHADOW_FROM) / _SHADOW_EDGE, 0, 1)
        return np.asarray((1 + _DAMP_CONTRAST * damp) * (1 - shade * (1 - _SKYLIGHT)))


def _waves(sizes_m: tuple[float, float], random: np.random.Generator) -> NDArray[np.float64]:
    direction, phase = random.uniform(0, math.tau, (2, _WAVES))
    per_m = math.tau / np.geomspace(*sizes_m, _WAVES)
    return np.array([per_m * np.cos(direction), per_m * np.sin(direction), phase])


def _stretch(cells: Pixels, side_px: int) -> Pixels:
    """Smoothly, and with the far side's cells beyond each edge."""
    margin_px = round(2 * side_px / len(cells))
    size = (side_px + 2 * margin_px,) * 2
    wide = cv2.resize(np.pad(cells, 2, "wrap"), size, interpolation=cv2.INTER_CUBIC)
    return wide[margin_px:-margin_px, margin_px:-margin_px]
