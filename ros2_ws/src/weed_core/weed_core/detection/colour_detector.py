"""Finding plants by their colour, on a reduced frame."""

import math

import cv2
import numpy as np

from weed_core.config.defaults import MIN_PLANT_FRACTION
from weed_core.detection.detections import Boxes
from weed_core.detection.greenness import above, measure_greenness
from weed_core.detection.grouping import group_plants
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize

# Working at a fixed number of pixels makes cost and result nearly independent of the camera.
_REDUCED_PIXELS = 130_000
# Down to this, averaging all pixels is faster than picking some.
_MIN_AVERAGED_SCALE = 0.33
# In levels of greenness. Outlines run a little short of halfway from the soil to the frame's
# leaves, which parts vivid neighbours and still holds a grey-green plant together.
_LEAF_LEVEL = 36
_OUTLINE_SHARE, _OUTLINE_LEVELS = 0.44, (24, 48)
# A faint green outlines a plant, but only a clearer one proves it: moss and stones are
# faint throughout.
_PROOF_MARGIN = 24
# In dim light both must also stand clear of the sensor's noise, by so many times its size.
_OUTLINE_NOISES, _PROOF_NOISES = 4, 3
# Leaf rims blend with the soil and fall outside the outline.
_RIM_PX = 1
# The training photos show a little ground around each plant.
_CROP_MARGIN = 1.15


def detect_plants(
    pixels: Pixels, min_fraction: float = MIN_PLANT_FRACTION, is_drive: bool = False
) -> Boxes:
    """A box for each plant, top to bottom. Plants that touch make one box."""
    levels, unlike_straw, grey_level, noise = measure_greenness(_reduced(pixels))
    leaf_level = cv2.mean(levels, above(levels, _LEAF_LEVEL))[0]
    outline = min(max(_OUTLINE_SHARE * leaf_level, _OUTLINE_LEVELS[0]), _OUTLINE_LEVELS[1])
    outline = max(outline, _OUTLINE_NOISES * noise)
    proof = max(outline, grey_level) + max(_PROOF_MARGIN, _PROOF_NOISES * noise)
    clear = cv2.min(above(levels, proof), unlike_straw)
    if not cv2.countNonZero(clear):
        return np.empty((0, 4), np.int32)
    corners = group_plants(levels, outline, clear, is_drive)

    size, reduced_size = np.array(pixels.shape[1::-1]), np.array(levels.shape[::-1])
    starts = np.maximum(corners[:, :2] - _RIM_PX, 0) * size // reduced_size
    ends = -(-np.minimum(corners[:, 2:] + _RIM_PX, reduced_size) * size // reduced_size)
    boxes = np.hstack([starts, ends - starts])
    boxes = boxes[boxes[:, 2] * boxes[:, 3] >= min_fraction * size.prod()]
    return np.asarray(boxes[np.lexsort((boxes[:, 0], boxes[:, 1]))], np.int32)


def crop_plant(pixels: Pixels, box: list[int]) -> Pixels:
    """A view of the square around `box`, moved and if need be cut to lie inside the frame."""
    x, y, width, height = box
    side = round(max(width, height) * _CROP_MARGIN)

    def span(start: int, length: int, limit: int) -> slice:
        first = max(0, min(start - (side - length) // 2, limit - side))
        return slice(first, first + side)

    return pixels[span(y, height, pixels.shape[0]), span(x, width, pixels.shape[1])]


def _reduced(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(1.0, math.sqrt(_REDUCED_PIXELS / (height * width)))
    size = math.ceil(width * scale), math.ceil(height * scale)
    if scale < _MIN_AVERAGED_SCALE:
        # The mean of four samples quiets noise, and costs the same for any frame.
        pixels = cv2.resize(pixels, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
    return resize(pixels, *size)
