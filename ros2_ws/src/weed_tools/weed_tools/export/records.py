"""The table of plants, or of tiles, that the CSV, GeoJSON and GeoPackage files share."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common.labels import as_unicode
from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap, signed_areas
from weed_tools.export.ground_cover import cover_around_plants

DEGREE_DECIMALS = 8  # a millimetre
DECIMALS = 3
_ROWS_AT_ONCE = 50_000

Table = dict[str, NDArray[Any]]


class Records(NamedTuple):
    """The placed ones, and then a row for each that has no position, with NaN for its numbers."""

    table: Table
    positions: Numbers


def records(field: FieldMap, cell_m: float) -> Records:
    runs = np.array([run_name(run.folder) for run in field.surveys], object)
    table: Table
    if field.of_tiles:
        tiles = field.tiles
        table = {"run": runs[field.tile_runs], "label": tiles.label, "role": tiles.role}
        table["area_m2"] = np.abs(signed_areas(tiles.corners))
    else:
        plants = field.plants
        table = {"run": runs[field.plant_runs], "label": plants.label, "role": plants.role}
        table |= {"id": plants.id.astype(float), "stamp": plants.stamp, "score": plants.score}
        table |= {"size_m": plants.size_m, "uncertainty_m": plants.uncertainty_m}
        if field.has_cover:
            table["cover"] = cover_around_plants(field, cell_m)

    unplaced = [
        ({"run": name, "label": label, "role": role}, number)
        for name, run in zip(runs, field.surveys, strict=True)
        for (label, role), number in sorted((run.unplaced + run.unplaced_tiles).items())
    ]
    counts = np.array([number for _, number in unplaced], int)
    for name, column in table.items():
        values = np.array([known.get(name, np.nan) for known, _ in unplaced], column.dtype)
        table[name] = np.concatenate([column, np.repeat(values, counts)])
    return Records(table, np.concatenate([field.positions, np.full((counts.sum(), 2), np.nan)]))


def with_columns(table: Table, columns: Iterable[tuple[str, NDArray[Any]]]) -> Table:
    """A name that is taken gets a number. SQLite's names ignore letter case."""
    taken = {"fid", "geom", *table}
    for name, values in columns:
        candidates = (f"{name} {number}" if number > 1 else name for number in count(1))
        free = next(column for column in candidates if column.lower() not in taken)
        taken.add(free.lower())
        table[free] = values
    return table


def run_name(folder: Path) -> str:
    return as_unicode(str(folder))


def as_text(
    table: Table, quote: Callable[[str], str], missing: str
) -> Iterator[Iterator[tuple[str, ...]]]:
    """Batches of rows. GDAL's text drivers take several times as long."""
    quote = cache(quote)

    def texts(name: str, column: NDArray[Any]) -> list[str]:
        if column.dtype == object:
            return list(map(quote, column.tolist()))
        decimals = {"id": 0, "longitude": DEGREE_DECIMALS, "latitude": DEGREE_DECIMALS}
        numbers = f"%.{decimals.get(name, DECIMALS)}f " * len(column)
        finite = np.where(np.isfinite(column), column, np.nan)
        return (numbers % tuple(finite.tolist())).replace("nan", missing).split(" ")[:-1]

    for start in range(0, len(table["label"]), _ROWS_AT_ONCE):
        batch = slice(start, start + _ROWS_AT_ONCE)
        yield zip(*(texts(name, column[batch]) for name, column in table.items()), strict=True)
