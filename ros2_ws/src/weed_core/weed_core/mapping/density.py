"""The weeds' density around the robot, for a live view.

Each pass adds both its weeds and its ground, so a second one does not double the density.
"""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common.roles import UNKNOWN, WEED
from weed_core.geometry.cells import Cell, cell_of, covered_m2, newly_covered_m2
from weed_core.geometry.ground import Points
from weed_core.mapping.cover import Pieces

CELL_M = 1.0
_WINDOW_CELLS, _KEPT_CELLS = 80, 30_000
_MIN_SEEN_M2 = 0.15
_FULL_SCALE_PER_M2, _FEW_PER_M2 = 20.0, 0.5
_TYPICAL_PLANT_M2 = 0.01
# The places of a cell's sums.
_SEEN_M2, _MEASURED_M2, _SUMS = 0, 1, 6
_PLANTS, _COVERED_M2 = {WEED: 2, UNKNOWN: 3}, {WEED: 4, UNKNOWN: 5}


class DensityWindow(NamedTuple):
    origin_x_m: float
    origin_y_m: float
    cell_m: float
    cells: NDArray[np.float64]  # [y, x], NaN where unseen or not understood
    full_scale: float


class DensityMap:
    def __init__(self) -> None:
        self._sums: OrderedDict[Cell, list[float]] = OrderedDict()
        self.is_of_tiles = False

    def add_plant(self, position: complex, role: str) -> None:
        if role in _PLANTS:
            self._cell(cell_of(position, CELL_M))[_PLANTS[role]] += 1

    def add_cover(self, positions: Points, pieces: Pieces) -> None:
        for position, areas_m2 in zip(positions.tolist(), pieces.areas_m2.tolist(), strict=True):
            sums = self._cell(cell_of(position, CELL_M))
            sums[_MEASURED_M2] += sum(areas_m2)
            for (_, role), area_m2 in zip(pieces.kinds, areas_m2, strict=True):
                if role in _COVERED_M2:
                    sums[_COVERED_M2[role]] += area_m2

    def add_view(self, outline: Points, before: Points | None) -> None:
        """`before` is the view whose ground has just been added."""
        for cell, area_m2 in newly_covered_m2(outline, before, CELL_M):
            self._cell(cell)[_SEEN_M2] += area_m2

    def add_tile(self, corners: Points, is_weed: bool) -> None:
        self.is_of_tiles = True
        for cell, area_m2 in covered_m2(corners, CELL_M):
            sums = self._cell(cell)
            sums[_PLANTS[WEED]] += is_weed * area_m2
            sums[_SEEN_M2] += area_m2

    def window(self, around: complex) -> DensityWindow:
        first = np.floor(np.array([around.real, around.imag]) / CELL_M) - _WINDOW_CELLS // 2
        places = np.reshape(list(self._sums), (-1, 2)) - first
        sums = np.reshape(list(self._sums.values()), (-1, _SUMS)).T
        weeds, unknown = (_per_m2(sums, role) for role in (WEED, UNKNOWN))
        shown = ((places >= 0) & (places < _WINDOW_CELLS)).all(axis=1)
        # Ground with unknown plants must not look clean.
        shown &= (sums[_SEEN_M2] >= _MIN_SEEN_M2) & (
            (weeds >= _FEW_PER_M2) | (unknown < _FEW_PER_M2)
        )
        cells = np.full((_WINDOW_CELLS, _WINDOW_CELLS), np.nan)
        columns, rows = places[shown].astype(int).T
        cells[rows, columns] = weeds[shown]
        x, y = (first * CELL_M).tolist()
        return DensityWindow(x, y, CELL_M, cells, 1.0 if self.is_of_tiles else _FULL_SCALE_PER_M2)

    def _cell(self, cell: Cell) -> list[float]:
        if len(self._sums) > _KEPT_CELLS:
            self._sums.popitem(last=False)
        return self._sums.setdefault(cell, [0.0] * _SUMS)


def _per_m2(sums: NDArray[np.float64], role: str) -> NDArray[np.float64]:
    """A mat has no count, so cover stands in where it says more."""
    seen_m2, measured_m2 = np.maximum(sums[[_SEEN_M2, _MEASURED_M2]], _MIN_SEEN_M2)
    cover = sums[_COVERED_M2[role]] / measured_m2
    return np.asarray(np.maximum(sums[_PLANTS[role]] / seen_m2, cover / _TYPICAL_PLANT_M2))
