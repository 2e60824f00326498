"""Telling a plant that has been seen before from a new one."""

import numpy as np

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_core.imaging.thumbprint import THUMBPRINT_LENGTH, thumbprint

_REMEMBERED = 2048
_SIDE = 48
_MIN_CORRELATION = 0.82


class AppearanceMatcher:
    def __init__(self) -> None:
        self._prints = np.zeros((_REMEMBERED, THUMBPRINT_LENGTH), np.float32)
        self._count = 0

    def is_new(self, picture: Pixels) -> bool:
        new = thumbprint(resize(picture, _SIDE, _SIDE))
        correlations = self._prints[: self._count + 1] @ new
        slot = int(correlations.argmax())
        is_new = bool(correlations[slot] < _MIN_CORRELATION)
        if is_new:
            slot = self._count % _REMEMBERED
            self._count += 1
        # The view changes as the robot passes, so the latest is the one to compare with.
        self._prints[slot] = new
        return is_new
