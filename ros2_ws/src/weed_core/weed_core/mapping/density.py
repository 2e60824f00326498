"""The weeds' density around the robot, for a live view.

Each pass adds both its weeds and its ground, so a second one does not double the density.
"""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.geometry.cells import Cell, cell_of, covered_m2, newly_covered_m2
from weed_core.geometry.ground import Points

CELL_M = 1.0
_WINDOW_CELLS, _KEPT_CELLS = 80, 30_000
_MIN_SEEN_M2 = 0.15
_FULL_SCALE_PER_M2 = 20.0


class DensityWindow(NamedTuple):
    origin_x_m: float
    origin_y_m: float
    cell_m: float
    cells: NDArray[np.float64]  # [y, x], NaN where unseen
    full_scale: float


class DensityMap:
    def __init__(self) -> None:
        self._sums: OrderedDict[Cell, list[float]] = OrderedDict()
        self.is_of_tiles = False

    def add_weed(self, position: complex) -> None:
        self._cell(cell_of(position, CELL_M))[0] += 1

    def add_view(self, outline: Points, before: Points | None) -> None:
        """`before` is the view whose ground has just been added."""
        for cell, area_m2 in newly_covered_m2(outline, before, CELL_M):
            self._cell(cell)[1] += area_m2

    def add_tile(self, corners: Points, is_weed: bool) -> None:
        self.is_of_tiles = True
        for cell, area_m2 in covered_m2(corners, CELL_M):
            sums = self._cell(cell)
            sums[0] += is_weed * area_m2
            sums[1] += area_m2

    def window(self, around: complex) -> DensityWindow:
        first = np.floor(np.array([around.real, around.imag]) / CELL_M) - _WINDOW_CELLS // 2
        places = np.reshape(list(self._sums), (-1, 2)) - first
        weeds, seen_m2 = np.reshape(list(self._sums.values()), (-1, 2)).T
        shown = ((places >= 0) & (places < _WINDOW_CELLS)).all(axis=1) & (seen_m2 >= _MIN_SEEN_M2)
        cells = np.full((_WINDOW_CELLS, _WINDOW_CELLS), np.nan)
        columns, rows = places[shown].astype(int).T
        cells[rows, columns] = weeds[shown] / seen_m2[shown]
        x, y = (first * CELL_M).tolist()
        return DensityWindow(x, y, CELL_M, cells, 1.0 if self.is_of_tiles else _FULL_SCALE_PER_M2)

    def _cell(self, cell: Cell) -> list[float]:
        if len(self._sums) > _KEPT_CELLS:
            self._sums.popitem(last=False)
        return self._sums.setdefault(cell, [0.0, 0.0])
