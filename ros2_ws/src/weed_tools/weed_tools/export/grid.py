"""Density and cover in square cells that are aligned to the map's CRS."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import WEED
from weed_core.runs.survey import Numbers
from weed_tools.export.coverage import cover
from weed_tools.export.field_map import FieldMap, Indices, Mask, Polygons, signed_areas
from weed_tools.export.ground_cover import WEEDY_COVER, CoverCells

ALL_WEEDS = "all weeds"
# One plant on a sliver of a cell would read as a patch.
MIN_SEEN_SHARE = 0.1
ENOUGH_SEEN_M2 = 1.0
MAX_CELLS = 5_000_000
MAX_RASTER_CELLS = 50_000_000


class Layer(NamedTuple):
    name: str
    unit: str
    values: Numbers


class DensityGrid:
    """Holds only the cells of which something was seen: values are arrays with one for each.

    `rows` count from the north and `columns` from the west, within `bounds` and `shape`.
    """

    def __init__(self, field: FieldMap, cell_m: float = 1.0) -> None:
        field.need_seen_ground("a density grid")
        if field.seen_m2 / cell_m**2 > MAX_CELLS:
            raise WeedscoutError(
                f"{field.seen_m2:.0f} m² in cells of {cell_m:g} m would be more than "
                f"{MAX_CELLS:,} cells; choose larger cells"
            )
        self.field, self.cell_m = field, cell_m
        # Rounded, so that ground which ends on a grid line adds no row of empty cells.
        limits = (shapely.total_bounds(field.seen).reshape(2, 2) / cell_m).round(6)
        self._origin, beyond = np.floor(limits[0]), np.ceil(limits[1])
        width, height = np.maximum(beyond - self._origin, 1).astype(int).tolist()
        self.shape: tuple[int, int] = (height, width)
        west, south = (self._origin * cell_m).tolist()
        self.bounds = (west, south, west + width * cell_m, south + height * cell_m)

        self._keys, covered = self._clip(*_edges(field.seen))
        self.seen_m2: Numbers = covered * cell_m**2
        self.rows: Indices = height - 1 - self._keys // (width + 1)
        self.columns: Indices = self._keys % (width + 1)
        self.is_known = self.seen_m2 >= min(MIN_SEEN_SHARE * cell_m**2, ENOUGH_SEEN_M2)

    def amount(self, labels: Iterable[str] | None = None, role: str | None = None) -> Numbers:
        """Plants per m² seen, or the share of the tiles' area. NaN where too little was seen."""
        wanted = None if labels is None else set(labels)
        return self.amount_of_kinds(
            index
            for index, (label, its_role) in enumerate(self.field.kinds)
            if (wanted is None or label in wanted) and role in (None, its_role)
        )

    def amount_of_kinds(self, kinds: Iterable[int]) -> Numbers:
        """`kinds` are places in the field's `kinds` and `totals`."""
        amounts = np.zeros(len(self._keys))
        for kind in kinds:
            cells, added = self._by_kind[kind]
            amounts[cells] += added
        amounts /= self._divisors
        return amounts

    def cover(self, kinds: Iterable[int]) -> Numbers:
        """The share of the ground under their leaves. NaN also where that was not measured."""
        if not self.field.has_cover:
            return np.full(len(self._keys), np.nan)
        return np.where(self.is_known, self._cover_cells.share(kinds), np.nan)

    def is_doubtful(self, kinds: list[int]) -> Mask:
        """Where plants that were not identified may be of these kinds, if they are weeds."""
        if any(self.field.kinds[kind][1] != WEED for kind in kinds):
            return np.zeros(len(self._keys), bool)
        others = set(self.field.with_doubtful(kinds)) - set(kinds)
        return (self.amount_of_kinds(others) > 0) | (self.cover(others) >= WEEDY_COVER)

    def layers(self) -> Iterator[Layer]:
        """What every format holds: all weeds, each species and the unknown, then their cover.

        A zero says that ground is free of a weed, so in doubt there is no value.
        """
        groups = [(ALL_WEEDS, self.field.kinds_with(WEED))]
        groups += [(total.name, [kind]) for kind, total in enumerate(self.field.totals)]
        measures = [("", "share" if self.field.of_tiles else "plants/m2", self.amount_of_kinds)]
        measures += [(" cover", "share", self.cover)] * self.field.has_cover
        for (ending, unit, measure), (name, kinds) in product(measures, groups):
            values = measure(kinds)
            is_open = self.is_doubtful(kinds)
            if measure != self.cover:
                is_open |= self.cover(kinds) >= WEEDY_COVER
            yield Layer(name + ending, unit, np.where((values == 0) & is_open, np.nan, values))

    def cells_at(self, positions: Numbers) -> Indices:
        """The cell at each position, or -1 where none of it was seen."""
        x, y = np.floor(positions / self.cell_m - self._origin).astype(np.int64).T
        width = self.shape[1]
        return np.where((x >= 0) & (x < width), self._find(y * (width + 1) + x), -1)

    def middles(self) -> Numbers:
        west, _, _, north = self.bounds
        offsets = np.column_stack([self.columns + 0.5, -0.5 - self.rows])
        middles: Numbers = (west, north) + offsets * self.cell_m
        return middles

    def boxes(self) -> Polygons:
        west, _, _, north = self.bounds
        x = west + (self.columns + np.array([[0], [1]])) * self.cell_m
        y = north - (self.rows + np.array([[1], [0]])) * self.cell_m
        boxes: Polygons = shapely.box(x[0], y[0], x[1], y[1])
        return boxes

    def as_raster(self, values: Numbers) -> Numbers:
        """North up, with NaN where nothing was seen."""
        if self.shape[0] * self.shape[1] > MAX_RASTER_CELLS:
            raise WeedscoutError(
                f"the map would be {self.shape[1]} by {self.shape[0]} cells; "
                "choose larger cells, or map each field on its own"
            )
        raster = np.full(self.shape, np.nan)
        raster[self.rows, self.columns] = values
        return raster

    @cached_property
    def _cover_cells(self) -> CoverCells:
        return CoverCells(self.field, self.middles(), self.cell_m)

    @cached_property
    def _by_kind(self) -> list[tuple[Indices, Numbers]]:
        """For each kind, the cells that have it, and its plants or its tiles' area in them."""
        field = self.field
        order = np.argsort(field.kind_indices, kind="stable")
        groups = np.split(order, np.cumsum([total.placed for total in field.totals])[:-1])
        found = []
        for members in groups:
            if field.of_tiles:
                keys, amounts = self._clip(*_tile_edges(field.tiles.corners[members]))
                cells = self._find(keys)
            else:
                cells, counts = np.unique(
                    self.cells_at(field.plants.position[members]), return_counts=True
                )
                amounts = counts.astype(float)
            found.append((cells[cells >= 0], amounts[cells >= 0]))
        return found

    @cached_property
    def _divisors(self) -> Numbers:
        divisors = self.seen_m2
        if self.field.of_tiles:
            cells, areas = map(np.concatenate, zip(*self._by_kind, strict=True))
            divisors = np.bincount(cells, areas, len(self._keys)).astype(float)
        return np.where(self.is_known & (divisors > 0), divisors, np.nan)

    def _clip(self, starts: Numbers, ends: Numbers) -> tuple[Indices, Numbers]:
        height, width = self.shape
        starts, ends = (
            (points / self.cell_m - self._origin).clip(0, (width, height))
            for points in (starts, ends)
        )
        return cover(starts, ends, width + 1)

    def _find(self, keys: Indices) -> Indices:
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, places, -1)


def _edges(polygons: Polygons) -> tuple[Numbers, Numbers]:
    # Normalised, outlines run clockwise and holes anticlockwise.
    rings = shapely.get_rings(shapely.normalize(polygons))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    is_edge = ring[1:] == ring[:-1]
    return points[1:][is_edge], points[:-1][is_edge]


def _tile_edges(corners: Numbers) -> tuple[Numbers, Numbers]:
    corners = np.where((signed_areas(corners) < 0)[:, None, None], corners[:, ::-1], corners)
    return corners.reshape(-1, 2), np.roll(corners, -1, axis=1).reshape(-1, 2)
