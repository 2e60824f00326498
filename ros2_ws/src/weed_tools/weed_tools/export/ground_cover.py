"""The share of the ground that each kind of plant covers, in square cells."""

import math
from collections.abc import Iterable
from itertools import product

import numpy as np

from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap, Indices

# From this share up, ground is weedy however few plants were counted: a mat has no count.
WEEDY_COVER = 0.1
# Twice the pieces in which a run measures cover. Smaller cells share a value.
_LEAST_CELL_M = 0.5
_ROW = 2**32


class CoverCells:
    """The cells at `positions`, on a grid through the origin of the field's metres."""

    def __init__(self, field: FieldMap, positions: Numbers, cell_m: float) -> None:
        self._field, self._count = field, len(positions)
        self._cell_m = cell_m * math.ceil(_LEAST_CELL_M / cell_m)
        self._keys, self._bins = np.unique(self._key(field.cover.position), return_inverse=True)
        keys = self._key(positions)
        # A sliver of seen ground may hold no piece's middle, so the cells around it stand in.
        lacking = np.flatnonzero(~np.isin(keys, self._keys))
        around = [x + y * _ROW for x, y in product((-1, 0, 1), repeat=2)]
        keys = np.r_[keys, np.add.outer(keys[lacking], around).ravel()]
        cells = np.r_[np.arange(self._count), np.repeat(lacking, len(around))]
        is_measured = np.isin(keys, self._keys)
        self._cells, self._sources = cells[is_measured], self._keys.searchsorted(keys[is_measured])
        measured_m2 = self._sum(field.cover.area_m2)
        self._measured_m2 = np.where(measured_m2 > 0, measured_m2, np.nan)

    def share(self, kinds: Iterable[int]) -> Numbers:
        """From 0 to 1, or NaN where cover was not measured."""
        is_wanted = np.isin(self._field.cover_kinds, list(kinds))
        return self._sum(self._field.cover.area_m2 * is_wanted) / self._measured_m2

    def _sum(self, areas_m2: Numbers) -> Numbers:
        by_bin = np.bincount(self._bins, areas_m2, len(self._keys))
        return np.bincount(self._cells, by_bin[self._sources], self._count).astype(float)

    def _key(self, positions: Numbers) -> Indices:
        keys: Indices = np.floor(positions / self._cell_m).astype(np.int64) @ (1, _ROW)
        return keys


def cover_around_plants(field: FieldMap, cell_m: float) -> Numbers:
    """For each plant, how much of its cell its kind covers."""
    shares = np.full(len(field.positions), np.nan)
    if not field.has_cover:
        return shares
    cells = CoverCells(field, field.positions, cell_m)
    for kind in np.unique(field.kind_indices).tolist():
        np.copyto(shares, cells.share([kind]), where=field.kind_indices == kind)
    return shares
