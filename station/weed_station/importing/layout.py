"""A run's map as blocks like the radio's, in cells of a metre."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import shapely

from weed_core.common.roles import UNKNOWN, WEED
from weed_core.geometry.plane import LocalPlane
from weed_core.runs.survey import Kind, Numbers
from weed_core.telemetry.records import LEAVES, LEAVES_M2, Position, grid_origin, seen_unit
from weed_station.cells import Cells
from weed_station.maps import Change
from weed_tools.export.field_map import FieldMap
from weed_tools.export.grid import DensityGrid
from weed_tools.export.ground_cover import WEEDY_COVER

BLOCK_M = 8
LEAF_KINDS = (LEAVES, WEED), (LEAVES, UNKNOWN)


def kind_number(index: int) -> int:
    """For a place in `FieldMap.kinds`. The radio's kinds are never negative."""
    return -1 - index


def origin_of(field: FieldMap) -> Position | None:
    """None if the run has no map on the earth."""
    if field.crs is None or not field.seen_m2:
        return None
    longitude, latitude = field.to_degrees(shapely.get_coordinates(field.seen[0])[0]).tolist()
    return grid_origin(latitude, longitude)


def lay_out(field: FieldMap, origin: Position, numbers: dict[Kind, int]) -> Iterator[Change]:
    """`numbers` are of the field's kinds and of LEAF_KINDS."""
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
    layers = ((kind, grid.amount_of_kinds([index])) for index, kind in enumerate(field.kinds))
    covers = ((kind, grid.cover(field.kinds_with(kind[1]))) for kind in LEAF_KINDS)
    leaves = ((kind, cover * (cover >= WEEDY_COVER) / LEAVES_M2) for kind, cover in covers)
    for kind, per_m2 in chain(layers, leaves):
        amounts = in_blocks(per_m2 * grid.seen_m2).round(6)
        for block in np.flatnonzero(amounts.any(axis=(1, 2))):
            counts[block][numbers[kind]] = amounts[block].copy()
    for (column, row), its_seen, its_counts in zip(blocks.tolist(), seen, counts, strict=True):
        if its_seen.any():
            yield column, row, Cells(its_seen.round(6), its_counts), 1


def _on_plane(field: FieldMap, origin: Position) -> FieldMap:
    """The plane's north is not the north of the map's UTM zone."""
    plane = LocalPlane(*origin)

    def move(positions: Numbers) -> Numbers:
        return plane.from_lon_lat(field.to_degrees(positions))

    return replace(
        field,
        plants=field.plants._replace(position=move(field.plants.position)),
        cover=field.cover._replace(position=move(field.cover.position)),
        tiles=field.tiles._replace(corners=move(field.tiles.corners)),
        seen=shapely.transform(field.seen, move),
    )
