"""Which sightings count where ground was seen more than once.

Ground belongs to its newest visit, and within a visit to the pass that saw it first. Plants are not
matched with each other: a pose error would then double a density, and dropping the matches at a
seam would lower it, since the plants that slip the other way stay missing. Only a watched plant
outlives its visit, unless the same one is counted already.
"""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from weed_core.runs.survey import Numbers, Texts
from weed_tools.export.field_map import Indices, Mask, Polygons

_POINTS_AT_ONCE = 10_000
# Two sightings of a watched species may be one plant within so many sigmas, and these metres.
_SAME_PLANT_SIGMAS, _SAME_PLANT_M = 3, (0.3, 2.0)
# Sightings that are less travel apart were made in one pass, so they are different plants.
_ONE_PASS_M = 2.0


class Sightings(NamedTuple):
    position: Numbers  # (n, 2), in metres
    visit: Indices  # its rank
    label: Texts
    is_watched: Mask
    uncertainty_m: Numbers
    travel_m: Numbers | None = None  # without it, a visit counts as one pass


class Passes(NamedTuple):
    """For each polygon of seen ground, where it lies on its run's way."""

    run: Indices
    # A plant that is measured between these travels belongs to the pass that swept the polygon.
    opened_at_m: Numbers
    closed_at_m: Numbers


def visit_ranks(started_s: ArrayLike, ended_s: ArrayLike, scanned_s: ArrayLike) -> Indices:
    """0 for the oldest. Of visits at the same time, such as a drive and a later scan of its bag,
    the one that was scanned last is the newest.
    """
    starts, ends, scans = (np.asarray(times, float) for times in (started_s, ended_s, scanned_s))
    order = np.argsort(starts, kind="stable")
    is_apart = starts[order] > np.r_[-np.inf, np.maximum.accumulate(ends[order])][:-1]
    return np.argsort(order[np.lexsort((scans[order], np.cumsum(is_apart)))])


class SeenGround:
    def __init__(self, polygons: Polygons, visits: Indices, passes: Passes | None = None) -> None:
        """`visits` has the rank of each polygon's visit."""
        self.polygons, self._visits, self._passes = polygons, visits, passes
        self._tree = shapely.STRtree(polygons)
        shapely.prepare(polygons)
        self._run_of_visit = np.full(visits.max(initial=0) + 2, -1)
        if passes:
            self._run_of_visit[visits] = passes.run

    def counted(self, sightings: Sightings) -> Mask:
        is_counted = self.stands(sightings.position, sightings.visit, sightings.travel_m)
        watched = np.flatnonzero(sightings.is_watched)
        if not is_counted[watched].all():
            is_counted[watched] = each_once(sightings, watched, is_counted[watched])
        return is_counted

    def stands(self, positions: Numbers, visits: Indices, travel_m: Numbers | None = None) -> Mask:
        """Whether the ground at each position belongs to that visit, and to that pass of it."""
        stands = np.ones(len(positions), bool)
        for start in range(0, len(positions), _POINTS_AT_ONCE):
            points = shapely.points(positions[start : start + _POINTS_AT_ONCE])
            point, near = self._tree.query(points)
            point += start
            takes = self._takes(near, visits[point], None if travel_m is None else travel_m[point])
            point, near = point[takes], near[takes]
            stands[point[shapely.intersects_xy(self.polygons[near], positions[point])]] = False
        return stands

    def _takes(self, polygon: Indices, visits: Indices, travel_m: Numbers | None) -> Mask:
        is_newer: Mask = self._visits[polygon] > visits
        if self._passes is None or travel_m is None:
            return is_newer
        run, opened_at_m, closed_at_m = (column[polygon] for column in self._passes)
        # A robot that drives on after a night does not count again what is still in its view.
        goes_on = (run == self._run_of_visit.take(visits, mode="clip")) & (opened_at_m < travel_m)
        was_first = (self._visits[polygon] == visits) & (closed_at_m < travel_m)
        takes: Mask = (is_newer & ~goes_on) | was_first
        return takes


def each_once(
    sightings: Sightings,
    members: Indices,
    is_counted: Mask,
    limits_m: tuple[float, float] = _SAME_PLANT_M,
) -> Mask:
    """Also counts each other member, unless a counted plant nearby can be the same one.

    A counted plant stands for one sighting of each pass, so a patch keeps all of its plants.
    """
    positions, visits, labels = (column[members] for column in sightings[:3])
    sigmas_m = np.nan_to_num(sightings.uncertainty_m[members])
    travel_m = np.zeros(len(members)) if sightings.travel_m is None else sightings.travel_m[members]
    points = shapely.points(positions)
    tree, is_counted = shapely.STRtree(points), is_counted.copy()
    stands_for: dict[int, list[int]] = {}

    def is_other_pass(one: int, other: int) -> bool:
        is_apart = abs(travel_m[one] - travel_m[other]) > _ONE_PASS_M
        return bool(visits[one] != visits[other] or is_apart)

    left_out: NDArray[np.intp] = np.flatnonzero(~is_counted)
    for one in left_out[np.argsort(-visits[left_out], kind="stable")].tolist():
        near = tree.query(points[one], "dwithin", limits_m[1])
        near = near[is_counted[near] & (labels[near] == labels[one])]
        gaps_m = np.linalg.norm(positions[near] - positions[one], axis=1)
        reach_m = _SAME_PLANT_SIGMAS * np.hypot(sigmas_m[near], sigmas_m[one])
        order = np.argsort(gaps_m)
        for same in near[order][(gaps_m <= reach_m.clip(*limits_m))[order]].tolist():
            if all(is_other_pass(one, other) for other in stands_for.setdefault(same, [same])):
                stands_for[same].append(one)
                break
        else:
            is_counted[one] = True
    return is_counted
