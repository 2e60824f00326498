"""How much ground a view covers in each cell of a grid."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from weed_core.geometry.ground import Points, as_pairs

Cell = tuple[int, int]  # column and row
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


def cell_of(position: complex, cell_m: float) -> Cell:
    return math.floor(position.real / cell_m), math.floor(position.imag / cell_m)


def covered_m2(points: Points, cell_m: float) -> Iterator[tuple[Cell, float]]:
    """By the points' convex hull."""
    pairs = as_pairs(points) / cell_m
    first = np.floor(pairs.min(axis=0))
    hull = cv2.convexHull((pairs - first).astype(np.float32))
    left, bottom = int(first[0]), int(first[1])
    for place in np.ndindex(*(hull.max(axis=(0, 1)).astype(int) + 1)):
        if (share := cv2.intersectConvexConvex(hull, _SQUARE + np.array(place, np.float32))[0]) > 0:
            yield (left + place[0], bottom + place[1]), share * cell_m**2


def newly_covered_m2(
    outline: Points, before: Points | None, cell_m: float
) -> Iterator[tuple[Cell, float]]:
    """On the way from the view `before`. A cell may come twice, with parts to be added up."""
    if before is None:
        yield from covered_m2(outline, cell_m)
    else:
        yield from covered_m2(np.concatenate([outline, before]), cell_m)
        yield from ((cell, -area_m2) for cell, area_m2 in covered_m2(before, cell_m))
