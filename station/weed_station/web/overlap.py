"""What a period's runs counted on ground that a newer one of them saw again.

`export.overlap` decides that, as for `weedscout map`. Imported runs give it their plants and
outlines. The radio brings only cells, so where it is involved, shares of cells are taken instead.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from sqlalchemy import Connection, Engine, select

from weed_core.common.labels import fold_label
from weed_core.common.roles import CROP, SUSPECTED
from weed_core.geometry.plane import LocalPlane
from weed_station.outlines import Outline, unpack_outline
from weed_station.schema import BACKLOG_NUMBERS, alerts, outlines, species, totals
from weed_station.web.coverage import Coverage, coverage_of
from weed_station.web.period import Period, Run, ranks_of
from weed_station.web.places import IS_MAPPED, plane_of
from weed_tools.export.field_map import Indices, Mask, Polygons
from weed_tools.export.overlap import SeenGround, Sightings

Group = tuple[Run, ...]  # runs whose bounds touch, the oldest first
Names = dict[tuple[int, int], tuple[str, str]]  # label and role, by run and kind
# An alert has the position of one plant of its patch.
_ALERT_SIGMA_M = 1.0


class Repeats(NamedTuple):
    counts: Counter[tuple[str, str, bool]]  # by label, role and whether they are tiles
    plant_ids: dict[int, Indices]  # by imported run


def repeats_in(connection: Connection, period: Period) -> Repeats:
    repeats = Repeats(Counter(), {})
    for group in _groups(connection, period):
        if len(group) > 1:
            counts, plant_ids = _repeats(connection.engine, group)
            repeats.counts.update(counts)
            repeats.plant_ids.update(plant_ids)
    return repeats


def newer_runs(connection: Connection, period: Period) -> dict[int, Group]:
    """For each mapped run, those that may lie over it."""
    groups = _groups(connection, period)
    return {run.run: group[place + 1 :] for group in groups for place, run in enumerate(group)}


def _groups(connection: Connection, period: Period) -> Iterator[Group]:
    if not (found := connection.execute(period.runs.where(*IS_MAPPED)).all()):
        return
    boxes, groups = _bounds(tuple(found), plane_of(found[0])), np.arange(len(found))
    for one, other in shapely.STRtree(boxes).query(boxes).T.tolist():
        if groups[one] != groups[other] and found[one].of_tiles == found[other].of_tiles:
            groups[groups == groups[other]] = groups[one]
    order = np.argsort(ranks_of(found))
    for group in np.unique(groups):
        yield tuple(found[place] for place in order[groups[order] == group])


def _bounds(runs: Group, plane: LocalPlane) -> Polygons:
    corners = []
    for run in runs:
        blocks = [[run.first_column, run.first_row], [run.last_column + 1, run.last_row + 1]]
        corners.append(plane.from_lon_lat(plane_of(run).to_lon_lat(run.block_m * np.array(blocks))))
    boxes: Polygons = shapely.box(*np.reshape(corners, (-1, 4)).T)
    return boxes


@lru_cache(64)
def _repeats(engine: Engine, group: Group) -> Repeats:
    numbers = [run.run for run in group]
    exact = [run.run for run in group if run.is_map_imported]
    with engine.connect() as connection:
        named, counted, raised = (
            connection.execute(select(table).where(table.c.run.in_(numbers))).mappings().all()
            for table in (species, totals, alerts)
        )
        found = connection.execute(select(outlines).where(outlines.c.run.in_(exact)))
        drawn = {row.run: unpack_outline(row.packed) for row in found}
    names: Names = {(row["run"], row["kind"]): (row["label"], row["role"]) for row in named}
    alerts_of = [row for row in raised if (row["run"], row["kind"]) in names]
    labels = {fold_label(names[row["run"], row["kind"]][0]) for row in alerts_of}
    labels.update(*(outline.watched_labels.tolist() for outline in drawn.values()))
    watched = {key for key, n in names.items() if n[1] == SUSPECTED or fold_label(n[0]) in labels}

    stands = _by_outline(group, drawn, names, watched)
    lost: Counter[tuple[int, int]] = Counter()
    for place, run in enumerate(group):
        outline = drawn.get(run.run)
        by_cells = [other for other in group[place + 1 :] if not (outline and other.run in drawn)]
        newer = [coverage_of(engine, other) for other in by_cells]
        if outline:
            shares = stands[run.run].astype(float)
            if newer:
                positions = plane_of(run).from_lon_lat(outline.position) @ np.array([1, 1j])
                shares *= coverage_of(engine, run).standing(positions, newer)
            for kind in np.unique(outline.kind).tolist():
                lost[run.run, kind] = round((1 - shares[outline.kind == kind]).sum())
        elif newer:
            own = {row["kind"]: row["count"] for row in counted if row["run"] == run.run}
            lost.update(_by_cells(coverage_of(engine, run), newer, own, names))
    if len(drawn) < len(group):
        placed = [
            (row["run"], row["kind"], row["longitude"], row["latitude"])
            for row in alerts_of
            if row["latitude"] is not None and row["number"] < BACKLOG_NUMBERS
            for _ in range(row["count"])
        ]
        again = _by_alerts(group, placed, names)
        lost = Counter({key: again[key] if key in watched else lost[key] for key in names})
    counts: Counter[tuple[str, str, bool]] = Counter()
    for key in lost.keys() & names.keys():
        counts[(*names[key], group[0].of_tiles)] += lost[key]
    return Repeats(counts, {run: drawn[run].id[~mask] for run, mask in stands.items()})


def _by_outline(
    group: Group, drawn: dict[int, Outline], names: Names, watched: set[tuple[int, int]]
) -> dict[int, Mask]:
    """Which plants of each run count."""
    if len(drawn) < 2:
        return {run: np.ones(len(outline.id), bool) for run, outline in drawn.items()}
    plane, runs = plane_of(group[0]), [run.run for run in group if run.run in drawn]
    seen, sightings = [], []
    for rank, run in enumerate(runs):
        outline = drawn[run]
        kinds, owners = np.unique(outline.kind, return_inverse=True)
        keys = [(run, kind) for kind in kinds.tolist()]
        seen.append(
            (shapely.transform(outline.seen, plane.from_lon_lat), [rank] * len(outline.seen))
        )
        sightings.append(
            (
                plane.from_lon_lat(outline.position),
                np.full(len(owners), rank),
                np.array([names[key][0] for key in keys], object)[owners],
                np.array([key in watched for key in keys], bool)[owners],
                outline.uncertainty_m,
            )
        )
    polygons, visits = map(np.concatenate, zip(*seen, strict=True))
    columns = map(np.concatenate, zip(*sightings, strict=True))
    counted = SeenGround(polygons, visits).counted(Sightings(*columns))
    ends = np.cumsum([len(drawn[run].id) for run in runs])
    return dict(zip(runs, np.split(counted, ends[:-1]), strict=True))


def _by_cells(
    coverage: Coverage, newer: list[Coverage], counted: dict[int, int], names: Names
) -> dict[tuple[int, int], int]:
    run, gone = coverage.run, 1 - coverage.standing(coverage.middles, newer)
    lost = {}
    for kind, (cells, counts) in coverage.counts.items():
        # A short copy's totals are under its own kinds, and second passes are only on the map.
        name = names.get((run.run, kind))
        total = sum(n for other, n in counted.items() if names.get((run.run, other)) == name)
        mapped = total if run.is_map_imported else min(total, counts.sum())
        lost[run.run, kind] = round(
            mapped * (gone[cells.astype(int)] @ counts) / (counts.sum() or 1)
        )
    # The radio's map has no crops, so they are taken to stand evenly.
    for kind in counted.keys() - coverage.counts.keys():
        if names.get((run.run, kind), ("", ""))[1] == CROP and coverage.seen_m2.any():
            lost[run.run, kind] = round(counted[kind] * np.average(gone, weights=coverage.seen_m2))
    return lost


def _by_alerts(
    group: Group, placed: list[tuple[int, int, float, float]], names: Names
) -> Counter[tuple[int, int]]:
    """Watched plants that a newer run found again. Each is a run, a kind and its degrees."""
    plane, rank_of = plane_of(group[0]), {run.run: rank for rank, run in enumerate(group)}
    sightings = Sightings(
        plane.from_lon_lat(np.reshape([plant[2:] for plant in placed], (-1, 2))),
        np.array([rank_of[plant[0]] for plant in placed], np.int64),
        np.array([names[plant[:2]][0] for plant in placed], object),
        np.ones(len(placed), bool),
        np.full(len(placed), _ALERT_SIGMA_M),
    )
    counted = SeenGround(_bounds(group, plane), np.arange(len(group))).counted(sightings)
    return Counter(plant[:2] for plant, counts in zip(placed, counted, strict=True) if not counts)
