"""A linear head for cells, from a few marked plants and the unmarked ones around them.

It is a ridge regression onto the classes, which then trains itself on the plants it is sure of.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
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

_RIDGES = 0.001, 0.004, 0.015, 0.05
_GROUP_WEIGHTS = np.array([0.45, 0.55, 0.15])
_SELF_TRAINING_ROUNDS, _UNMARKED_WEIGHT = 2, 2.0
_FOLDS = 10
# A cell's odds of being a weed are taken to grow e-fold with each such step of its lead. The safe
# lead is the one above which this share of the field's crop is then expected.
_LEAD_PER_ODDS, _EXPECTED_HARM = 0.2, 0.026
# It is also between so many spreads above the mean of crop plants that were held out.
_CROP_SPREADS, _MIN_SPREAD = (1.0, 4.0), 0.2
# A lower one would hit few more weeds, and harm the crop's rims and tips, which taps leave out.
MIN_LEAD, _MIN_MASKS_LEAD = 0.1, -0.1
# A plant this little short of the safe lead is unknown, rather than crop.
UNKNOWN_LEADS = 0.25
# With masks there is no need to guess how the crop's leads are spread.
HARMED_SHARE = 0.012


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
    by_area: Floats  # other cells, smoothed, and drawn as often as they show


class FittedCells(NamedTuple):
    head: Head
    # Of marks that the head had not seen. None where there are too few to hold any out.
    weeds_hit: float | None
    crop_harmed: float | None


def fit_cells(
    marked: MarkedCells, unmarked: UnmarkedCells, groups: Indices, are_whole: bool = False
) -> FittedCells:
    """`groups` has each class's. Marks that `are_whole` cover all plants up to their edges."""
    ridge = min(_RIDGES, key=lambda ridge: _error(marked, groups, ridge))
    weights = _fit(marked, unmarked, groups, ridge)
    lead, weeds_hit, crop_harmed = UNKNOWN_LEADS, None, None
    is_crop, is_weed = (groups[marked.classes] == group for group in (CROP_GROUP, WEED_GROUP))
    if is_crop.any() and is_weed.any():
        leads = leads_of(_held_out(marked, unmarked, groups, ridge), groups)
        crop_leads, crop_weights = leads[is_crop], marked.weights[is_crop]
        if are_whole:
            lead = max(_MIN_MASKS_LEAD, _exceeded_by(HARMED_SHARE, crop_leads, crop_weights))
        else:
            of_field = leads_of(_applied(weights, unmarked.by_area), groups)
            weeds_lead = np.average(leads[is_weed], weights=marked.weights[is_weed])
            lead = _safe_lead(of_field, crop_leads, crop_weights, float(weeds_lead))
        crop_harmed = float(np.average(crop_leads >= lead, weights=crop_weights))
        surplus = np.bincount(marked.marks, marked.weights * np.where(leads >= lead, 1, -1))
        weeds_hit = float(np.mean(surplus[np.unique(marked.marks[is_weed])] > 0))
    rows = weights.astype(np.float32)
    head = cell_head(np.ascontiguousarray(rows[:-1].T), rows[-1], UNKNOWN_LEADS / SAFE_LEAD)
    return FittedCells(with_safe_lead(head, groups, lead), weeds_hit, crop_harmed)


def with_safe_lead(head: Head, groups: Indices, lead: float) -> Head:
    """Shifts the shares, so that the robot's fixed limit on the crop's odds lies at this lead."""
    sides = np.subtract(groups == CROP_GROUP, groups == WEED_GROUP, dtype=float)
    shift = sides * (lead - UNKNOWN_LEADS) / 2 / np.bincount(groups)[groups]
    return replace(head, bias=(head.bias + shift).astype(np.float32))


def leads_of(shares: NDArray[np.floating], groups: Indices) -> Numbers:
    """The weeds' share less the crop's."""
    return np.asarray(shares @ np.subtract(groups == WEED_GROUP, groups == CROP_GROUP, dtype=float))


