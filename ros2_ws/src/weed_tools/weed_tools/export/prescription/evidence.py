"""What a survey shows of each cell of a prescription, and what it leaves open."""

from itertools import product

import numpy as np
import shapely

from weed_core.common.roles import WEED
from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap, Indices, Mask
from weed_tools.export.grid import MIN_SEEN_SHARE, DensityGrid
from weed_tools.export.prescription.plan import Spraying, Threshold

# So that 9 plants on 9.0000001 m² reach a threshold of 1.
_ROUNDING = 1 - 1e-5
# A plant may stand so many sigmas from its position, less what a nozzle's fan covers anyway.
_SIGMAS, _FAN_M = 3, 0.15


class Evidence:
    """Rasters like `area_m2`. `field` is in their plane, and its seen ground may all be sprayed."""

    def __init__(
        self, field: FieldMap, allowed: shapely.Geometry, area_m2: Numbers, spraying: Spraying
    ) -> None:
        self._field, self._shape = field, area_m2.shape
        self._grid = DensityGrid(field, spraying.section_width_m)
        self.seen_m2 = self._raster(self._grid.seen_m2)
        shares = self.seen_m2 / (_ROUNDING * area_m2).clip(min=1e-9)
        if field.of_tiles:
            shares *= self._raster(self._grid.amount()) > 0
        # A sample can show that a cell is weedy, but not that the rest of it is clean.
        self.is_seen = shares >= spraying.min_seen_percent / 100
        self.is_sampled = self.is_seen | (shares >= MIN_SEEN_SHARE)
        # What was found on a sliver is spread over its whole cell: the cell has at least that.
        self._divisors_m2 = np.where(self.is_sampled, self.seen_m2, area_m2).clip(min=1e-9)

        sigmas_m = np.zeros(len(field.positions)) if field.of_tiles else field.plants.uncertainty_m
        self._found = self._points(allowed, field.positions, field.kind_indices, sigmas_m)
        # With loose positions, a pass that seems to repeat another may have been beside it.
        repeats = field.repeats
        kinds = field.indices_of(repeats.label, repeats.role, missing=len(field.kinds) - 1)
        positions, kinds, reach_m = self._points(
            allowed, repeats.position, kinds, repeats.uncertainty_m
        )
        self._repeats = positions[reach_m > 0], kinds[reach_m > 0], reach_m[reach_m > 0]

    def counts(self, kinds: list[int]) -> Indices:
        positions, their_kinds, _ = self._found
        return self._count(positions[np.isin(their_kinds, kinds)])

    def weed_cover_m2(self) -> Numbers:
        return self._raster(self._grid.cover(self._field.kinds_with(WEED))) * self.seen_m2

    def reaches(self, threshold: Threshold, kinds: list[int]) -> Mask:
        if self._field.of_tiles:
            return self._has_share(self._grid.amount_of_kinds(kinds), threshold.share_percent)
        is_reached = self._has_density(self.counts(kinds), threshold)
        return is_reached | self._has_share(self._grid.cover(kinds), threshold.least_cover_percent)

    def may_reach(self, threshold: Threshold, kinds: list[int]) -> Mask:
        """Also where the plants may really stand, and where nothing was measured to judge by."""
        is_possible = self.reaches(threshold, kinds)
        for positions, their_kinds, reach_m in (self._found, self._repeats):
            if not reach_m.any():
                continue
            # A patch on a cell's edge may really lie within one cell.
            wanted = np.isin(their_kinds, kinds)
            steps_m = reach_m[wanted, None].clip(max=self._grid.cell_m / 2)
            is_source = is_possible.copy()
            for way in product((-1, 0, 1), repeat=2):
                counts = self._count(positions[wanted] + steps_m * way)
                is_source |= self._has_density(counts, threshold)
            spreads = is_source.flat[self._cells(positions)] & (reach_m > 0)
            is_possible = is_source | self._within(positions[spreads], reach_m[spreads, None])
        if threshold.is_only_cover:
            is_possible |= self._raster(np.isnan(self._grid.cover([])).astype(float)) > 0
        return is_possible

    def _has_density(self, counts: Indices, threshold: Threshold) -> Mask:
        least = np.inf if threshold.is_only_cover else threshold.plants_per_m2
        has_density: Mask = (counts > 0) & (counts / self._divisors_m2 >= least * _ROUNDING)
        return has_density

    def _has_share(self, shares: Numbers, least_percent: float) -> Mask:
        percent = 100 * self._raster(shares) * self.seen_m2 / self._divisors_m2
        has_share: Mask = (percent > 0) & (percent >= least_percent * _ROUNDING)
        return has_share

    def _within(self, positions: Numbers, reach_m: Numbers) -> Mask:
        """The cells that a square around any position touches."""
        height, width = self._shape
        low, high = (
            ((positions + way * reach_m) // self._grid.cell_m + (way > 0))
            .clip(0, (width, height))
            .astype(np.int64)
            for way in (-1, 1)
        )
        corners = np.zeros((height + 1, width + 1), np.int64)
        for (x, x_sign), (y, y_sign) in product([(low, 1), (high, -1)], repeat=2):
            np.add.at(corners, (y[:, 1], x[:, 0]), x_sign * y_sign)
        is_within: Mask = corners.cumsum(axis=0).cumsum(axis=1)[:-1, :-1] > 0
        return is_within

    def _count(self, positions: Numbers) -> Indices:
        return np.bincount(self._cells(positions), minlength=self.seen_m2.size).reshape(self._shape)

    def _cells(self, positions: Numbers) -> Indices:
        x, y = (positions // self._grid.cell_m).astype(np.int64).T
        cells: Indices = np.ravel_multi_index((y, x), self._shape, mode="clip")
        return cells

    def _raster(self, values: Numbers) -> Numbers:
        return as_raster(self._grid, values, self._shape)

    @staticmethod
    def _points(
        allowed: shapely.Geometry, positions: Numbers, kinds: Indices, sigmas_m: Numbers
    ) -> tuple[Numbers, Indices, Numbers]:
        """Those on allowed ground, and how far from there each may stand."""
        is_allowed = shapely.contains_xy(allowed, positions)
        reach_m = (_SIGMAS * np.nan_to_num(sigmas_m[is_allowed]) - _FAN_M).clip(0)
        return positions[is_allowed], kinds[is_allowed], reach_m


def as_raster(grid: DensityGrid, values: Numbers, shape: tuple[int, ...]) -> Numbers:
    x, y = (grid.middles() // grid.cell_m).astype(np.int64).T
    is_within = (x < shape[1]) & (y < shape[0])
    raster = np.zeros(shape)
    raster[y[is_within], x[is_within]] = np.nan_to_num(values[is_within])
    return raster
