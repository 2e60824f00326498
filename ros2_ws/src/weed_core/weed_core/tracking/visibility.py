"""Whether a frame shows the ground well enough for its plants to be found.

It is judged on a thumbnail, less what sensor noise adds to that. Each limit lies between real
frames and the same frames spoilt until plants were lost; see docs/validation/mapping.md.
"""

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.enhance.quality import BLURRED_SHARPNESS, Quality, judge
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize

_PIXELS, _BLOCK_PX = 9000, 8
_SAMPLES = 4  # along each side of a thumbnail's pixel
_EVENNESS = 0.9

DARK, HAZY, BLURRED, PARTLY_COVERED = "dark", "hazy", "blurred", "partly covered"

# Under this mean level, noise may be so much of the level, or of the fine detail's energy.
_DIM_LEVEL, _MAX_NOISE_LEVEL, _MAX_NOISE_SHARE = 20, 0.2, 0.35
# From the darkest to the brightest pixel, against the mean level.
_MIN_CONTRAST = 0.6
# Curvature over one pixel against that over several.
_MIN_SHARPNESS, _COARSE_STEP = 0.3, 3
# A block is blind with so little of the detail that the best have: as it is, and once its noise
# and its light are allowed for. So is one with so little of the frame's light.
_BLIND_DETAIL, _BLIND_CONTRAST, _BLIND_LIGHT = 0.45, 0.2, 0.1
_MAX_GREEN = 1.05
# Ground passes along a lane of blocks, and is hidden if this share of them is blind.
_BLIND_LANE, _MAX_HIDDEN_LANES = 0.6, 0.2
_NOISE_PER_CHANGE = 0.886  # a normal deviation, from the mean change between two samples
_DETAIL_PER_NOISE = 0.64  # the median detail of pure noise
# Noise adds six times its variance to the mean square of a second difference. A thumbnail has
# more than its samples show, since demosaicing and JPEG make neighbours alike.
_ENERGY_PER_VARIANCE, _NOISE_ALLOWANCE = 6, 1.25

Levels = NDArray[np.float32]


