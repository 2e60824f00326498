"""How the picture has moved since the frame before, and whether it shows the ground."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels
from weed_core.tracking.visibility import Thumbnail

# Unrelated pictures give a peak of up to about 0.1.
_MIN_PEAK = 0.18
# In grey levels: what sensor noise and compression leave in the thumbnail of an unchanged picture.
_MAX_STILL_CHANGE, _MIN_STILL_SHARE = 1.0, 0.6
# Under this shift of the thumbnail, a change that is smaller than its detail is noise too.
_NO_SHIFT_PX = 0.1


class Motion(NamedTuple):
    shift: tuple[float, float]  # of the ground in the picture, in the frame's pixels
    is_sure: bool
    is_still: bool
    fault: str  # why plants could be missed


class MotionMeter:
    """For frames of one size."""

    def __init__(self, pixels: Pixels) -> None:
        self.shape = pixels.shape
        self._last = Thumbnail(pixels).levels
        rows, columns = self._last.shape
        self._scale = pixels.shape[1] / columns, pixels.shape[0] / rows
        self._window = cv2.createHanningWindow((columns, rows), cv2.CV_32F)
        self._last_changed = np.full_like(self._last, -255)
        self._moves_sideways = False

    def __call__(self, pixels: Pixels) -> Motion:
        thumbnail = Thumbnail(pixels)
        before, now = self._last, thumbnail.levels
        self._last = now
        # OpenCV would apply the window to its arguments in place.
        (x, y), peak = cv2.phaseCorrelate(*((p - p.mean()) * self._window for p in (before, now)))
        is_sure, allowed = peak >= _MIN_PEAK, _MAX_STILL_CHANGE
        if is_sure and math.hypot(x, y) < _NO_SHIFT_PX:
            allowed = max(allowed, float(np.median(thumbnail.detail)))
        elif is_sure:
            self._moves_sideways = abs(x) > abs(y)
        # Against the last change, so that a slow creep adds up.
        unchanged = np.count_nonzero(cv2.absdiff(now, self._last_changed) <= allowed)
        is_still = bool(unchanged >= _MIN_STILL_SHARE * now.size)
        if not is_still:
            self._last_changed = now
        shift = x * self._scale[0], y * self._scale[1]
        return Motion(shift, is_sure, is_still, thumbnail.fault(self._moves_sideways))
