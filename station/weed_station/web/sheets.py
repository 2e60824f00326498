"""The map within a view: a sheet of cells for each run, as fine as a fixed budget allows.

Runs are never added up. The page lays the sheets over each other, with the newest on top.
"""

import math
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Any, NamedTuple

import numpy as np
from fastapi import Query
from sqlalchemy import ColumnElement, Connection, Table, case, func, select

from weed_core.runs.survey import Numbers
from weed_core.telemetry.records import LEAVES_M2, OTHER_KIND
from weed_station.cells import SEEN, unpack
from weed_station.schema import SQUARE_SPANS, blocks, runs, squares
from weed_station.web.layers import Kinds, MapLayer, amounts, ground_seen, listed, names_in
from weed_station.web.period import Period, Run, describe, ranks_of
from weed_station.web.places import IS_MAPPED, MAX_MAPPED_RUNS, plane_of
from weed_station.web.single_plants import MAX_PLANTS, plants_within
from weed_tools.export.report.density import DENSITY_LIMITS, SHARE_LIMITS_PERCENT

MAX_BLOCKS, MAX_SQUARES = 800, 16_000
MAX_VIEW_M = 1e6
_PLANTS_WITHIN_M = 80
_COLUMNS = ("x_m", "y_m", "cell_m", "seen", "count", "unsure", "leaves_m2")
Length = Annotated[float, Query(gt=0, le=MAX_VIEW_M)]


