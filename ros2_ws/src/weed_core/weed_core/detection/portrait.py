"""A plant's picture as it is kept and sent."""

import cv2

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within

# Enough to train on, and for a person to tell the species.
_LONGEST_SIDE_PX = 320
_QUALITY = 88


def portrait(picture: Pixels) -> bytes:
    small = fit_within(picture, _LONGEST_SIDE_PX)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
