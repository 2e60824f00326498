"""Detecting plants with our own network, which outlines them and, once taught, classifies them."""

import numpy as np

from weed_core.detection.detector import Detector, DetectorSettings, Regions
from weed_core.detection.outlines import Outlines
from weed_core.detection.parts import Parts
from weed_core.detection.segmenter import FrameSegmenter
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import ClassScores
from weed_core.inference.model import Model

# The logit above which a pixel is vegetation, at the lowest and the highest sensitivity.
_THRESHOLDS = 2.2, -2.8


class PlantDetector(Detector):
    def __init__(self, model: Model, settings: DetectorSettings) -> None:
        super().__init__(model, settings)
        self.segmenter = FrameSegmenter(model, settings.enhance)
        self._threshold = float(np.interp(settings.sensitivity, (0, 1), _THRESHOLDS))
        self._min_fraction = settings.min_plant_fraction

    def detect(self, pixels: Pixels) -> Regions:
        parts = Parts(self.segmenter(pixels), self._threshold)
        leaders, plant_of_part = np.unique(parts.plants(), return_inverse=True)
        corners = parts.corners[leaders]
        np.minimum.at(corners[:, :2], plant_of_part, parts.corners[:, :2])
        np.maximum.at(corners[:, 2:], plant_of_part, parts.corners[:, 2:])

        size, grid_size = np.array(pixels.shape[1::-1]), np.array(parts.grid.shape[::-1])
        starts, ends = corners[:, :2] * size // grid_size, -(-corners[:, 2:] * size // grid_size)
        boxes = np.hstack([starts, ends - starts])
        is_small = boxes[:, 2] * boxes[:, 3] < self._min_fraction * size.prod()
        order = np.lexsort((boxes[:, 0], boxes[:, 1], is_small))
        owners = np.r_[0, np.argsort(order)[plant_of_part] + 1].astype(np.uint16)
        count = len(order)
        scores = ClassScores(
            np.zeros(count, np.intp),
            np.ones((count, 1), np.float32),
            np.full(count, np.inf, np.float32),
        )
        return Regions(
            boxes[order[: count - np.count_nonzero(is_small)]].astype(np.int32),
            Outlines(parts.grid, owners, np.r_[0, parts.areas]),
            self.policy(scores),
            scores.take,
            are_classified=True,
        )
