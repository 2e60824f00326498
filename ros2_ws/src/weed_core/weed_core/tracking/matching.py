"""Pairing one frame's boxes with those of the frames before. Boxes are corners here."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# (n, 4): left, top, right and bottom.
Corners = NDArray[np.float64]
Vector = NDArray[np.float64]

# A turning or tilted camera moves the picture unevenly, so boxes get slack: shares of the frame's
# longer side, and of the shift.
_SLACK, _SLACK_PER_SHIFT = 0.004, 0.15
_MIN_OVERLAP = 0.25
# A plant that grows into view, or joins or leaves a neighbour, holds most of its former box.
_MIN_HELD, _MIN_OVERLAP_IF_HELD = 0.8, 0.1
_GUESSING_BOXES = 4
# Two boxes vote for the shift between them, the more the closer their sides are on a log scale.
_VOTING_BOXES, _VOTES, _SIDE_SPREAD = 80, 400, 0.25
# Votes within this share of the frame agree. The winner needs so many, and so many times the next.
_AGREEMENT, _MIN_AGREEING, _MIN_LEAD = 0.02, 5, 1.8


class Match(NamedTuple):
    shift: Vector
    pairs: list[tuple[int, int]]  # indices of an earlier box and a present one
    overlap: float  # summed over the pairs


def match(earlier: Corners, present: Corners, shift: Vector, frame_size: Vector) -> Match:
    """One to one, the best overlap first."""
    slack = _SLACK * frame_size.max() + _SLACK_PER_SHIFT * float(np.hypot(*shift))
    growth = np.array([-slack, -slack, slack, slack])
    moved = np.clip(earlier + np.tile(shift, 2), 0, np.tile(frame_size, 2))
    in_view = area(moved) > 0
    old, new = moved + growth, present + growth
    shared = shared_area(old, new) * in_view[:, None]
    old_area, new_area = area(old)[:, None], area(new)
    overlap = shared / (old_area + new_area - shared)
    is_held = shared >= _MIN_HELD * np.minimum(old_area, new_area)
    possible = np.argwhere(overlap >= np.where(is_held, _MIN_OVERLAP_IF_HELD, _MIN_OVERLAP))
    overlaps = overlap[possible[:, 0], possible[:, 1]]
    pairs, total = [], 0.0
    taken_old, taken_new = set(), set()
    for best in np.argsort(-overlaps, kind="stable").tolist():
        first, second = possible[best].tolist()
        if first not in taken_old and second not in taken_new:
            taken_old.add(first)
            taken_new.add(second)
            pairs.append((first, second))
            total += overlaps[best]
    return Match(shift, pairs, total)


def guess_shifts(earlier: Corners, present: Corners) -> list[Vector]:
    """Each would move one of the largest earlier boxes onto the present box most like it."""
    if not len(present):
        return []
    largest = earlier[np.argsort(-area(earlier), kind="stable")[:_GUESSING_BOXES]]
    sides = [boxes[:, 2:] - boxes[:, :2] for boxes in (largest, present)]
    alike = np.abs(sides[0][:, None] - sides[1]).sum(axis=2).argmin(axis=1)
    return list(middle(present[alike]) - middle(largest))


def agreed_shift(earlier: Corners, present: Corners, frame_size: Vector) -> Vector | None:
    """The shift that puts many boxes onto ones of their own size, if one stands out from all."""
    if min(len(earlier), len(present)) < _MIN_AGREEING:
        return None
    old, new = (boxes[np.argsort(-area(boxes))[:_VOTING_BOXES]] for boxes in (earlier, present))
    sides = [np.log(boxes[:, 2:] - boxes[:, :2]) for boxes in (old, new)]
    alike = np.exp(-np.square((sides[0][:, None] - sides[1]) / _SIDE_SPREAD).sum(axis=2)).ravel()
    shifts = (middle(new) - middle(old)[:, None]).reshape(-1, 2)
    best = np.argsort(-alike)[:_VOTES]
    shifts, alike = shifts[best], alike[best]
    gaps = np.abs(shifts[:, None] - shifts).max(axis=2) / frame_size.max()
    support = (gaps < _AGREEMENT) @ alike
    winner = support.argmax()
    runner_up = support[gaps[winner] > 4 * _AGREEMENT].max(initial=0)
    if support[winner] < max(_MIN_AGREEING, _MIN_LEAD * runner_up):
        return None
    return np.asarray(np.average(shifts, axis=0, weights=alike * (gaps[winner] < _AGREEMENT)))


def shared_area(rows: Corners, columns: Corners) -> Vector:
    starts = np.maximum(rows[:, None, :2], columns[:, :2])
    sides = np.maximum(np.minimum(rows[:, None, 2:], columns[:, 2:]) - starts, 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def area(boxes: Corners) -> Vector:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def middle(boxes: Corners) -> Vector:
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)
