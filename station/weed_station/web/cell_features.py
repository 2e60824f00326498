"""The map's cells as GeoJSON, at their full resolution."""

import json
from collections.abc import Generator, Iterator

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from weed_core.runs.survey import Numbers
from weed_station.cells import SEEN
from weed_station.schema import squares
from weed_station.web.layers import Kinds, MapLayer, amounts, is_enough, listed, names_in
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
    """A cell is left out if a newer run saw its middle, so that no ground counts twice."""
    found = connection.execute(period.runs.where(*IS_MAPPED)).all()
    named = {"role": layer.role, "label": layer.label}
    yield f'{{"type":"FeatureCollection","layer":{json.dumps(named)},"features":['
    comma = "\n"
    for place, run in enumerate(found):
        kinds = layer.kinds(names_in(connection, run))
        newer = [other for other in found[:place] if other.of_tiles == run.of_tiles]
        for window in _pieces(connection, run):
            table = cells_of_blocks(connection, window, kinds)
            for other in newer:
                table = table[:, ~_is_seen_by(connection, other, window, table)]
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


def _is_seen_by(
    connection: Connection, other: Run, piece: SheetWindow, table: Numbers
) -> NDArray[np.bool_]:
    x_m, y_m, cell_m = table[:3]
    # Over one piece, the two planes differ by no more than a shift.
    middle, reach = (piece.low + piece.high) / 2, (1 + 1j) * piece.run.block_m * _SPAN / 2
    there = plane_of(other).position(*plane_of(piece.run).degrees(middle))
    window = SheetWindow(other, there - reach, there + reach)
    is_seen = np.zeros(len(x_m), bool)
    if not window.is_empty():
        middles = x_m + y_m * 1j + cell_m * (0.5 + 0.5j) + there - middle
        west, south, sizes_m, seen, *_ = cells_of_blocks(connection, window, Kinds([], []))
        corners = west + south * 1j
        for size_m in np.unique(sizes_m):
            known = corners[(sizes_m == size_m) & is_enough(seen, sizes_m, other.of_tiles)]
            places = np.floor(middles.real / size_m) + np.floor(middles.imag / size_m) * 1j
            is_seen |= np.isin(places, (known / size_m).round())
    return is_seen


def _features(run: Run, table: Numbers) -> Iterator[str]:
    x_m, y_m, cell_m, seen, count, unsure = table
    corners = (x_m + y_m * 1j)[:, None] + cell_m[:, None] * _RING
    rings = np.dstack(plane_of(run).degrees(corners)[::-1]).reshape(len(corners), -1)
    names = "seen_m2", "plants", "plants_per_m2"
    if run.of_tiles and run.imported_s is None:
        names = "seen_tiles", "tiles", "share"
    elif run.of_tiles:
        names = "seen_m2", "covered_m2", "share"
    figures = seen, count, amounts(seen, count, unsure, cell_m, run.of_tiles), unsure, cell_m
    shared = json.dumps({"run": run.run, "robot": run.robot_name, "started": utc(run.start_s)})
    template = (
        f'{{"type":"Feature","geometry":{{"type":"Polygon","coordinates":[[{_RING_TEXT}]]}},'
        f'"properties":{shared[:-1].replace("%", "%%")},'
        + ",".join(f'"{name}":%s' for name in (*names, "unsure", "cell_m"))
        + "}}"
    )
    texts = (json.dumps(listed(values, 5))[1:-1].split(", ") for values in figures)
    for ring, *values in zip(rings.tolist(), *texts, strict=True):
        yield template % (*ring, *values)
