"""Runs become one map, on which ground belongs to the pass that saw it first.

Plants are never matched with each other: a pose error would then double a density, and dropping
the matches at a seam would lower it, since the plants that slip the other way stay missing.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Kind, Numbers, Plants, Survey, Tiles
from weed_tools.export.earth import from_degrees, utm_around
from weed_tools.export.field_map import FieldMap, Indices
from weed_tools.export.run_selection import has_ground, select_runs
from weed_tools.export.sweeps import Sweeps, sweep

# Within this, one UTM zone measures areas to 0.3%.
MAX_SPAN_KM = 100
_POINTS_AT_ONCE = 10_000

Columns = TypeVar("Columns", Plants, Tiles)


def merge(surveys: Sequence[Survey]) -> FieldMap:
    runs, notes = select_runs(surveys)
    degrees = np.concatenate([np.empty((0, 2)), *(_landmarks(run) for run in runs if run.on_earth)])
    crs = utm_around(degrees) if len(degrees) else None
    projected = [_project(run, crs) for run in runs]
    _refuse_wide_span(projected)

    ground = _Ground([sweep(run.views) for run in projected])
    plants, plant_runs = _join([run.plants for run in projected])
    tiles, tile_runs = _join([run.tiles for run in projected])
    is_new_plant = ~ground.was_seen(plants.position, plant_runs, plants.travel_m)
    # Tiles give a ratio, which a run's own second pass does not raise.
    at_start = np.full(len(tile_runs), -np.inf)
    is_new_tile = ~ground.was_seen(tiles.corners.mean(axis=1), tile_runs, at_start)

    unplaced: Counter[Kind] = sum((run.unplaced + run.unplaced_tiles for run in runs), Counter())
    field = FieldMap(
        crs=crs,
        surveys=runs,
        plants=Plants._make(column[is_new_plant] for column in plants),
        plant_runs=plant_runs[is_new_plant],
        tiles=Tiles._make(column[is_new_tile] for column in tiles),
        tile_runs=tile_runs[is_new_tile],
        unplaced=unplaced,
        seen=shapely.get_parts(shapely.union_all(ground.polygons)),
        paths=[run.path for run in projected],
        notes=notes,
    )
    notes += _notes(field, repeats=int((~is_new_plant).sum() + (~is_new_tile).sum()))
    return field


class _Ground:
    def __init__(self, sweeps: list[Sweeps]) -> None:
        self.polygons = np.concatenate([run.polygons for run in sweeps])
        self._closed_at_m = np.concatenate([run.closed_at_m for run in sweeps])
        self._runs = np.repeat(np.arange(len(sweeps)), [len(run.polygons) for run in sweeps])
        self._tree = shapely.STRtree(self.polygons)
        shapely.prepare(self.polygons)

    def was_seen(self, positions: Numbers, runs: Indices, travel_m: Numbers) -> NDArray[np.bool_]:
        """Whether an earlier run, or an earlier pass of its own, saw the ground at each."""
        was_seen = np.zeros(len(positions), bool)
        for start in range(0, len(positions), _POINTS_AT_ONCE):
            points = shapely.points(positions[start : start + _POINTS_AT_ONCE])
            point, near = self._tree.query(points)
            point += start
            is_earlier = np.where(
                self._runs[near] == runs[point],
                self._closed_at_m[near] < travel_m[point],
                self._runs[near] < runs[point],
            )
            point, near = point[is_earlier], near[is_earlier]
            was_seen[point[shapely.intersects_xy(self.polygons[near], positions[point])]] = True
        return was_seen


def _landmarks(run: Survey) -> Numbers:
    parts = [run.plants.position, run.views.corners[:, :1], run.tiles.corners[:, :1], run.path]
    return np.concatenate([part.reshape(-1, 2) for part in parts])


def _refuse_wide_span(runs: list[Survey]) -> None:
    positions = np.concatenate([_landmarks(run) for run in runs])
    if len(positions) and not (
        np.isfinite(positions).all() and np.ptp(positions, axis=0).max() <= MAX_SPAN_KM * 1000
    ):
        raise WeedscoutError(
            f"the positions lie more than {MAX_SPAN_KM} km apart; map each field on its own"
        )


def _project(run: Survey, crs: CRS | None) -> Survey:
    if crs is None:
        return run
    return replace(
        run,
        plants=run.plants._replace(position=from_degrees(crs, run.plants.position)),
        views=run.views._replace(corners=from_degrees(crs, run.views.corners)),
        tiles=run.tiles._replace(corners=from_degrees(crs, run.tiles.corners)),
        path=from_degrees(crs, run.path),
    )


def _join(parts: list[Columns]) -> tuple[Columns, Indices]:
    joined = type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
    return joined, np.repeat(np.arange(len(parts)), [len(part.label) for part in parts])


def _notes(field: FieldMap, repeats: int) -> list[str]:
    things = "tiles" if field.of_tiles else "plants"
    several = len(field.surveys) > 1
    notes = [
        f"{run.folder}: {note}" if several else note for run in field.surveys for note in run.notes
    ]
    if repeats:
        notes.append(f"{repeats} {things} were on ground seen before, and are left out")
    if field.unplaced:
        notes.append(
            f"{field.unplaced.total()} {things} have no position: they are counted, but are on no "
            "map and in no density, and any that were passed twice count twice"
        )
    if field.crs is None and any(map(has_ground, field.surveys)):
        notes.append("without GNSS, positions are metres in the odometry's frame")
    if len(field.positions) and not field.seen_m2:
        notes.append("no ground was recorded as seen, so there is no density")
    if len({run.description.get("model_sha256") for run in field.surveys}) > 1:
        notes.append("the runs were made with different models")
    return notes
