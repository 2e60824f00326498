"""Random changes that leave the species as it is: a plant seen from above has no way up."""

import cv2
import numpy as np

from weed_core.frame import Pixels

# Stored photos are larger than the network's input, so that zooming in finds real detail.
STORED_SCALE = 1.25

_ZOOM_RANGE = (0.85, 1.25)
_MAX_SHIFT = 0.06
_BRIGHTNESS_RANGE = (0.7, 1.35)
_SATURATION_RANGE = (0.75, 1.25)
_CAST_RANGE = (0.93, 1.07)


def augment(picture: Pixels, size: int, random: np.random.Generator) -> Pixels:
    return _recolour(_move(picture, size, random), random)


def _move(picture: Pixels, size: int, random: np.random.Generator) -> Pixels:
    centre = (len(picture) - 1) / 2
    # Quarter turns keep the corners, where the tips of a grass often lie.
    angle = random.uniform(0, 360) if random.random() < 0.5 else 90 * int(random.integers(4))
    zoom = random.uniform(*_ZOOM_RANGE) * size / len(picture)
    matrix = np.asarray(cv2.getRotationMatrix2D((centre, centre), angle, zoom), np.float64)
    matrix[:, 2] += (size - 1) / 2 - centre + size * random.uniform(-_MAX_SHIFT, _MAX_SHIFT, 2)
    sharpness = cv2.INTER_CUBIC if random.random() < 0.7 else cv2.INTER_LINEAR
    moved = cv2.warpAffine(
        picture, matrix, (size, size), flags=sharpness, borderMode=cv2.BORDER_REFLECT
    )
    return cv2.flip(moved, 1) if random.random() < 0.5 else moved


def _recolour(picture: Pixels, random: np.random.Generator) -> Pixels:
    saturation = random.uniform(*_SATURATION_RANGE)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    gains = random.uniform(*_BRIGHTNESS_RANGE) * random.uniform(*_CAST_RANGE, (3, 1))
    return cv2.transform(picture, gains * mixing)
