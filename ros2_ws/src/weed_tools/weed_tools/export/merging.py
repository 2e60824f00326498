"""Runs become one map. `overlap` decides what counts where they saw the same ground."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely
from pyproj import CRS

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Cover, Kind, Numbers, Photos, Plants, Survey, Tiles
from weed_tools.export.earth import from_degrees, utm_around
from weed_tools.export.field_map import FieldMap, Indices, Mask, are_watched
from weed_tools.export.overlap import Passes, SeenGround, Sightings, visit_ranks
from weed_tools.export.run_dates import RunDates
from weed_tools.export.run_selection import has_ground, select_runs
from weed_tools.export.summary import counted
from weed_tools.export.sweeps import Sweeps, sweep

# Within this, one UTM zone measures areas to 0.3%.
MAX_SPAN_KM = 100

Columns = TypeVar("Columns", Plants, Tiles, Cover, Photos, Sweeps)


def merge(surveys: Sequence[Survey]) -> FieldMap:
    runs, dates, notes = select_runs(surveys)
    degrees = np.concatenate([np.empty((0, 2)), *(_landmarks(run) for run in runs if run.on_earth)])
    crs = utm_around(degrees) if len(degrees) else None
    projected = [_project(run, crs) for run in runs]
    _refuse_wide_span(projected)

    visits = _Visits(dates)
    ground = _seen_ground(projected, visits)
    plants, plant_runs = _join([run.plants for run in projected])
    tiles, tile_runs = _join([run.tiles for run in projected])
    photos, photo_runs = _join([run.photos for run in projected])
    sightings = Sightings(
        plants.position,
        visits.at(plant_runs, plants.travel_m),
        plants.label,
        are_watched(zip(plants.label, plants.role, strict=True), runs),
        plants.uncertainty_m,
        plants.travel_m,
    )
    is_counted_plant = ground.counted(sightings)
    is_repeat = ~is_counted_plant
    is_repeat[is_repeat] = ground.stands(plants.position[is_repeat], sightings.visit[is_repeat])
    # Tiles give a ratio, which a run's own second pass does not raise.
    is_counted_tile = ground.counted(
        Sightings(
            tiles.corners.mean(axis=1),
            visits.at(tile_runs, np.full(len(tile_runs), np.inf)),
            tiles.label,
            are_watched(zip(tiles.label, tiles.role, strict=True), runs),
            np.zeros(len(tile_runs)),
        )
    )

    unplaced: Counter[Kind] = sum((run.unplaced + run.unplaced_tiles for run in runs), Counter())
    field = FieldMap(
        crs=crs,
        surveys=runs,
        dates=dates,
        plants=_where(plants, is_counted_plant),
        repeats=_where(plants, is_repeat),
        cover=_standing_cover(projected, visits, ground),
        plant_runs=plant_runs[is_counted_plant],
        tiles=_where(tiles, is_counted_tile),
        tile_runs=tile_runs[is_counted_tile],
        photos=photos,
        photo_runs=photo_runs,
        unplaced=unplaced,
        seen=shapely.get_parts(shapely.union_all(ground.polygons)),
        paths=[run.path for run in projected],
        notes=notes,
    )
    watched = is_counted_plant & sightings.is_watched
    stands = ground.stands(
        plants.position[watched], sightings.visit[watched], plants.travel_m[watched]
    )
    repeats = int((~is_counted_plant).sum() + (~is_counted_tile).sum())
    notes += _notes(field, repeats, outliving=int((~stands).sum()))
    return field


class _Visits:
    """A run is one visit, or one for each day on which a robot that stayed on was driven."""

    def __init__(self, dates: list[RunDates]) -> None:
        self._from_m = [run.visits[:, 0] for run in dates]
        counts = [len(run.visits) for run in dates]
        _, started_s, ended_s = np.concatenate([run.visits for run in dates]).T
        ranks = visit_ranks(started_s, ended_s, np.repeat([run.scanned_s for run in dates], counts))
        self._ranks = np.split(ranks, np.cumsum(counts)[:-1])

    def at(self, runs: Indices, travel_m: Numbers) -> Indices:
        """The visits' ranks."""
        found = np.zeros(len(runs), np.int64)
        for run, (from_m, ranks) in enumerate(zip(self._from_m, self._ranks, strict=True)):
            found[runs == run] = ranks[np.searchsorted(from_m, travel_m[runs == run], "right") - 1]
        return found


