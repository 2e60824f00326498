"""Detecting with a user's Ultralytics export, as Ultralytics' `predict` does by default."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detection.detector import Detector, DetectorSettings, Regions
from weed_core.detection.outlines import Outlines
from weed_core.imaging.enhance import ENHANCERS
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import ClassScores, Floats, Indices
from weed_core.inference.model import Model
from weed_core.inference.yolo_export import (
    Candidates,
    Letterbox,
    YoloExport,
    candidates_of,
    is_listed,
    misfits,
)

# The score that a box needs at these sensitivities. The middle one is Ultralytics' default.
_SENSITIVITIES, _MIN_SCORES = (0, 0.5, 1), (0.75, 0.25, 0.05)
_MAX_IOU = 0.7
# Well past what the pipeline takes of a frame, so that it sees a crowded one as such.
_MAX_BOXES = 2000


class Patch(NamedTuple):
    """A mask, and where it lies in the graph's input."""

    window: tuple[slice, slice]
    is_inside: NDArray[np.bool_]


class YoloDetector(Detector):
    def __init__(self, model: Model, export: YoloExport, settings: DetectorSettings) -> None:
        super().__init__(model, settings)
        self._min_score = float(np.interp(settings.sensitivity, _SENSITIVITIES, _MIN_SCORES))
        self._export, self._min_fraction = export, settings.min_plant_fraction
        self._label_of_class = np.array([*map(model.metadata.labels.index, export.names)])
        # Under `auto`, the model sees frames as it did in training.
        self._enhance = ENHANCERS[settings.enhance]() if settings.enhance in ENHANCERS else None
        self._letterbox = Letterbox(export, *export.shape[2:])

    def detect(self, pixels: Pixels) -> Regions:
        if self._letterbox.frame_shape != pixels.shape[:2]:
            self._letterbox = Letterbox(self._export, *pixels.shape[:2])
        letterbox = self._letterbox
        reduced = letterbox.reduce(pixels)
        batch = letterbox.fill(self._enhance(reduced) if self._enhance else reduced)
        outputs = self.model.network.run(batch)
        found = candidates_of(outputs, len(self._export.names), self._min_score)
        if not is_listed(outputs):
            found = found.take(_suppress(found))

        corners = letterbox.to_frame(found.corners).round().astype(np.int32)
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        is_kept = (boxes[:, 2] > 0) & (boxes[:, 3] > 0)
        patches = None
        if len(outputs) > 1:
            patches = _patches(found, outputs[1][0].astype(np.float32, copy=False), batch.shape[2:])
            is_kept &= np.array([patch.is_inside.any() for patch in patches], bool)
        is_small = boxes[:, 2] * boxes[:, 3] < self._min_fraction * math.prod(pixels.shape[:2])
        order = np.lexsort((boxes[:, 0], boxes[:, 1], is_small))
        order = order[is_kept[order]]
        scores = self._class_scores(found.take(order))
        return Regions(
            boxes[order[~is_small[order]]],
            None if patches is None else _outlines([patches[i] for i in order], letterbox),
            self.policy(scores),
            scores.take,
            are_classified=True,
        )

    def _class_scores(self, found: Candidates) -> ClassScores:
        """One plant may get a box for each class. They share scores, which guards the crop."""
        classes = self._label_of_class[found.scores.argmax(axis=1)]
        scores = np.zeros((len(classes), len(self.model.metadata.labels)), np.float32)
        np.maximum.at(scores.T, self._label_of_class, found.scores.T)
        if (differ := classes[:, None] != classes).any():
            are_alike = misfits(found.corners, found.corners) < 1 - _MAX_IOU
            boxes, twins = np.nonzero(differ & are_alike)
            np.maximum.at(scores, (boxes, classes[twins]), scores[twins, classes[twins]])
        return ClassScores(classes, scores, np.zeros(len(classes), np.float32))


def _suppress(found: Candidates) -> Indices:
    """Only boxes of one class compete, so each class is moved clear of the others."""
    starts, ends = found.corners[:, :2].astype(float), found.corners[:, 2:]
    shifts = found.scores.argmax(axis=1, keepdims=True) * 1e5
    boxes = np.hstack([starts + shifts, ends - starts])
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), found.scores.max(axis=1).tolist(), 0, _MAX_IOU)
    return np.array(kept, np.intp).ravel()[:_MAX_BOXES]


def _patches(found: Candidates, prototypes: Floats, input_shape: tuple[int, ...]) -> list[Patch]:
    """A mask ends at its box, so only that much of it is computed, with a cell around it."""
    step = input_shape[0] // prototypes.shape[1]
    corners = np.ceil(found.corners).clip(0, input_shape[::-1] * 2).astype(int).tolist()
    patches = []
    for (left, top, right, bottom), mix in zip(corners, found.coefficients, strict=True):
        x, y = max(left // step - 1, 0), max(top // step - 1, 0)
        cells = prototypes[:, y : max(top, bottom) // step + 2, x : max(left, right) // step + 2]
        coarse = (mix @ cells.reshape(len(mix), -1)).reshape(cells.shape[1:])
        fine = cv2.resize(coarse, None, fx=step, fy=step)[top - y * step :, left - x * step :]
        is_inside = fine[: max(bottom - top, 0), : max(right - left, 0)] > 0
        patches.append(Patch(np.s_[top:bottom, left:right], is_inside))
    return patches


def _outlines(patches: list[Patch], letterbox: Letterbox) -> Outlines:
    """Where masks overlap the smaller lies on top, so that a large plant hides no small one."""
    owners = np.zeros(letterbox.batch.shape[2:], np.uint16)
    areas = [np.count_nonzero(patch.is_inside) for patch in patches]
    for index in np.argsort(areas)[::-1].tolist():
        np.copyto(owners[patches[index].window], index + 1, where=patches[index].is_inside)
    return Outlines.of(owners[letterbox.window], len(patches))
