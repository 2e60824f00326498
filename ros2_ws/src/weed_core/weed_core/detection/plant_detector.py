"""Detecting plants with our own network, which outlines them and, once taught, classifies them."""

import numpy as np

from weed_core.common.roles import is_background
from weed_core.detection.cell_classifier import BACKGROUND_GROUP, CellClassifier, describe_cells
from weed_core.detection.detector import Detector, DetectorSettings, Regions
from weed_core.detection.outlines import Outlines
from weed_core.detection.parts import Parts, find_vegetation
from weed_core.detection.segmenter import FrameSegmenter
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import ClassScores, Floats
from weed_core.inference.model import Model

# The logit above which a pixel is vegetation, at the lowest and the highest sensitivity.
_THRESHOLDS = 2.1, -2.9
# A plant needs this share of its pixels to be vegetation beyond doubt.
_MIN_SURE_SHARE = 0.6


def threshold_of(sensitivity: float) -> float:
    return float(np.interp(sensitivity, (0, 1), _THRESHOLDS))


class PlantDetector(Detector):
    def __init__(self, model: Model, settings: DetectorSettings) -> None:
        super().__init__(model, settings)
        self._threshold = threshold_of(settings.sensitivity)
        self._min_fraction = settings.min_plant_fraction
        is_taught = not all(map(is_background, model.metadata.labels))
        self._segmenter = FrameSegmenter(model, settings.enhance, keeps_colours=is_taught)
        self._cells = CellClassifier(model.metadata.head, self.policy.roles) if is_taught else None

    def detect(self, pixels: Pixels) -> Regions:
        prepared = self._segmenter.prepare(pixels)
        maps, shares, groups = self._segmenter.run(prepared), None, None
        vegetation = find_vegetation(maps.vegetation, self._threshold)
        if self._cells:
            shares = self._cells.shares(describe_cells(prepared, maps.features, vegetation))
            groups = self._cells.groups(shares)
        return self._regions(Parts(maps, vegetation, groups), shares, pixels.shape[1::-1])

    def _regions(self, parts: Parts, shares: Floats | None, frame_size: tuple[int, ...]) -> Regions:
        leader_of_part = parts.plants()
        leaders = np.flatnonzero(leader_of_part == np.arange(parts.count))
        plant_of_part = leaders.searchsorted(leader_of_part)
        areas = np.bincount(plant_of_part, parts.areas)
        corners = parts.corners[leaders]
        np.minimum.at(corners[:, :2], plant_of_part, parts.corners[:, :2])
        np.maximum.at(corners[:, 2:], plant_of_part, parts.corners[:, 2:])

        size, grid_size = np.array(frame_size), np.array(parts.grid.shape[::-1])
        starts, ends = corners[:, :2] * size // grid_size, -(-corners[:, 2:] * size // grid_size)
        boxes = np.hstack([starts, ends - starts])
        is_plant = boxes[:, 2] * boxes[:, 3] >= self._min_fraction * size.prod()
        is_plant &= np.bincount(plant_of_part, parts.sure_areas) >= _MIN_SURE_SHARE * areas
        order = np.lexsort((boxes[:, 0], boxes[:, 1], ~is_plant))
        if self._cells and shares is not None:
            sums = np.zeros((len(leaders), shares.shape[2]), np.float32)
            np.add.at(sums, plant_of_part, parts.means(shares) * parts.areas[:, None])
            means = (sums / areas[:, None]).astype(np.float32)
            order = order[self._cells.groups(means[order]) != BACKGROUND_GROUP]
            scores = self._cells.scores(means[order])
        else:
            scores = _no_scores(len(order), len(self.policy.roles))
        owners = np.zeros(len(leaders), np.uint16)
        owners[order] = np.arange(1, len(order) + 1)
        owner_of_part = np.append(np.uint16(0), owners[plant_of_part])
        return Regions(
            boxes[order[is_plant[order]]].astype(np.int32),
            Outlines(parts.grid, owner_of_part, np.append(0, parts.areas)),
            self.policy(scores),
            scores.take,
            are_classified=True,
        )


def _no_scores(count: int, classes: int) -> ClassScores:
    far = np.full(count, np.inf, np.float32)
    return ClassScores(np.zeros(count, np.intp), np.zeros((count, classes), np.float32), far)