def _seen_ground(runs: list[Survey], visits: _Visits) -> SeenGround:
    sweeps, owners = _join([sweep(run.views) for run in runs])
    passes = Passes(owners, sweeps.opened_at_m, sweeps.closed_at_m)
    return SeenGround(sweeps.polygons, visits.at(owners, sweeps.travel_m), passes)


def _standing_cover(runs: list[Survey], visits: _Visits, ground: SeenGround) -> Cover:
    cover, owners = _join([run.cover for run in runs])
    # A piece's rows follow each other, and are judged once.
    is_first = np.diff(np.c_[cover.position, cover.travel_m], axis=0, prepend=np.nan).any(axis=1)
    travel_m = cover.travel_m[is_first]
    stands = ground.stands(
        cover.position[is_first], visits.at(owners[is_first], travel_m), travel_m
    )
    return _where(cover, stands[np.cumsum(is_first) - 1] & (cover.area_m2 > 0))


def _where(columns: Columns, is_wanted: Mask) -> Columns:
    return type(columns)._make(column[is_wanted] for column in columns)


def _landmarks(run: Survey) -> Numbers:
    parts = [run.plants.position, run.views.corners[:, :1], run.tiles.corners[:, :1], run.path]
    parts.append(run.photos.position[run.photos.are_placed])
    return np.concatenate([part.reshape(-1, 2) for part in parts])


def _refuse_wide_span(runs: list[Survey]) -> None:
    positions = np.concatenate([_landmarks(run) for run in runs])
    if len(positions) and not (
        np.isfinite(positions).all() and np.ptp(positions, axis=0).max() <= MAX_SPAN_KM * 1000
    ):
        photos, stray = _join([run.photos for run in runs])[0], ""
        if photos.are_placed.any():
            gaps_m = np.abs(photos.position - np.median(positions, axis=0)).sum(axis=1)
            stray = f" ({photos.file[np.nanargmax(gaps_m)]} lies farthest off)"
        raise WeedscoutError(
            f"the positions lie more than {MAX_SPAN_KM} km apart{stray}; map each field on its own"
        )


def _project(run: Survey, crs: CRS | None) -> Survey:
    if crs is None:
        return run
    return replace(
        run,
        plants=run.plants._replace(position=from_degrees(crs, run.plants.position)),
        views=run.views._replace(corners=from_degrees(crs, run.views.corners)),
        tiles=run.tiles._replace(corners=from_degrees(crs, run.tiles.corners)),
        cover=run.cover._replace(position=from_degrees(crs, run.cover.position)),
        path=from_degrees(crs, run.path),
        photos=run.photos._replace(position=from_degrees(crs, run.photos.position)),
    )


def _join(parts: list[Columns]) -> tuple[Columns, Indices]:
    joined = type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
    return joined, np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])


def _notes(field: FieldMap, repeats: int, outliving: int) -> list[str]:
    thing = "tile" if field.of_tiles else "plant"
    several = len(field.surveys) > 1
    notes = [
        f"{run.folder}: {note}" if several else note for run in field.surveys for note in run.notes
    ]
    if repeats:
        notes.append(
            f"left out: {counted(repeats, thing)} on ground that another pass or a newer visit saw"
        )
    if outliving:
        notes.append(
            f"kept: {counted(outliving, 'watched plant')} that another pass or a newer visit did "
            "not find"
        )
    if field.of_photos:
        notes.append(f"each photo is a sample: a {thing} counts in every photo that shows it")
        if not (field.sampled_m2 or field.of_tiles):
            notes.append("plants per m² need the photos' area: see scan --height-m, --quadrat-m2")
    elif field.unplaced:
        notes.append(
            f"no position for {counted(field.unplaced.total(), thing)}: counted, also when passed "
            "twice, but on no map and in no density"
        )
    if field.crs is None and any(map(has_ground, field.surveys)):
        notes.append("without GNSS, positions are metres in the odometry's frame")
    if len(field.positions) and not (field.seen_m2 or field.of_photos):
        notes.append("no ground was recorded as seen, so there is no density")
    if len({run.description.get("model_sha256") for run in field.surveys}) > 1:
        notes.append("the runs were made with different models")
    return notes
