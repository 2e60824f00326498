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


class Match(NamedTuple):
    shift: Vector
    pairs: list[tuple[int, int]]  # indices of an earlier box and a present one
    overlap: float  # summed over the pairs


def match(earlier: Corners, present: Corners, shift: Vector, frame_size: Vector) -> Match:
    """One to one, the best overlap first."""
    slack = _SLACK * frame_size.max() + _SLACK_PER_SHIFT * float(np.hypot(*shift))
    growth = np.array([-slack, -slack, slack, slack])
    moved = np.clip(earlier + np.tile(shift, 2), 0, np.tile(frame_size, 2))
    old, new = moved + growth, present + growth
    shared = shared_area(old, new)
    shared[area(moved) <= 0] = 0
    olds, news = np.nonzero(shared > 0)
    shared, old_area, new_area = shared[olds, news], area(old)[olds], area(new)[news]
    overlaps = shared / (old_area + new_area - shared)
    is_held = shared >= _MIN_HELD * np.minimum(old_area, new_area)
    possible = np.flatnonzero(overlaps >= np.where(is_held, _MIN_OVERLAP_IF_HELD, _MIN_OVERLAP))
    order = possible[np.argsort(-overlaps[possible], kind="stable")]
    pairs, total = [], 0.0
    taken_old, taken_new = set(), set()
    for first, second, overlap in zip(
        *(a[order].tolist() for a in (olds, news, overlaps)), strict=True
    ):
        if first not in taken_old and second not in taken_new:
            taken_old.add(first)
            taken_new.add(second)
            pairs.append((first, second))
            total += overlap
    return Match(shift, pairs, total)


def shared_area(rows: Corners, columns: Corners) -> Vector:
    width, height = (
        np.minimum.outer(rows[:, axis + 2], columns[:, axis + 2])
        - np.maximum.outer(rows[:, axis], columns[:, axis])
        for axis in (0, 1)
    )
    return np.asarray(np.maximum(width, 0) * np.maximum(height, 0))


def area(boxes: Corners) -> Vector:
    return np.asarray((boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1]))


def middle(boxes: Corners) -> Vector:
    return np.asarray((boxes[..., :2] + boxes[..., 2:]) / 2)
