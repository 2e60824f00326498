"""Recognising a picture again, also after resizing or saving it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels

_SIDE = 12
THUMBPRINT_LENGTH = _SIDE**2


def thumbprint(picture: Pixels) -> NDArray[np.float32]:
    """The dot product of two is the correlation of their pictures' coarse brightness."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY).astype(np.float32)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).ravel()
    centred = np.asarray(small - small.mean(), np.float32)
    return centred / np.float32(max(float(np.linalg.norm(centred)), 1e-3))
