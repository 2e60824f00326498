"""The ground that a run's views passed over, as few convex polygons."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.runs.survey import Numbers, Views
from weed_tools.export.field_map import Indices, Polygons, signed_areas

# A view is left out if its corners are this near to where its neighbours sweep, as a share of the
# root of its area.
_TOLERANCE = 0.01
_LONGEST_SWEEP_DIAGONALS = 1.0
# A first pass measures a plant within one diagonal of seeing its ground, and the robot merges
# repeats for 2.5 diagonals. With a sweep's length added, this lies between the two.
_SECOND_PASS_DIAGONALS = 1.25


class Sweeps(NamedTuple):
    polygons: Polygons
    travel_m: Numbers  # at the end of each
    opened_at_m: Numbers  # the travel up to which a plant on this ground belongs to an earlier pass
    closed_at_m: Numbers  # and from which it belongs to a later one


def sweep(views: Views) -> Sweeps:
    if not len(views.corners):
        return Sweeps(np.empty(0, object), *np.empty((3, 0)))
    diagonal_m = _diagonal_m(views.corners)
    follows = np.r_[False, views.follows[1:]]
    kept = _needed_views(views, follows, _LONGEST_SWEEP_DIAGONALS * diagonal_m)
    before = np.where(follows[kept], np.roll(kept, 1), kept)
    both = np.concatenate([views.corners[before], views.corners[kept]], axis=1)
    hulls = shapely.convex_hull(shapely.linestrings(both))
    has_area = shapely.area(hulls) > 0
    reach_m = _SECOND_PASS_DIAGONALS * diagonal_m
    from_m, to_m = views.travel_m[before][has_area], views.travel_m[kept][has_area]
    return Sweeps(hulls[has_area], to_m, from_m - reach_m, to_m + reach_m)


def _diagonal_m(corners: Numbers) -> float:
    sample = corners[:: len(corners) // 1000 + 1]
    spans = np.linalg.norm(sample[:, :, None] - sample[:, None], axis=-1)
    return float(np.median(spans.max(axis=(1, 2))))


def _needed_views(views: Views, follows: NDArray[np.bool_], longest_m: float) -> Indices:
    """Halves each stretch until the views within it lie on the way from its first to its last."""
    corners = views.corners
    tolerance_m = _TOLERANCE * np.sqrt(np.abs(signed_areas(corners)))
    needed = ~follows | ~np.roll(follows, -1)
    needed[1:] |= np.diff(views.travel_m // max(longest_m, 1e-3)) != 0
    doubtful = np.flatnonzero(~needed)
    while len(doubtful):
        ends = np.flatnonzero(needed)
        stretch = np.searchsorted(ends, doubtful)
        first, last = ends[stretch - 1], ends[stretch]
        way, offset = corners[last] - corners[first], corners[doubtful] - corners[first]
        along = np.einsum("nij,nij->n", offset, way) / (np.einsum("nij,nij->n", way, way) + 1e-12)
        offset -= along.clip(0, 1)[:, None, None] * way
        # Between two views that differ by a turn, the hull takes in ground inside the bend.
        twist = way - way.mean(axis=1, keepdims=True)
        strays = np.maximum(_longest_m(offset), _longest_m(twist)) > tolerance_m[doubtful]
        needed[(first[strays] + last[strays]) // 2] = True
        doubtful = doubtful[np.isin(stretch, stretch[strays]) & ~needed[doubtful]]
    return np.flatnonzero(needed)


def _longest_m(shifts: Numbers) -> Numbers:
    lengths_m: Numbers = np.sqrt(np.einsum("nij,nij->ni", shifts, shifts).max(axis=1))
    return lengths_m
