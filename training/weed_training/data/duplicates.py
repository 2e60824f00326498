"""Finding the same photo in two splits, also after resizing or saving again."""

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.frame import Pixels

_SIDE = 12
THUMBPRINT_LENGTH = _SIDE**2
_MIN_CORRELATION = 0.995
_ROWS_AT_ONCE = 128


def thumbprint(picture: Pixels) -> NDArray[np.float32]:
    """The dot product of two is the correlation of their pictures' coarse brightness."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).ravel()
    centred = np.asarray(small - small.mean(), np.float32)
    return centred / np.float32(max(float(np.linalg.norm(centred)), 1e-3))


def find_twins(these: NDArray[np.float32], those: NDArray[np.float32]) -> dict[int, int]:
    """For each of `these` thumbprints that has a twin among `those`, the twin's index."""
    twins = {}
    for start in range(0, len(these) if len(those) else 0, _ROWS_AT_ONCE):
        correlations = these[start : start + _ROWS_AT_ONCE] @ those.T
        for row in np.flatnonzero(correlations.max(axis=1) >= _MIN_CORRELATION).tolist():
            twins[start + row] = int(correlations[row].argmax())
    return twins
