"""How a block is stored, and what it adds to the `squares` table.

There, a kind's `amount` is its plants or tiles, and the amount of the kind SEEN is the square
metres or tiles that were seen. `mixed` is the seen ground of those blocks that list both the kind
and OTHER_KIND. So a kind's count is known on `amount[SEEN] - mixed[OTHER_KIND] + mixed[kind]`.
"""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weed_core.runs.survey import Numbers
from weed_core.telemetry.records import OTHER_KIND, seen_unit

SEEN = -(2**31)


class Cells(NamedTuple):
    """As in `records.Block`, but an imported run has fractions."""

    seen: Numbers
    counts: dict[int, Numbers]

    def pack(self) -> bytes:
        """For each layer its kind and then its cells, as doubles."""
        layers = np.reshape([self.seen, *self.counts.values()], (-1, self.seen.size))
        return zlib.compress(np.c_[[SEEN, *self.counts], layers].astype("<f8").tobytes(), 1)

    def sums(self, block_m: int, of_tiles: bool) -> Iterator[tuple[int, float, float]]:
        """Kind, amount and mixed."""
        seen = float(self.seen.sum()) * seen_unit(block_m / len(self.seen), of_tiles)
        yield SEEN, seen, 0.0
        for kind, counts in self.counts.items():
            yield kind, float(counts.sum()), seen if OTHER_KIND in self.counts else 0.0


def unpack(packed: bytes, side: int) -> Cells:
    table = np.frombuffer(zlib.decompress(packed), "<f8").reshape(-1, 1 + side * side)
    kinds, (seen, *counts) = table[1:, 0].astype(int).tolist(), table[:, 1:].reshape(-1, side, side)
    return Cells(seen, dict(zip(kinds, counts, strict=True)))
