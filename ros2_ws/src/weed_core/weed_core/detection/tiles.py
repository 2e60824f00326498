"""Cutting a frame into tiles, for weeds that stand among other vegetation."""

from itertools import pairwise

import numpy as np

from weed_core.detection.classifier import Classifier
from weed_core.detection.detections import Boxes
from weed_core.detection.detector import Detector, DetectorSettings, Regions
from weed_core.detection.outlines import Outlines
from weed_core.imaging.frame import Pixels
from weed_core.inference.model import Model

_GRID_STEP_PX = 8


class TileDetector(Detector):
    gives_tiles = True

    def __init__(self, model: Model, settings: DetectorSettings) -> None:
        super().__init__(model, settings)
        self._classifier, self._rows = Classifier(model), settings.tile_rows

    def detect(self, pixels: Pixels) -> Regions:
        boxes = lay_tiles(pixels, self._rows, self.model.metadata.input_size)
        xs, ys = (np.unique(starts) for starts in boxes[:, :2].T)
        columns, rows = (
            np.searchsorted(starts, np.arange(0, length, _GRID_STEP_PX), "right") - 1
            for starts, length in zip((xs, ys), pixels.shape[1::-1], strict=True)
        )
        owners = (1 + rows[:, None] * len(xs) + columns).astype(np.uint16)
        return Regions(
            boxes,
            Outlines.of(owners, len(boxes)),
            [self.policy.undecided] * len(boxes),
            lambda tiles: self._classifier.scores(
                self.cut(pixels, boxes[i].tolist()) for i in tiles
            ),
            are_classified=False,
        )

    def cut(self, pixels: Pixels, box: list[int]) -> Pixels:
        x, y, width, height = box
        return pixels[y : y + height, x : x + width]


def lay_tiles(pixels: Pixels, rows: int, min_side: int) -> Boxes:
    """Nearly square tiles that cover the frame once, `rows` of them along its shorter side.

    There are fewer where they would be smaller than `min_side`, which would blur them.
    """
    height, width = pixels.shape[:2]
    shorter = min(height, width)
    side = max(min_side, shorter / max(1, min(rows, shorter // min_side)))
    xs, ys = (
        np.linspace(0, length, 1 + max(1, round(length / side))).round().astype(int)
        for length in (width, height)
    )
    tiles = [
        (x, y, right - x, bottom - y) for y, bottom in pairwise(ys) for x, right in pairwise(xs)
    ]
    return np.array(tiles, np.int32)
