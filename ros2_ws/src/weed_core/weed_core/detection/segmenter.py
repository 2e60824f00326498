"""Running the network that outlines plants on a frame of any size and brightness."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from weed_core.config.defaults import AUTO
from weed_core.imaging.enhance import ENHANCERS, Enhancer
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_core.inference.head import Floats
from weed_core.inference.model import Model
from weed_core.inference.network import FRAME_STEP_PX, MAX_FRAME_SIDE_PX

CELL_PX = 4
# Offsets are given in these, so that the largest plants need numbers near 10.
OFFSET_UNIT_PX = 16
# A frame whose mean level is lower is brightened to it.
_MIN_LEVEL, _MAX_GAIN = 85, 10
# MSRCR finds more plants where a quarter of the frame has so many times less light, and else fewer.
_DEEP_SHADE = 2.2


class FrameMaps(NamedTuple):
    """What the network gives for each cell of 4 x 4 pixels of the reduced frame."""

    vegetation: Floats  # (rows, columns, 16): a logit for each of the cell's pixels
    layout: Floats  # (rows, columns, 3): x and y to the plant's centre, and a border's logit
    features: Floats  # (rows / 2, columns / 2, features): alike for plants of one species


class FrameSegmenter:
    def __init__(self, model: Model, enhance: str = AUTO, keeps_colours: bool = True) -> None:
        """A taught head reads the leaves' colours, so `auto` must keep them for it."""
        self.model, self._side_px = model, model.metadata.input_size
        self._enhance = ENHANCERS[enhance]() if enhance in ENHANCERS else None
        if enhance == AUTO:
            self._enhance = (
                brightened if keeps_colours else partial(_evenly_lit, ENHANCERS["msrcr"]())
            )

    def prepare(self, pixels: Pixels) -> Pixels:
        reduced = resize(pixels, *reduced_size(pixels, self._side_px))
        return self._enhance(reduced) if self._enhance else reduced

    def run(self, prepared: Pixels) -> FrameMaps:
        return FrameMaps(*(output[0] for output in self.model.network.run(prepared[None])))


def reduced_size(pixels: Pixels, side_px: int) -> tuple[int, int]:
    """A fixed number of pixels makes cost and result nearly independent of the camera."""
    height, width = pixels.shape[:2]
    scale = min(1.0, side_px / math.sqrt(height * width), MAX_FRAME_SIDE_PX / max(height, width))
    columns, rows = (max(1, round(side * scale / FRAME_STEP_PX)) for side in (width, height))
    # Where the shorter side is rounded down, a longer one that outgrows it would only cost time.
    if width > height:
        columns = min(columns, round(rows * width / height))
    else:
        rows = min(rows, round(columns * height / width))
    return columns * FRAME_STEP_PX, rows * FRAME_STEP_PX


def brightened(pixels: Pixels) -> Pixels:
    level = sum(cv2.mean(pixels[::8])) / 3
    gain = _MIN_LEVEL / max(level, _MIN_LEVEL / _MAX_GAIN)
    return cv2.convertScaleAbs(pixels, alpha=gain) if gain > 1 else pixels


def _evenly_lit(msrcr: Enhancer, pixels: Pixels) -> Pixels:
    patches = cv2.resize(
        np.ascontiguousarray(pixels[::4, ::4]), (8, 8), interpolation=cv2.INTER_AREA
    )
    levels = np.sort(patches.max(axis=2), axis=None)
    return msrcr(pixels) if levels[48] > _DEEP_SHADE * levels[15] else brightened(pixels)
