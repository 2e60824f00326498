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


def shared_area(rows: Corners, columns: Corners) -> Vector:
    starts = np.maximum(rows[:, None, :2], columns[:, :2])
    sides = np.maximum(np.minimum(rows[:, None, 2:], columns[:, 2:]) - starts, 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def area(boxes: Corners) -> Vector:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def middle(boxes: Corners) -> Vector:
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)
