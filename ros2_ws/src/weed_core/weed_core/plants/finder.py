"""Finding plants by their colour, on a reduced frame."""

import math

import cv2
import numpy as np

from weed_core.defaults import MIN_PLANT_FRACTION
from weed_core.frame import Pixels
from weed_core.plants.detections import Boxes

# Working at a fixed number of pixels makes cost and result nearly independent of the camera.
_REDUCED_PIXELS = 130_000
# Weights for B, G and R. They sum to less than nothing, so green must exceed the others by a
# share of the brightness, which holds in shade as in sun.
_GREENNESS = np.array([[-0.4, 1.0, -0.66]], np.float32)
# In grey levels. A faint green outlines a plant, but only a clear one proves it: moss and damp
# stones are faint throughout.
_FAINT_GREEN, _CLEAR_GREEN = 5, 14
_LEAF_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))
# The training photos show a little ground around each plant.
_CROP_MARGIN = 1.15


def find_plants(pixels: Pixels, min_fraction: float = MIN_PLANT_FRACTION) -> Boxes:
    """A box for each patch of green, top to bottom. Plants that touch make one patch."""
    greenness = _reduced_greenness(pixels)
    _, mask = cv2.threshold(greenness, _FAINT_GREEN, 255, cv2.THRESH_BINARY)
    cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _LEAF_GAP, mask)
    # Not only the outermost outlines: a plant may stand in a gap among another's leaves.
    outlines, tree = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    patches = [cv2.boundingRect(line) for i, line in enumerate(outlines) if tree[0, i, 3] < 0]
    plants = [
        (x, y, width, height)
        for x, y, width, height in patches
        if width * height >= min_fraction * mask.size
        and greenness[y : y + height, x : x + width].max() >= _CLEAR_GREEN
    ]
    boxes = np.array(sorted(plants, key=lambda box: (box[1], box[0])), np.int64).reshape(-1, 4)

    size, reduced_size = np.array(pixels.shape[1::-1]), np.array(mask.shape[::-1])
    starts = boxes[:, :2] * size // reduced_size
    ends = -(-(boxes[:, :2] + boxes[:, 2:]) * size // reduced_size)
    return np.hstack([starts, ends - starts]).astype(np.int32)


def crop_plant(pixels: Pixels, box: list[int]) -> Pixels:
    """A view of the square around `box`, moved and if need be cut to lie inside the frame."""
    x, y, width, height = box
    side = round(max(width, height) * _CROP_MARGIN)

    def span(start: int, length: int, limit: int) -> slice:
        first = max(0, min(start - (side - length) // 2, limit - side))
        return slice(first, first + side)

    return pixels[span(y, height, pixels.shape[0]), span(x, width, pixels.shape[1])]


def _reduced_greenness(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    scale = min(1.0, math.sqrt(_REDUCED_PIXELS / (height * width)))
    # Sampling without averaging reads few pixels; the blur removes its noise.
    reduced = cv2.resize(pixels, (math.ceil(width * scale), math.ceil(height * scale)))
    return cv2.GaussianBlur(cv2.transform(reduced, _GREENNESS), (3, 3), 0)
