"""How the picture has moved since the frame before, and whether that has smeared it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize

_THUMBNAIL_PIXELS, _SAMPLES = 9000, 4
# Unrelated pictures give a peak of up to about 0.1.
_MIN_PEAK = 0.18
# In grey levels: what sensor noise and compression leave in the thumbnail of an unchanged picture.
_MAX_STILL_CHANGE, _MIN_STILL_SHARE = 1.0, 0.6
# Change over one of the thumbnail's pixels against that over four. Sharp ground has 0.5 or more,
# and a smear of 3% of the frame about 0.3. At this scale sensor noise cannot pass for detail.
_MIN_DETAIL, _COARSE_STEP = 0.35, 4


class Motion(NamedTuple):
    shift: tuple[float, float]  # of the ground in the picture, in the frame's pixels
    is_sure: bool
    is_still: bool
    is_blurred: bool


class MotionMeter:
    """For frames of one size."""

    def __init__(self, pixels: Pixels) -> None:
        height, width = pixels.shape[:2]
        scale = math.sqrt(_THUMBNAIL_PIXELS / (height * width))
        self.shape = pixels.shape
        self._size = [max(8, 8 * round(side * scale / 8)) for side in (width, height)]
        self._scale = width / self._size[0], height / self._size[1]
        self._window = cv2.createHanningWindow(self._size, cv2.CV_32F)
        self._last = self._thumbnail(pixels)
        self._last_changed = np.full_like(self._last, -255)

    def __call__(self, pixels: Pixels) -> Motion:
        now = self._thumbnail(pixels)
        before, self._last = self._last, now
        # Against the last change, so that a slow creep adds up.
        unchanged = np.count_nonzero(cv2.absdiff(now, self._last_changed) <= _MAX_STILL_CHANGE)
        is_still = bool(unchanged >= _MIN_STILL_SHARE * now.size)
        if not is_still:
            self._last_changed = now
        # OpenCV would apply the window to its arguments in place.
        (x, y), peak = cv2.phaseCorrelate(*((p - p.mean()) * self._window for p in (before, now)))
        shift = x * self._scale[0], y * self._scale[1]
        return Motion(shift, peak >= _MIN_PEAK, is_still, _is_blurred(now))

    def _thumbnail(self, pixels: Pixels) -> Pixels:
        size = [_SAMPLES * side for side in self._size]
        samples = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY)
        return resize(grey, *self._size).astype(np.float32)


def _is_blurred(thumbnail: Pixels) -> bool:
    height, width = (side - _COARSE_STEP for side in thumbnail.shape)

    def changes(step: int) -> list[float]:
        moved = thumbnail[step : step + height, :width], thumbnail[:height, step : step + width]
        return [cv2.norm(thumbnail[:height, :width], other) for other in moved]

    # Driving smears one direction only, so the worse direction counts.
    return min(changes(1)) <= _MIN_DETAIL * max(changes(_COARSE_STEP))
