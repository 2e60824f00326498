"""The ways in which a photo is shown to the network, so that ten stand for many."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import Literal, NamedTuple

import cv2
import numpy as np

from weed_core.detection.isolation import close_up, on_plain_soil, on_soil
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_tools.teaching.augment import AUGMENTATIONS, STORED_SCALE

# The robot's boxes fit their plants, so its pictures vary less in size and place than photos do.
_IN_A_BOX = replace(AUGMENTATIONS["field"], zoom=(0.8, 1.1), max_shift=0.04)
_RIMS = 0.005, 0.035  # of the side: outlines may be tight or loose
_SHARPNESS = 0.25, 0.9  # a plant in a frame has fewer pixels than the network takes
_GRAIN_SIDES, _MAX_GRAIN = (6, 20, 50, 110), 0.16
_SOIL_LEVELS, _BROWNNESS_BGR = (50, 170), np.array([-0.3, -0.03, 0.3])
_PART_RADII = 0.25, 0.45  # of the side


class _Turn(NamedTuple):
    """A view as in a frame."""

    soil: Literal["own", "other", "plain"]  # plain is that of the classifier's second look
    is_small: bool = False
    is_part: bool = False  # the frame's edge or a poor outline leaves only some leaves


# None is the whole photo.
_TURNS = (
    _Turn("other", is_small=True),
    _Turn("plain"),
    None,
    _Turn("other", is_part=True),
    _Turn("own", is_small=True),
    _Turn("plain", is_small=True),
    _Turn("own", is_part=True),
    _Turn("other"),
    _Turn("own"),
)


class Viewer:
    def __init__(self, size: int, augmentation: str) -> None:
        self._size, self._stored = size, round(size * STORED_SCALE)
        self._augment, self._random = AUGMENTATIONS[augmentation], np.random.default_rng(0)
        # They go on from photo to photo, so that each class gets all with few views too.
        self._turns = cycle(_TURNS)

    def __call__(self, picture: Pixels, plant: Pixels | None, count: int) -> Iterator[Pixels]:
        """With the `plant`'s mask, most show it as the robot might find it in another field."""
        whole = resize(picture, self._stored, self._stored)
        close = None if plant is None else close_up(picture, plant, self._stored)
        for turn in islice(self._turns, count):
            if close and turn:
                yield self._in_a_frame(*close, turn)
            else:
                yield self._augment(whole, self._size, self._random)

    def _in_a_frame(self, close: Pixels, plant: Pixels, turn: _Turn) -> Pixels:
        if turn.is_part:
            close, plant = close_up(close, self._part_of(plant), self._stored)
        if turn.soil == "other":
            close = on_other_soil(close, plant, self._random)
        elif turn.soil == "plain":
            close = on_plain_soil(close, plant)
        view = _IN_A_BOX(close, self._size, self._random)
        side = round(self._size * self._random.uniform(*_SHARPNESS))
        return resize(view, side, side) if turn.is_small else view

    def _part_of(self, plant: Pixels) -> Pixels:
        """The mask within a circle about a random point of it."""
        row, column = self._random.choice(np.argwhere(plant == plant.max())).tolist()
        radius = round(self._stored * self._random.uniform(*_PART_RADII))
        circle = cv2.circle(np.zeros_like(plant), (column, row), radius, [255], cv2.FILLED)
        return cv2.bitwise_and(plant, circle)


def on_other_soil(picture: Pixels, plant: Pixels, random: np.random.Generator) -> Pixels:
    """A square picture's plant, on soil from grey to brown, and from smooth to cloddy."""
    light = np.ones((1, 1), np.float32)
    for side in _GRAIN_SIDES:
        grain = random.uniform(0, _MAX_GRAIN) * random.standard_normal((side, side), np.float32)
        light = cv2.resize(light, (side, side), interpolation=cv2.INTER_CUBIC) + grain
    colour = random.uniform(*_SOIL_LEVELS) * (1 + random.random() * _BROWNNESS_BGR)
    soil = cv2.merge([cv2.convertScaleAbs(light, alpha=level) for level in colour])
    return on_soil(picture, plant, resize(soil, len(picture), len(picture)), random.uniform(*_RIMS))
