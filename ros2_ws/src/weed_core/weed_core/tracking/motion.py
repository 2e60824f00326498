"""How the picture has moved since the frame before, and whether it shows the ground."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels
from weed_core.tracking.matching import Vector
from weed_core.tracking.visibility import Thumbnail

# Unrelated pictures give a peak of up to about 0.1.
_MIN_PEAK = 0.18
# Unrelated frames of one field have patterns up to about 0.26 alike, but seldom 0.19 and also in
# the direction of the drive. That is within so many degrees of the last shift.
_MIN_LIKENESS, _MIN_LIKENESS_AHEAD, _AHEAD_DEG = 0.29, 0.19, 12
# In the thumbnail's pixels: a pattern is the detail between these scales.
_PATTERN_SIGMAS = 0.6, 2.5
_FULL_CONTRAST = 2  # in levels. Capped, so that one large plant does not match any other.
# In grey levels: what sensor noise and compression leave in the thumbnail of an unchanged picture.
_MAX_STILL_CHANGE, _MIN_STILL_SHARE = 1.0, 0.6
# Under this shift of the thumbnail, a change that is smaller than its detail is noise too.
_NO_SHIFT_PX = 0.1


class Motion(NamedTuple):
    shift: Vector  # of the ground in the picture, in the frame's pixels
    is_sure: bool
    is_still: bool
    fault: str  # why plants could be missed


class MotionMeter:
    """For frames of one size."""

    def __init__(self, first: Thumbnail) -> None:
        self.size = first.size
        self._before = self._last = first
        self._window = cv2.createHanningWindow(first.levels.shape[::-1], cv2.CV_32F)
        self._last_changed = np.full_like(first.levels, -255)
        self._heading = np.zeros(2)  # a unit vector, once the picture has moved

    @property
    def _moves_sideways(self) -> bool:
        return bool(abs(self._heading[0]) > abs(self._heading[1]))

    def __call__(self, thumbnail: Thumbnail) -> Motion:
        # OpenCV would apply the window to its arguments in place.
        windowed = ((t.levels - t.levels.mean()) * self._window for t in (self._last, thumbnail))
        found, peak = cv2.phaseCorrelate(*windowed)
        shift, is_sure = found * thumbnail.scale, peak >= _MIN_PEAK
        if not is_sure:
            shift, likeness = _match_patterns(self._last, thumbnail, self._moves_sideways)
            is_ahead = shift @ self._heading > math.cos(math.radians(_AHEAD_DEG)) * np.hypot(*shift)
            is_sure = likeness >= (_MIN_LIKENESS_AHEAD if is_ahead else _MIN_LIKENESS)
        is_still = self.advance(thumbnail, shift if is_sure else None)
        return Motion(shift, is_sure, is_still, thumbnail.fault(self._moves_sideways))

    def advance(self, thumbnail: Thumbnail, shift: Vector | None) -> bool:
        """On to a frame whose shift is known, or known to be lost. Says whether it is still."""
        self._before, self._last = self._last, thumbnail
        now, allowed = thumbnail.levels, _MAX_STILL_CHANGE
        if shift is not None:
            x, y = (shift / thumbnail.scale).tolist()
            if math.hypot(x, y) < _NO_SHIFT_PX:
                allowed = max(allowed, float(np.median(thumbnail.detail)))
            else:
                self._heading = shift / np.hypot(*shift)
        # Against the last change, so that a slow creep adds up.
        unchanged = np.count_nonzero(cv2.absdiff(now, self._last_changed) <= allowed)
        is_still = bool(unchanged >= _MIN_STILL_SHARE * now.size)
        if not is_still:
            self._last_changed = now
        return is_still

    def shift_by_pattern(self) -> Vector:
        """A second opinion on the newest frame, which a few sharp edges cannot sway."""
        return _match_patterns(self._before, self._last, self._moves_sideways)[0]


def _match_patterns(before: Thumbnail, now: Thumbnail, is_sideways: bool) -> tuple[Vector, float]:
    """Looks for either end of the earlier picture in the later one. Gives shift and likeness.

    This outlasts a jolt, which blurs and turns the fine grain, and a leap of two thirds of a frame.
    """
    old, new = (_pattern(t).swapaxes(0, int(is_sideways)) for t in (before, now))
    length, margin, tries = len(old) // 3, old.shape[1] // 8, []
    for start in (0, len(old) - length):
        end = old[start : start + length, margin:-margin]
        _, likeness, _, (across, along) = cv2.minMaxLoc(
            cv2.matchTemplate(new, end, cv2.TM_CCORR_NORMED)
        )
        tries.append((likeness, across - margin, along - start))
    likeness, across, along = max(tries)
    return now.scale * ((along, across) if is_sideways else (across, along)), likeness


def _pattern(thumbnail: Thumbnail) -> Pixels:
    """Of the vegetation, by its excess of green, and of the soil, by its grey."""
    blue, green, red = cv2.split(thumbnail.colours.astype(np.float32))
    layers = np.dstack(
        [255 * (2 * green - red - blue) / (blue + green + red + 30), thumbnail.levels]
    )
    fine, coarse = (cv2.GaussianBlur(layers, (0, 0), sigma) for sigma in _PATTERN_SIGMAS)
    return np.asarray(np.clip((fine - coarse) / _FULL_CONTRAST, -1, 1))