class SheetWindow(NamedTuple):
    """Corners on a run's plane."""

    run: Run
    low: complex
    high: complex

    def holds(self, table: Table, span: int = 1) -> list[ColumnElement[bool]]:
        west, south, east, north = self._blocks()
        return [
            table.c.run == self.run.run,
            table.c.column.between(west // span, east // span),
            table.c.row.between(south // span, north // span),
        ]

    def is_empty(self) -> bool:
        west, south, east, north = self._blocks()
        return west > east or south > north

    def _blocks(self) -> tuple[int, int, int, int]:
        run = self.run
        low, high = self.low / run.block_m, self.high / run.block_m
        return (
            max(math.floor(low.real), run.first_column),
            max(math.floor(low.imag), run.first_row),
            min(math.floor(high.real), run.last_column),
            min(math.floor(high.imag), run.last_row),
        )


@dataclass(frozen=True)
class SheetView:
    latitude: Annotated[float, Query(ge=-90, le=90)]
    longitude: Annotated[float, Query(ge=-180, le=180)]
    width_m: Length
    height_m: Length
    of_tiles: bool = False

    def on(self, run: Run) -> SheetWindow:
        middle = plane_of(run).position(self.latitude, self.longitude)
        reach = complex(self.width_m, self.height_m) / 2
        return SheetWindow(run, middle - reach, middle + reach)


def read_map(
    connection: Connection, period: Period, layer: MapLayer, view: SheetView
) -> dict[str, Any]:
    found = connection.execute(period.runs.where(*IS_MAPPED, runs.c.of_tiles == view.of_tiles))
    windows = [window for run in found if not (window := view.on(run)).is_empty()]
    windows = [windows[n] for n in np.argsort(-ranks_of([window.run for window in windows]))]
    has_older_runs, windows = len(windows) > MAX_MAPPED_RUNS, windows[:MAX_MAPPED_RUNS]
    span = _finest_span(connection, windows)
    is_close = max(view.width_m, view.height_m) <= _PLANTS_WITHIN_M and not view.of_tiles
    sheets, room = [], MAX_PLANTS
    for window in windows:
        run = window.run
        kinds = layer.kinds(names := names_in(connection, run))
        if span:
            table = _cells_of_squares(connection, window, kinds, span)
        else:
            table = cells_of_blocks(connection, window, kinds)
        _, _, cell_m, seen, count, unsure, leaves_m2 = table
        amount = amounts(seen, count, unsure + leaves_m2, cell_m, view.of_tiles)
        plants = None
        if is_close and run.is_map_imported:
            plants = plants_within(connection, *window, kinds.chosen, names, room)
            room -= len(plants or ())
        origin = {"latitude": run.latitude, "longitude": run.longitude}
        latitude, longitude = plane_of(run).degrees(1 + 1j)
        metre = [latitude - run.latitude, math.remainder(longitude - run.longitude, 360)]
        sheets.append(
            describe(run)
            | {"origin": origin, "degrees_per_m": metre, "plants": plants}
            | {"amount": listed(amount, 5)}
            | dict(zip(_COLUMNS, map(listed, table), strict=True))
        )
    shares = [percent / 100 for percent in SHARE_LIMITS_PERCENT]
    return {
        "sheets": sheets[::-1],
        "limits": shares if view.of_tiles else DENSITY_LIMITS,
        "cover_limits": shares if layer.label is None else None,
        "is_coarsened": span > 0,
        "has_older_runs": has_older_runs,
    }


def _finest_span(connection: Connection, windows: list[SheetWindow]) -> int:
    """Of the squares to show, or 0 for the blocks' own cells."""
    for span in SQUARE_SPANS[:-1]:
        room = MAX_SQUARES
        for window in windows:
            seen = select(squares.c.row).where(squares.c.span == span, squares.c.kind == SEEN)
            some = seen.where(*window.holds(squares, span)).limit(room + 1).subquery()
            room -= connection.execute(select(func.count()).select_from(some)).scalar_one()
            if room < 0:
                break
        else:
            return 0 if span == 1 and MAX_SQUARES - room <= MAX_BLOCKS else span
    return SQUARE_SPANS[-1]


def cells_of_blocks(connection: Connection, window: SheetWindow, kinds: Kinds) -> Numbers:
    """A row for each of _COLUMNS."""
    run, parts = window.run, [np.empty((len(_COLUMNS), 0))]
    for block in connection.execute(select(blocks).where(*window.holds(blocks))):
        cells, cell_m = unpack(block.cells, block.side), run.block_m / block.side
        rows, columns = where = np.nonzero(cells.seen)
        x_m = block.column * run.block_m + columns * cell_m
        y_m = block.row * run.block_m + rows * cell_m
        figures = (values[where] for values in (ground_seen(cells, run), *kinds.tally(cells)))
        parts.append(np.array([x_m, y_m, np.full(len(rows), cell_m), *figures]))
    table = np.hstack(parts)
    table[-1] *= LEAVES_M2
    return table


def _cells_of_squares(
    connection: Connection, window: SheetWindow, kinds: Kinds, span: int
) -> Numbers:
    def total(name: str, of_kinds: list[int]) -> ColumnElement[float]:
        return func.sum(case((squares.c.kind.in_(of_kinds), squares.c[name]), else_=0.0))

    query = (
        select(
            *squares.c["column", "row"],
            *(total("amount", each) for each in ([SEEN], *kinds, [OTHER_KIND])),
            total("mixed", [OTHER_KIND]) * len(kinds.chosen) - total("mixed", kinds.chosen),
        )
        .where(squares.c.span == span, *window.holds(squares, span))
        .where(squares.c.kind.in_([SEEN, OTHER_KIND, *chain(*kinds)]))
        .group_by(squares.c.column, squares.c.row)
        .limit(MAX_SQUARES)
    )
    # Rounded, since replaced blocks were added and taken away again.
    table = np.array(list(map(tuple, connection.execute(query))), float).reshape(-1, 8).round(6)
    column, row, seen, count, doubtful, leaves, other, unlisted = table[table[:, 2] > 0].T
    unsure = doubtful + other * (unlisted > 0) * (OTHER_KIND not in kinds.chosen)
    cell_m = np.full(len(row), span * window.run.block_m)
    return np.array(
        [column * cell_m, row * cell_m, cell_m, seen, count, unsure, leaves * LEAVES_M2]
    )
