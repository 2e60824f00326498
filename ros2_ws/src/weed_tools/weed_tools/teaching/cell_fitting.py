"""A linear head for cells, from a few marked plants and the unmarked ones around them.

It is a ridge regression onto the classes, which then trains itself on the plants it is sure of.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.detection.cell_classifier import (
    BACKGROUND_GROUP,
    CROP_GROUP,
    GROUPS,
    SAFE_LEAD,
    WEED_GROUP,
    cell_head,
)
from weed_core.inference.head import Floats, Head, Indices, probabilities_of

Numbers = NDArray[np.float64]

_RIDGE = 0.02
_GROUP_WEIGHTS = np.array([0.6, 0.4, 0.15])
_SELF_TRAINING_ROUNDS, _UNMARKED_WEIGHT = 2, 2.0
_FOLDS = 10
# The safe lead lies so many spreads above the crop's mean, and within these limits.
_CROP_SPREADS, _LEAD_LIMITS = 2.4, (0.1, 0.9)
# With masks there is no need to guess how the crop's leads are spread.
_HARMED_SHARE = 0.012


class MarkedCells(NamedTuple):
    """A row for each cell of each mark. A mark is one tap, box or region."""

    values: Floats
    smoothed: Floats  # as the robot would compare them
    weights: Floats  # the share of the cell that the mark fills
    marks: Indices
    classes: Indices
    folds: Indices


class UnmarkedCells(NamedTuple):
    values: Floats
    pooled: Floats  # halfway to the mean of the cell's plant


class FittedCells(NamedTuple):
    head: Head
    # Of marks that the head had not seen. None where there are too few to hold any out.
    weeds_hit: float | None
    crop_harmed: float | None


def fit_cells(
    marked: MarkedCells, unmarked: UnmarkedCells, groups: Indices, are_whole: bool = False
) -> FittedCells:
    """`groups` has each class's. Marks that `are_whole` cover all plants up to their edges."""
    weights = _fit(marked, unmarked, groups)
    lead, weeds_hit, crop_harmed = _LEAD_LIMITS[0], None, None
    is_crop, is_weed = (groups[marked.classes] == group for group in (CROP_GROUP, WEED_GROUP))
    if is_crop.any() and is_weed.any():
        leads, folds = np.zeros(len(is_crop)), marked.folds % _FOLDS
        for fold in np.unique(folds):
            others = MarkedCells(*(column[folds != fold] for column in marked))
            shares = _applied(_fit(others, unmarked, groups), marked.smoothed[folds == fold])
            leads[folds == fold] = leads_of(shares, groups)
        lead = safe_lead(leads[is_crop], marked.weights[is_crop], are_whole)
        crop_harmed = float(np.average(leads[is_crop] >= lead, weights=marked.weights[is_crop]))
        surplus = np.bincount(marked.marks, marked.weights * np.where(leads >= lead, 1, -1))
        weeds_hit = float(np.mean(surplus[np.unique(marked.marks[is_weed])] > 0))
    rows = weights.astype(np.float32)
    head = cell_head(np.ascontiguousarray(rows[:-1].T), rows[-1], lead / SAFE_LEAD)
    return FittedCells(head, weeds_hit, crop_harmed)


def leads_of(shares: NDArray[np.floating], groups: Indices) -> Numbers:
    """The weeds' share less the crop's."""
    return np.asarray(shares @ np.subtract(groups == WEED_GROUP, groups == CROP_GROUP, dtype=float))


def safe_lead(crop_leads: Numbers, weights: Floats, are_whole: bool) -> float:
    if are_whole:
        order = np.argsort(crop_leads)
        lead = np.interp(
            (1 - _HARMED_SHARE) * weights.sum(),
            weights[order].cumsum(dtype=float),
            crop_leads[order],
        )
    else:
        mean = np.average(crop_leads, weights=weights)
        lead = mean + _CROP_SPREADS * math.sqrt(
            np.average((crop_leads - mean) ** 2, weights=weights)
        )
    return float(np.clip(lead, *_LEAD_LIMITS))


def _fit(marked: MarkedCells, unmarked: UnmarkedCells, groups: Indices) -> Numbers:
    """(values + 1, classes), with the bias last."""
    own = marked.weights / np.bincount(marked.marks, marked.weights)[marked.marks]
    known = _moments(
        marked.values, np.eye(len(groups))[marked.classes], own, groups[marked.classes]
    )
    weights = _solved([known])
    if {CROP_GROUP, WEED_GROUP} <= set(groups[marked.classes].tolist()) and len(unmarked.values):
        for _ in range(_SELF_TRAINING_ROUNDS):
            shares = _applied(weights, unmarked.pooled)
            leads = leads_of(shares, groups)
            guesses = np.where(leads > 0, WEED_GROUP, CROP_GROUP)
            targets = probabilities_of(np.where(groups == guesses[:, None], 10 * shares, -np.inf))
            is_plant = shares[:, groups == BACKGROUND_GROUP].sum(axis=1) < 0.3
            guessed = _moments(
                unmarked.values, targets, np.tanh(2 * leads) ** 2 * is_plant, guesses
            )
            weights = _solved([known, _UNMARKED_WEIGHT * guessed])
    return weights


def _moments(
    values: Floats, targets: NDArray[np.floating], weights: NDArray[np.floating], groups: Indices
) -> Numbers:
    """The weighted products of the values with themselves and their targets, by balanced groups."""
    balanced = (
        weights * (_GROUP_WEIGHTS / (np.bincount(groups, weights, len(GROUPS)) + 1e-9))[groups]
    )
    rows = np.column_stack([values, np.ones(len(values)), targets]).astype(np.float32)
    return np.asarray(
        (rows[:, : values.shape[1] + 1].T * balanced.astype(np.float32)) @ rows, float
    )


def _solved(moments: Sequence[Numbers]) -> Numbers:
    total = np.sum(moments, axis=0)
    width = len(total)
    total /= total[-1, width - 1] + 1e-9
    ridge = np.diag([*[_RIDGE] * (width - 1), 1e-9])
    return np.asarray(np.linalg.solve(total[:, :width] + ridge, total[:, width:]), float)


def _applied(weights: Numbers, values: Floats) -> Floats:
    return np.asarray(values @ weights[:-1].astype(np.float32) + weights[-1], np.float32)
