"""Classifying every cell of a frame with a taught head, so that a weed in the crop's leaves shows.

The head gives each class a share near 0 or 1. Shares add up by role, so crop against weed is one
decision however many species there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.roles import CROP, WEED
from weed_core.detection.parts import Vegetation
from weed_core.imaging.frame import Pixels
from weed_core.inference.decision_policy import MAX_CROP_PROBABILITY
from weed_core.inference.head import ClassScores, Floats, Head, probabilities_of

# Groups of classes. A cell that is not surely a weed stays with the crop.
CROP_GROUP, WEED_GROUP, BACKGROUND_GROUP = GROUPS = range(3)
# The weeds' lead over the crop, in temperatures, from which a plant is reported as a weed.
SAFE_LEAD = float(np.log(1 / MAX_CROP_PROBABILITY - 1))
COLOURS = 3
_LAB_SCALES = np.array([1 / 75, 1 / 15, 1 / 19], np.float32)
SMOOTHING_CELLS = 0.75
_SPECIES_TEMPERATURE = 0.1


class CellDescriptions(NamedTuple):
    """For each cell of the features, which is 8 pixels wide."""

    values: Floats  # (rows, columns, features and colours)
    vegetation: Floats  # (rows, columns): the share of the cell that it fills

    def smoothed(self, maps: Floats) -> Floats:
        """Over the vegetation alone, since a cell of soil says nothing of its neighbours."""
        weights = self.vegetation[..., None] + np.float32(1e-3)
        sums = cv2.GaussianBlur(np.dstack([maps * weights, weights]), (5, 5), SMOOTHING_CELLS)
        return np.asarray(sums[..., :-1] / sums[..., -1:], np.float32)


def describe_cells(prepared: Pixels, features: Floats, vegetation: Vegetation) -> CellDescriptions:
    """The features, which have learnt to distrust colour, and the leaves' mean colour."""
    layers = cv2.copyTo(cv2.cvtColor(prepared, cv2.COLOR_BGR2BGRA), vegetation.pixels)
    for _ in range(2):
        layers = cv2.resize(layers, None, fx=0.5, fy=0.5)
    sums = cv2.resize(layers.astype(np.float32), None, fx=0.5, fy=0.5)
    colours = (sums[..., :3] + np.float32(0.1)) * (255 / (sums[..., 3:] + np.float32(0.25)))
    lab = cv2.cvtColor(cv2.convertScaleAbs(colours), cv2.COLOR_BGR2Lab) - np.float32(128)
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", features, features))[..., None] + np.float32(1e-6)
    values = np.empty((*lab.shape[:2], features.shape[2] + COLOURS), np.float32)
    np.multiply(features, 1 / lengths, out=values[..., :-COLOURS])
    np.multiply(lab, _LAB_SCALES, out=values[..., -COLOURS:])
    return CellDescriptions(values, np.asarray(sums[..., 3] / 255, np.float32))


def groups_of(roles: Sequence[str]) -> NDArray[np.intp]:
    return np.array([{CROP: CROP_GROUP, WEED: WEED_GROUP}.get(r, BACKGROUND_GROUP) for r in roles])


class CellClassifier:
    def __init__(self, head: Head, roles: Sequence[str]) -> None:
        self._head, self._group_of_class = head, groups_of(roles)
        self._members = np.equal.outer(self._group_of_class, GROUPS).astype(np.float32)
        self._absent = np.where(self._members.any(axis=0), 0, -1e4).astype(np.float32)

    def shares(self, cells: CellDescriptions) -> Floats:
        """(rows, columns, classes), for cells of 4 pixels."""
        rows, columns, width = cells.values.shape
        coarse = cells.values.reshape(-1, width) @ self._head.weights.T + self._head.bias
        fine = cv2.resize(cells.smoothed(coarse.reshape(rows, columns, -1)), None, fx=2, fy=2)
        return np.asarray(fine, np.float32).reshape(2 * rows, 2 * columns, -1)

    def groups(self, shares: Floats) -> NDArray[np.uint8]:
        crop, weed, background = (
            self._members.T @ shares.reshape(-1, shares.shape[-1]).T + self._absent[:, None]
        )
        groups = (weed - crop >= SAFE_LEAD * self._head.temperature).view(np.uint8)
        groups[background > np.maximum(crop, weed)] = BACKGROUND_GROUP
        return np.asarray(groups.reshape(shares.shape[:-1]), np.uint8)

    def scores(self, shares: Floats) -> ClassScores:
        """From each region's mean shares."""
        logits = (shares @ self._members + self._absent) / self._head.temperature
        of_groups = probabilities_of(logits.astype(np.float32))
        odds = np.exp(shares.clip(-1, 2) / _SPECIES_TEMPERATURE)
        within = odds / (odds @ self._members)[:, self._group_of_class]
        probabilities = np.asarray(of_groups[:, self._group_of_class] * within, np.float32)
        in_best_group = self._group_of_class == of_groups.argmax(axis=1, keepdims=True)
        classes = (probabilities * in_best_group).argmax(axis=1)
        return ClassScores(classes, probabilities, np.zeros(len(shares), np.float32))


def cell_head(weights: Floats, bias: Floats, temperature: float) -> Head:
    """Every plant of the field is familiar to it: what is not the crop is a weed."""
    zeros = np.zeros(len(bias), np.float32)
    nowhere = np.zeros((1, weights.shape[1]), np.float32)
    return Head(weights, bias, temperature, nowhere, zeros[:, None], np.arange(len(bias)), zeros)