class Thumbnail:
    def __init__(self, pixels: Pixels) -> None:
        height, width = pixels.shape[:2]
        reduction = math.sqrt(height * width / _PIXELS)
        self._blocks = [max(1, round(side / reduction / _BLOCK_PX)) for side in (width, height)]
        # A small frame has fewer pixels than there are samples, and they weigh unevenly.
        self._distinct = min(_SAMPLES, max(1, _EVENNESS * reduction))
        size = [_BLOCK_PX * side for side in self._blocks]
        sampled = cv2.resize(pixels, [_SAMPLES * s for s in size], interpolation=cv2.INTER_NEAREST)
        self.size, self.scale = (width, height), np.divide((width, height), size)  # of the frame
        self._sampled, self.colours = sampled, resize(sampled, *size)
        self.grey = cv2.cvtColor(self.colours, cv2.COLOR_BGR2GRAY)
        self.levels: Levels = self.grey.astype(np.float32)

    @cached_property
    def detail(self) -> Levels:
        """Of each block. A median, so that it is the surface's and not that of a few edges."""
        columns, rows = self._blocks
        detail = cv2.absdiff(self.levels, cv2.blur(self.levels, (3, 3)))
        blocks = detail.reshape(rows, _BLOCK_PX, columns, _BLOCK_PX).swapaxes(1, 2)
        return np.sort(blocks.reshape(rows, columns, -1))[..., _BLOCK_PX**2 // 2].astype(np.float32)

    @property
    def sharpness(self) -> float:
        fine, coarse, noise = self._energies
        return math.sqrt(max(0, fine - _NOISE_ALLOWANCE * noise) / max(coarse - noise, 1e-3))

    def fault(self, moves_sideways: bool = False) -> str:
        """Empty unless plants could be missed."""
        level, (fine, _, noise) = cv2.mean(self.levels)[0], self._energies
        is_noisy = self._distinct * cv2.mean(self._noise)[0] >= _MAX_NOISE_LEVEL * level
        if level < _DIM_LEVEL and is_noisy and noise >= _MAX_NOISE_SHARE * fine:
            return DARK
        if self.sharpness < _MIN_SHARPNESS:
            return BLURRED
        if self._is_flat:
            return HAZY
        lanes = self._blind_blocks(level).mean(axis=int(moves_sideways))
        is_covered = np.count_nonzero(lanes >= _BLIND_LANE) > _MAX_HIDDEN_LANES * len(lanes)
        return PARTLY_COVERED if is_covered else ""

    def photo_fault(self) -> str:
        """A photo that stands alone may be of a plain surface, so only blurred shapes count."""
        return BLURRED if self.sharpness < _MIN_SHARPNESS and not self._is_flat else ""

    @property
    def _is_flat(self) -> bool:
        return bool(np.ptp(self.levels) < _MIN_CONTRAST * cv2.mean(self.levels)[0])

    @cached_property
    def _noise(self) -> Levels:
        """At most this in each block of the thumbnail: sharp grain cannot be told from it."""
        step = math.ceil(_SAMPLES / self._distinct)
        here, below = (
            cv2.cvtColor(self._sampled[row :: 2 * _SAMPLES], cv2.COLOR_BGR2GRAY)
            for row in (0, step)
        )
        changes = cv2.absdiff(here, below), cv2.absdiff(here[:, step:], here[:, :-step])
        least = min(changes, key=lambda change: cv2.mean(change)[0]).astype(np.float32)
        means = cv2.resize(least, self._blocks, interpolation=cv2.INTER_AREA)
        return np.asarray(_NOISE_PER_CHANGE / self._distinct * means, np.float32)

    @cached_property
    def _energies(self) -> tuple[float, float, float]:
        """Of fine detail, coarse detail and noise. A smear has one direction: the worse counts."""
        fine, coarse = (_curvatures(self.levels, step) for step in (1, _COARSE_STEP))
        return min(fine), max(coarse), _ENERGY_PER_VARIANCE * cv2.mean(self._noise)[0] ** 2

    def _blind_blocks(self, level: float) -> NDArray[np.bool_]:
        detail, light = self.detail, resize(self.levels, *self._blocks) + 1.0
        contrast = (
            np.sqrt(np.maximum(detail**2 - (_DETAIL_PER_NOISE * self._noise) ** 2, 0)) / light
        )
        is_plain = detail < _BLIND_DETAIL * _best(detail)
        is_plain &= contrast < _BLIND_CONTRAST * _best(detail / light)
        # A large leaf is as plain as mud.
        blue, green, red = cv2.split(resize(self._sampled[::_BLOCK_PX, ::_BLOCK_PX], *self._blocks))
        is_plain &= green <= _MAX_GREEN * np.maximum(blue, red)
        return np.asarray(is_plain | (light < _BLIND_LIGHT * level))


def judge_frame(pixels: Pixels) -> Quality:
    """As `judge`, with a sharpness that noise cannot raise. Enhancement keeps that of `judge`,
    because models were trained with it."""
    quality = judge(pixels)
    most = max(0.0, Thumbnail(pixels).sharpness - _MIN_SHARPNESS + BLURRED_SHARPNESS)
    return replace(quality, sharpness=min(quality.sharpness, most))


def _best(blocks: NDArray[np.floating]) -> float:
    return float(np.sort(blocks, axis=None)[-blocks.size // 10])


def _curvatures(levels: Levels, step: int) -> list[float]:
    """The mean square of the second difference, down and across."""
    far, middle = 2 * step, slice(step, -step)
    down = levels[far:] + levels[:-far], levels[middle]
    across = levels[:, far:] + levels[:, :-far], levels[:, middle]
    return [cv2.norm(ends, 2 * mid, cv2.NORM_L2SQR) / mid.size for ends, mid in (down, across)]
