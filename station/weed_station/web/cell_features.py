"""The map's cells as GeoJSON, at their full resolution."""

import json
from collections.abc import Generator, Iterator

import numpy as np
from sqlalchemy import Connection, select

from weed_core.runs.survey import Numbers
from weed_station.cells import SEEN
from weed_station.schema import squares
from weed_station.web.coverage import coverage_of
from weed_station.web.layers import MapLayer, amounts, listed, names_in
from weed_station.web.overlap import newer_runs
from weed_station.web.period import Period, Run
from weed_station.web.places import IS_MAPPED, plane_of
from weed_station.web.sheets import SheetWindow, cells_of_blocks
from weed_station.web.tables import utc
from weed_tools.export.records import DEGREE_DECIMALS

# Blocks along the edge of the piece of a run that is in memory at a time.
_SPAN = 16
_RING = np.array([0, 1, 1 + 1j, 1j, 0])
_RING_TEXT = ",".join([f"[%.{DEGREE_DECIMALS}f,%.{DEGREE_DECIMALS}f]"] * len(_RING))


def cells_geojson(
    connection: Connection, period: Period, layer: MapLayer
) -> Generator[str, None, None]:
    """A cell is left out if newer runs saw most of it again, so that no ground counts twice."""
    found = connection.execute(period.runs.where(*IS_MAPPED)).all()
    newer_than = newer_runs(connection, period)
    named = {"role": layer.role, "label": layer.label}
    yield f'{{"type":"FeatureCollection","layer":{json.dumps(named)},"features":['
    comma = "\n"
    for run in found:
        kinds = layer.kinds(names_in(connection, run))
        newer = [coverage_of(connection.engine, other) for other in newer_than.get(run.run, ())]
        for window in _pieces(connection, run):
            table = cells_of_blocks(connection, window, kinds)
            if newer:
                middles = table[0] + table[1] * 1j + table[2] * (0.5 + 0.5j)
                table = table[
                    :, coverage_of(connection.engine, run).standing(middles, newer) >= 0.5
                ]
            if table.size:
                yield comma + ",\n".join(_features(run, table))
                comma = ",\n"
    yield "\n]}\n"


def _pieces(connection: Connection, run: Run) -> Iterator[SheetWindow]:
    query = select(*squares.c["column", "row"]).where(
        squares.c.run == run.run, squares.c.span == _SPAN, squares.c.kind == SEEN
    )
    for column, row in connection.execute(query).all():
        first = complex(column, row) * _SPAN
        yield SheetWindow(run, *((first + (1 + 1j) * n) * run.block_m for n in (0.5, _SPAN - 0.5)))


def _features(run: Run, table: Numbers) -> Iterator[str]:
    x_m, y_m, cell_m, seen, count, unsure, leaves_m2 = table
    corners = (x_m + y_m * 1j)[:, None] + cell_m[:, None] * _RING
    rings = np.dstack(plane_of(run).degrees(corners)[::-1]).reshape(len(corners), -1)
    names = "seen_m2", "plants", "plants_per_m2"
    if run.of_tiles and not run.is_map_imported:
        names = "seen_tiles", "tiles", "share"
    elif run.of_tiles:
        names = "seen_m2", "covered_m2", "share"
    amount = amounts(seen, count, unsure + leaves_m2, cell_m, run.of_tiles)
    figures = seen, count, amount, unsure, leaves_m2, cell_m
    shared = json.dumps({"run": run.run, "robot": run.robot_name, "started": utc(run.start_s)})
    template = (
        f'{{"type":"Feature","geometry":{{"type":"Polygon","coordinates":[[{_RING_TEXT}]]}},'
        f'"properties":{shared[:-1].replace("%", "%%")},'
        + ",".join(f'"{name}":%s' for name in (*names, "unsure", "leaves_m2", "cell_m"))
        + "}}"
    )
    texts = (json.dumps(listed(values, 5))[1:-1].split(", ") for values in figures)
    for ring, *values in zip(rings.tolist(), *texts, strict=True):
        yield template % (*ring, *values)
