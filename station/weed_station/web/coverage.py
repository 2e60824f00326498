"""How much of each cell a run saw, for laying runs over each other where one came by radio."""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Engine, select

from weed_core.geometry.ground import Points
from weed_core.runs.survey import Numbers
from weed_station.cells import unpack
from weed_station.schema import blocks
from weed_station.web.layers import ground_seen
from weed_station.web.period import Run
from weed_station.web.places import plane_of


class Coverage:
    """Its arrays have a value for each seen cell. Positions are on the run's plane."""

    def __init__(self, engine: Engine, run: Run) -> None:
        self.run = run
        with engine.connect() as connection:
            found = connection.execute(select(blocks).where(blocks.c.run == run.run)).all()
        middles, seen_m2, start = [np.empty(0, complex)], [np.empty(0)], 0
        parts: dict[int, list[Numbers]] = {}
        for block in found:
            cells, cell_m = unpack(block.cells, block.side), run.block_m / block.side
            rows, columns = where = np.nonzero(cells.seen)
            corner = complex(block.column, block.row) * run.block_m
            middles.append(corner + (columns + rows * 1j + 0.5 + 0.5j) * cell_m)
            # A second pass adds to what was seen, and the radio's tiles have no area.
            seen = np.inf if run.of_tiles and not run.is_map_imported else ground_seen(cells, run)
            seen_m2.append(np.minimum(seen, np.full(cells.seen.shape, cell_m**2))[where])
            for kind, counts in cells.counts.items():
                parts.setdefault(kind, []).append(
                    np.c_[start + np.arange(len(rows)), counts[where]]
                )
            start += len(rows)
        self.middles: Points = np.concatenate(middles)
        self.seen_m2: Numbers = np.concatenate(seen_m2)
        self.counts = {kind: np.concatenate(each).T for kind, each in parts.items()}  # cell, count
        corners = np.array([complex(block.column, block.row) for block in found])
        self._cell_m = _Sums(corners, 1, np.array([run.block_m / block.side for block in found]))
        self._seen_within = cache(lambda size_m: _Sums(self.middles, size_m, self.seen_m2))

    def standing(self, positions: Points, newer: list["Coverage"]) -> Numbers:
        """At each position, the share of what this run saw that no newer one saw again."""
        shares = np.ones(len(positions))
        for other in newer:
            left = np.flatnonzero(shares)
            degrees = plane_of(self.run).to_lon_lat(
                np.c_[positions[left].real, positions[left].imag]
            )
            there = plane_of(other.run).from_lon_lat(degrees) @ np.array([1, 1j])
            shares[left] *= 1 - self._seen_again(positions[left], other, there)
        return shares

    def _seen_again(self, here: Points, other: "Coverage", there: Points) -> Numbers:
        """Cells do not say which part of them was seen, so the runs' times decide.

        Robots that work at the same time share the ground out. A later one follows the same rows.
        """
        one, two = self.run, other.run
        is_shared = one.robot != two.robot and one.start_s < two.end_s and two.start_s < one.end_s
        own_m, its_m = self._cell_m.at(here / one.block_m), other._cell_m.at(there / two.block_m)
        sizes_m, again = np.maximum(own_m, its_m) * (its_m > 0), np.zeros(len(here))
        for size_m in np.unique(sizes_m[sizes_m > 0]).tolist():
            at = sizes_m == size_m
            own_m2 = self._seen_within(size_m).at(here[at])
            both_m2 = other._seen_within(size_m).at(there[at])
            if is_shared:
                both_m2 += own_m2 - size_m**2
            again[at] = (both_m2 / np.maximum(own_m2, 1e-9)).clip(0, 1)
        return again


# A run's row changes with its map.
coverage_of = lru_cache(128)(Coverage)


class _Sums:
    """Of values, in the squares of a grid."""

    def __init__(self, positions: Points, size: float, values: Numbers) -> None:
        self._size = size
        self._keys, owners = np.unique(self._key(positions), return_inverse=True)
        self._sums = np.bincount(owners, values)

    def at(self, positions: Points) -> Numbers:
        keys = self._key(positions)
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._sums[places], 0.0)

    def _key(self, positions: Points) -> NDArray[np.int64]:
        column, row = (np.array([positions.real, positions.imag]) // self._size).astype(np.int64)
        keys: NDArray[np.int64] = column * 2**32 + row
        return keys
