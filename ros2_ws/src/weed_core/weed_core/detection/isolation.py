"""A plant without its soil and its neighbours, which say where it grew but not what it is."""

import cv2
import numpy as np

from weed_core.detection.portrait import crop_plant
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize

# Model files rely on these: see docs/reference/model-file.md.
_PLAIN_SOIL_BGR = 70, 85, 105
_RIM, _FADE = 1 / 80, 1 / 80  # of the picture's side


def isolate(picture: Pixels, plant: Pixels, size: int) -> Pixels:
    """`plant` is a mask of 0 and 255. An empty one keeps the whole picture."""
    return on_plain_soil(*close_up(picture, plant, size))


def on_plain_soil(picture: Pixels, plant: Pixels) -> Pixels:
    return on_soil(picture, plant, np.full_like(picture, _PLAIN_SOIL_BGR), _RIM)


def close_up(picture: Pixels, plant: Pixels, size: int) -> tuple[Pixels, Pixels]:
    """Both, cut as the robot cuts a plant from a frame."""
    if not plant.any():
        return resize(picture, size, size), np.full((size, size), 255, np.uint8)
    box = list(cv2.boundingRect(plant))
    return resize(crop_plant(picture, box), size, size), resize(crop_plant(plant, box), size, size)


def on_soil(picture: Pixels, plant: Pixels, soil: Pixels, rim: float) -> Pixels:
    """A `rim` of the picture's side stays around the plant, since no outline is exact."""
    wider = cv2.dilate(plant, np.ones((2 * round(rim * len(plant)) + 1,) * 2, np.uint8))
    opacity = cv2.GaussianBlur(wider, (0, 0), _FADE * len(plant)).astype(np.float32) / 255
    return cv2.blendLinear(picture, soil, opacity, 1 - opacity)
