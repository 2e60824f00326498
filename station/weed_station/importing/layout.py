"""A run's map as blocks like the radio's, in cells of a metre."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from weed_core.geometry.plane import LocalPlane
from weed_core.runs.survey import Numbers
from weed_core.telemetry.records import Position, seen_unit
from weed_station.cells import Cells
from weed_station.maps import Change
from weed_tools.export.field_map import FieldMap
from weed_tools.export.grid import DensityGrid

BLOCK_M = 8


def kind_number(index: int) -> int:
    """For a place in `FieldMap.kinds`. The radio's kinds are never negative."""
    return -1 - index


def origin_of(field: FieldMap) -> Position | None:
    """None if the run has no map on the earth."""
    if field.crs is None or not field.seen_m2:
        return None
    longitude, latitude = field.to_degrees(shapely.get_coordinates(field.seen[0])[0]).tolist()
    return latitude, longitude


def lay_out(field: FieldMap, origin: Position) -> Iterator[Change]:
    grid = DensityGrid(_on_plane(field, origin))
    places, within = np.divmod(np.floor(grid.middles()).astype(np.int64), BLOCK_M)
    blocks, owners = np.unique(places, axis=0, return_inverse=True)

    def in_blocks(values: Numbers) -> Numbers:
        spread = np.zeros((len(blocks), BLOCK_M, BLOCK_M))
        spread[owners.ravel(), within[:, 1], within[:, 0]] = np.nan_to_num(values)
        return spread

    has_value = ~np.isnan(grid.amount_of_kinds([]))
    seen = in_blocks(has_value * grid.seen_m2 / seen_unit(grid.cell_m, field.of_tiles))
    counts: list[dict[int, Numbers]] = [{} for _ in blocks]
    for index in range(len(field.kinds)):
        amounts = in_blocks(grid.amount_of_kinds([index]) * grid.seen_m2).round(6)
        for block in np.flatnonzero(amounts.any(axis=(1, 2))):
            counts[block][kind_number(index)] = amounts[block].copy()
    for (column, row), its_seen, its_counts in zip(blocks.tolist(), seen, counts, strict=True):
        if its_seen.any():
            yield column, row, Cells(its_seen.round(6), its_counts), 1


def _on_plane(field: FieldMap, origin: Position) -> FieldMap:
    """The plane's north is not the north of the map's UTM zone."""
    latitude, longitude = origin
    # A plane is linear in degrees.
    metres_per_degree = LocalPlane(latitude, 0).position(latitude + 1, 1)
    scale = np.array([metres_per_degree.real, metres_per_degree.imag])

    def move(positions: Numbers) -> Numbers:
        degrees = (field.to_degrees(positions) - (longitude, latitude) + 180) % 360 - 180
        metres: Numbers = degrees * scale
        return metres

    return replace(
        field,
        plants=field.plants._replace(position=move(field.plants.position)),
        tiles=field.tiles._replace(corners=move(field.tiles.corners)),
        seen=shapely.transform(field.seen, move),
    )
