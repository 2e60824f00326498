"""How the picture has moved since the frame before, and whether it shows the ground."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels
from weed_core.tracking.visibility import Thumbnail

# Unrelated pictures give a peak of up to about 0.1.
_MIN_PEAK = 0.18
# As shares of the frame.
_LEAPS = -0.55, -0.35, 0.35, 0.55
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
        (x, y), peak = _correlated(before, now, self._window)
        if peak < _MIN_PEAK:
            (x, y), peak = self._leap(before, now)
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

    def _leap(self, before: Pixels, now: Pixels) -> tuple[tuple[float, float], float]:
        """Pictures that overlap little are compared where they would, along the drive."""
        if self._moves_sideways:
            before, now = before.T, now.T
        tries = []
        for share in _LEAPS:
            rows = round(share * len(now))
            old, new = (before[:-rows], now[rows:]) if rows > 0 else (before[-rows:], now[:rows])
            (across, along), peak = _correlated(
                old, new, cv2.createHanningWindow(new.shape[::-1], cv2.CV_32F)
            )
            # A smaller picture gives higher peaks by chance.
            tries.append((peak * len(new) / len(now), across, along + rows))
        peak, across, along = max(tries)
        return ((along, across) if self._moves_sideways else (across, along)), peak


def _correlated(before: Pixels, now: Pixels, window: Pixels) -> tuple[tuple[float, float], float]:
    # OpenCV would apply the window to its arguments in place.
    (x, y), peak = cv2.phaseCorrelate(*((p - p.mean()) * window for p in (before, now)))
    return (x, y), peak
