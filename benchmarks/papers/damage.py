"""The first paper's three defects, put on clean photos, and how much of a photo survives."""

from collections.abc import Callable

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels


def _shadow(picture: Pixels) -> Pixels:
    """Two thirds of the picture get 30% of the light, with a soft edge."""
    light = np.interp(np.linspace(0, 1, picture.shape[1]), [0.6, 0.7], [0.3, 1])
    return np.asarray(picture * light[:, None], np.uint8)


DAMAGES: dict[str, Callable[[Pixels], Pixels]] = {
    "clean": lambda picture: picture,
    "shadowed": _shadow,
    "overexposed": lambda picture: cv2.convertScaleAbs(picture, alpha=1.8),
    "blurred": lambda picture: cv2.GaussianBlur(picture, (0, 0), len(picture) / 100),
}