def _safe_lead(
    of_field: Numbers, crop_leads: Numbers, crop_weights: Floats, weeds_lead: float
) -> float:
    """Taps alone would mislead: users tap the clearest plants first, and the hardest later."""
    mean = np.average(crop_leads, weights=crop_weights)
    spread = math.sqrt(np.average((crop_leads - mean) ** 2, weights=crop_weights))
    # Where weeds prevail, self-training draws the crop's leads up with theirs.
    even_odds = max(0.0, (mean + weeds_lead) / 2)
    crop_chances = 1 / (1 + np.exp((of_field - even_odds) / _LEAD_PER_ODDS))
    lowest, highest = mean + np.multiply(_CROP_SPREADS, max(spread, _MIN_SPREAD))
    expected = _exceeded_by(_EXPECTED_HARM, of_field, crop_chances)
    return max(MIN_LEAD, float(np.clip(expected, lowest, highest)))


def _held_out(
    marked: MarkedCells, unmarked: UnmarkedCells | None, groups: Indices, ridge: float
) -> Floats:
    """Each cell's shares, from a head that had not seen its mark."""
    shares, folds = np.zeros((len(marked.marks), len(groups)), np.float32), marked.folds % _FOLDS
    for fold in np.unique(folds):
        others = MarkedCells(*(column[folds != fold] for column in marked))
        shares[folds == fold] = _applied(
            _fit(others, unmarked, groups, ridge), marked.smoothed[folds == fold]
        )
    return shares


def _error(marked: MarkedCells, groups: Indices, ridge: float) -> float:
    errors = _held_out(marked, None, groups, ridge) - np.eye(len(groups))[marked.classes]
    return float(np.square(errors).sum(axis=1) @ _per_mark(marked))


def _per_mark(marked: MarkedCells) -> Numbers:
    """Weights with which each mark counts once, however large it is."""
    return np.asarray(marked.weights / np.bincount(marked.marks, marked.weights)[marked.marks])


def _exceeded_by(share: float, leads: Numbers, weights: NDArray[np.floating]) -> float:
    order = np.argsort(leads)
    totals = weights[order].cumsum(dtype=float)
    return float(np.interp((1 - share) * totals[-1], totals, leads[order]))


def _fit(
    marked: MarkedCells, unmarked: UnmarkedCells | None, groups: Indices, ridge: float
) -> Numbers:
    """(values + 1, classes), with the bias last."""
    known = _moments(
        marked.values,
        np.eye(len(groups))[marked.classes],
        _per_mark(marked),
        groups[marked.classes],
    )
    weights = _solved([known], ridge)
    if unmarked and {CROP_GROUP, WEED_GROUP} <= set(groups[marked.classes].tolist()):
        for _ in range(_SELF_TRAINING_ROUNDS):
            shares = _applied(weights, unmarked.pooled)
            leads = leads_of(shares, groups)
            guesses = np.where(leads > 0, WEED_GROUP, CROP_GROUP)
            targets = probabilities_of(np.where(groups == guesses[:, None], 10 * shares, -np.inf))
            is_plant = shares[:, groups == BACKGROUND_GROUP].sum(axis=1) < 0.3
            guessed = _moments(
                unmarked.values, targets, np.tanh(2 * leads) ** 2 * is_plant, guesses
            )
            weights = _solved([known, _UNMARKED_WEIGHT * guessed], ridge)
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


def _solved(moments: Sequence[Numbers], ridge: float) -> Numbers:
    total = np.sum(moments, axis=0)
    width = len(total)
    total /= total[-1, width - 1] + 1e-9
    penalty = np.diag([*[ridge] * (width - 1), 1e-9])
    return np.asarray(np.linalg.solve(total[:, :width] + penalty, total[:, width:]), float)


def _applied(weights: Numbers, values: Floats) -> Floats:
    return np.asarray(values @ weights[:-1].astype(np.float32) + weights[-1], np.float32)
