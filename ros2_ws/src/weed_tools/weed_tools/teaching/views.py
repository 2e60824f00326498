"""The ways in which a photo is shown to the network, so that ten stand for many."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice

import cv2
import numpy as np

from weed_core.detection.isolation import close_up, on_soil
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_tools.teaching.augment import AUGMENTATIONS, STORED_SCALE

# The robot's boxes fit their plants, so its pictures vary less in size and place than photos do.
_IN_A_BOX = replace(AUGMENTATIONS["field"], zoom=(0.8, 1.1), max_shift=0.04)
_RIMS = 0.005, 0.035  # of the side: outlines may be tight or loose
_SHARPNESS = 0.35, 0.9  # a plant in a frame has fewer pixels than the network takes
_GRAIN_SIDES, _MAX_GRAIN = (6, 20, 50, 110), 0.16
_SOIL_LEVELS, _BROWNNESS_BGR = (50, 170), np.array([-0.3, -0.03, 0.3])
# For a view as in a frame: whether it is on other soil, and whether it has few pixels.
_TURNS = (True, True), None, (False, False), (True, False), (False, True)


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
                yield self._in_a_frame(*close, *turn)
            else:
                yield self._augment(whole, self._size, self._random)

    def _in_a_frame(self, close: Pixels, plant: Pixels, is_moved: bool, is_small: bool) -> Pixels:
        if is_moved:
            close = on_soil(close, plant, self._soil(), self._random.uniform(*_RIMS))
        view = _IN_A_BOX(close, self._size, self._random)
        side = round(self._size * self._random.uniform(*_SHARPNESS))
        return resize(view, side, side) if is_small else view

    def _soil(self) -> Pixels:
        """From grey to brown, and from smooth to cloddy."""
        random, light = self._random, np.ones((1, 1), np.float32)
        for side in _GRAIN_SIDES:
            grain = random.uniform(0, _MAX_GRAIN) * random.standard_normal((side, side), np.float32)
            light = cv2.resize(light, (side, side), interpolation=cv2.INTER_CUBIC) + grain
        colour = random.uniform(*_SOIL_LEVELS) * (1 + random.random() * _BROWNNESS_BGR)
        soil = cv2.merge([cv2.convertScaleAbs(light, alpha=level) for level in colour])
        return resize(soil, self._stored, self._stored)
