"""What a layer of the map counts, and what can be said of a cell."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from fastapi import Query
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED, is_background
from weed_core.runs.survey import Numbers
from weed_core.telemetry.records import LEAVES, OTHER_KIND, seen_unit
from weed_station.cells import SEEN, Cells
from weed_station.schema import SQUARE_SPANS, species, squares
from weed_station.web.period import Run
from weed_tools.export.grid import ENOUGH_SEEN_M2, MIN_SEEN_SHARE

Names = dict[int, tuple[str, str] | None]  # label and role, once they have arrived


class Kinds(NamedTuple):
    """Of one run."""

    chosen: list[int]
    doubtful: list[int]  # these may belong to the layer too
    leaves: list[int]  # of weeds of any species; see `records.LEAVES`

    def tally(self, cells: Cells) -> Iterator[Numbers]:
        """For each cell the layer's plants, further ones that may be the layer's, and leaves."""
        doubtful = self.doubtful
        if OTHER_KIND not in self.chosen and not cells.counts.keys() >= set(self.chosen):
            doubtful = [*doubtful, OTHER_KIND]
        none = np.zeros_like(cells.seen)
        for kinds in (self.chosen, doubtful, self.leaves):
            yield sum((cells.counts[kind] for kind in kinds if kind in cells.counts), none)


@dataclass(frozen=True)
class MapLayer:
    """Plants of one role, or of one species in it. Crops are never mapped."""

    role: Literal["weed", "suspected", "unknown", "any"] = "weed"
    label: Annotated[str | None, Query(max_length=1000)] = None

    def kinds(self, names: Names) -> Kinds:
        leaves = [kind for kind, name in names.items() if name == (LEAVES, WEED)]
        mapped = [
            kind
            for kind, name in names.items()
            if not (name and name[1] == CROP) and kind not in leaves
        ]
        chosen = [kind for kind in mapped if self._holds(names[kind])]
        doubtful = [kind for kind in mapped if kind not in chosen and self._may_hold(names[kind])]
        if self._holds(None) or (chosen and chosen == mapped):
            chosen.append(OTHER_KIND)
        elif not chosen and doubtful == mapped:
            doubtful.append(OTHER_KIND)
        return Kinds(chosen, doubtful, leaves if self.role in (WEED, "any") else [])

    def _may_hold(self, name: tuple[str, str] | None) -> bool:
        """Ground with such plants is not known to be free of the layer's."""
        if name is None:
            return True
        label, role = name
        if role == SUSPECTED:
            return self.role == WEED and self.label in (None, label)
        if role == UNKNOWN:
            return not is_background(label)
        # On fallow, every plant is just a weed.
        return label == WEED and self.role != UNKNOWN

    def _holds(self, name: tuple[str, str] | None) -> bool:
        label, role = name or (None, None)
        return self.role in ("any", role) and self.label in (None, label) and label != LEAVES


def names_in(connection: Connection, run: Run) -> Names:
    on_map = select(squares.c.kind).where(
        squares.c.run == run.run,
        squares.c.span == SQUARE_SPANS[-1],
        squares.c.kind.not_in([SEEN, OTHER_KIND]),
    )
    names: Names = dict.fromkeys(connection.scalars(on_map.distinct()))
    named = select(species).where(species.c.run == run.run, species.c.kind != OTHER_KIND)
    return names | {row.kind: (row.label, row.role) for row in connection.execute(named)}


def ground_seen(cells: Cells, run: Run) -> Numbers:
    """Square metres, or tiles if those came by radio."""
    return cells.seen * seen_unit(run.block_m / len(cells.seen), run.of_tiles)


def is_enough(seen: Numbers, cell_m: Numbers | float, of_tiles: bool) -> NDArray[np.bool_]:
    """As in the exported maps: one plant on a sliver of a cell would read as a patch."""
    least_m2 = np.minimum(MIN_SEEN_SHARE * np.square(cell_m), ENOUGH_SEEN_M2)
    return np.asarray(seen >= (MIN_SEEN_SHARE if of_tiles else least_m2))


def amounts(
    seen: Numbers, count: Numbers, doubts: Numbers, cell_m: Numbers | float, of_tiles: bool
) -> Numbers:
    """Plants per m², or the share of the ground; with `doubts`, the least. Or NaN."""
    is_known = is_enough(seen, cell_m, of_tiles) & ((count > 0) | (doubts == 0))
    return count / np.where(is_known, seen, np.nan)


def listed(values: Numbers, decimals: int = 3) -> list[float | None]:
    """For JSON, which has no NaN."""
    return [None if value != value else value for value in values.round(decimals).tolist()]
