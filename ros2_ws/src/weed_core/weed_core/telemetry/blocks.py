"""A square of the map as the robot adds it up, and at each resolution that it can be sent in."""

import json
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from weed_core.telemetry.records import OTHER_KIND, Block, seen_unit

SIDES = (1, 2, 4, 8)
FINEST = SIDES[-1]
SEEN = -1  # stands beside the kinds


class Square(NamedTuple):
    run: int
    column: int
    row: int


class Sums:
    """For each of the finest cells, the ground or tiles seen and the count of each kind."""

    def __init__(self, block_m: int, of_tiles: bool, revision: int = 0, planes: str = "{}") -> None:
        self.block_m, self.of_tiles, self.revision = block_m, of_tiles, revision
        self._planes: defaultdict[int, list[float]] = defaultdict(lambda: [0] * FINEST**2)
        self._planes |= {int(kind): plane for kind, plane in json.loads(planes).items()}

    @property
    def planes(self) -> str:
        return json.dumps(self._planes, separators=(",", ":"))

    def add(self, kind: int, column: int, row: int, amount: float) -> None:
        plane, index = self._planes[kind], row * FINEST + column
        plane[index] = round(plane[index] + amount, 4)
        self.revision += 1

    def block(self, square: Square, side: int, max_kinds: int) -> Block:
        """The rarest kinds beyond `max_kinds` are added up as OTHER_KIND."""
        kinds = sorted(set(self._planes) - {SEEN}, key=lambda kind: -sum(self._planes[kind]))
        fine = np.array([self._planes[kind] for kind in (SEEN, *kinds)])
        sums = fine.reshape(-1, side, FINEST // side, side, FINEST // side).sum(axis=(2, 4))
        counts = sums[1:].astype(np.int64)
        seen = np.rint(sums[0] / seen_unit(self.block_m / side, self.of_tiles)).astype(np.int64)
        seen = np.maximum(seen, counts.any(axis=0))
        if len(kinds) > max_kinds:
            kinds[max_kinds - 1 :] = [OTHER_KIND]
            counts[max_kinds - 1] = counts[max_kinds - 1 :].sum(axis=0)
        return Block(*square, self.revision, seen, dict(zip(kinds, counts, strict=False)))
