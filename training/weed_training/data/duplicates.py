"""Finding the same photo in two splits, also after resizing or saving again."""

import numpy as np
from numpy.typing import NDArray

_MIN_CORRELATION = 0.995
_ROWS_AT_ONCE = 128


def find_twins(these: NDArray[np.float32], those: NDArray[np.float32]) -> dict[int, int]:
    """For each of `these` thumbprints that has a twin among `those`, the twin's index."""
    twins = {}
    for start in range(0, len(these) if len(those) else 0, _ROWS_AT_ONCE):
        correlations = these[start : start + _ROWS_AT_ONCE] @ those.T
        for row in np.flatnonzero(correlations.max(axis=1) >= _MIN_CORRELATION).tolist():
            twins[start + row] = int(correlations[row].argmax())
    return twins
