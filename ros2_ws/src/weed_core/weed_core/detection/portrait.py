"""A plant's picture as it is classified, kept and sent."""

import cv2

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within

# Enough to train on, and for a person to tell the species.
_LONGEST_SIDE_PX = 320
_QUALITY = 88
# The training photos show a little ground around each plant.
_CROP_MARGIN = 1.15


def crop_plant(pixels: Pixels, box: list[int]) -> Pixels:
    """A view of the square around `box`, moved and if need be cut to lie inside the frame."""
    x, y, width, height = box
    side = round(max(width, height) * _CROP_MARGIN)

    def span(start: int, length: int, limit: int) -> slice:
        first = max(0, min(start - (side - length) // 2, limit - side))
        return slice(first, first + side)

    return pixels[span(y, height, pixels.shape[0]), span(x, width, pixels.shape[1])]


def portrait(picture: Pixels) -> bytes:
    small = fit_within(picture, _LONGEST_SIDE_PX)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
