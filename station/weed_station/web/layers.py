"""What a layer of the map counts, and what can be said of a cell."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np
from fastapi import Query
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from weed_core.common.roles import CROP
from weed_core.runs.survey import Numbers
from weed_core.telemetry.records import OTHER_KIND, seen_unit
from weed_station.cells import SEEN, Cells
from weed_station.schema import SQUARE_SPANS, species, squares
from weed_station.web.period import Run
from weed_tools.export.grid import ENOUGH_SEEN_M2, MIN_SEEN_SHARE

Names = dict[int, tuple[str, str] | None]  # label and role, once they have arrived


class Kinds(NamedTuple):
    """Of one run."""

    chosen: list[int]
    unnamed: list[int]  # these may belong to the layer too

    def tally(self, cells: Cells) -> tuple[Numbers, Numbers]:
        """For each cell the layer's plants, and further ones that may be the layer's."""
        doubtful = self.unnamed
        if OTHER_KIND not in self.chosen and not cells.counts.keys() >= set(self.chosen):
            doubtful = [*doubtful, OTHER_KIND]
        none = np.zeros_like(cells.seen)
        sure, unsure = (
            sum((cells.counts[kind] for kind in kinds if kind in cells.counts), none)
            for kinds in (self.chosen, doubtful)
        )
        return sure, unsure


@dataclass(frozen=True)
class MapLayer:
    """Plants of one role, or of one species in it. Crops are never mapped."""

    role: Literal["weed", "suspected", "unknown", "any"] = "weed"
    label: Annotated[str | None, Query(max_length=1000)] = None

    def kinds(self, names: Names) -> Kinds:
        mapped = [kind for kind, name in names.items() if not (name and name[1] == CROP)]
        chosen = [kind for kind in mapped if self._holds(names[kind])]
        if self._holds(None) or (chosen and chosen == mapped):
            return Kinds([*chosen, OTHER_KIND], [])
        unnamed = [kind for kind in mapped if names[kind] is None]
        return Kinds(chosen, unnamed if chosen or unnamed != mapped else [*unnamed, OTHER_KIND])

    def _holds(self, name: tuple[str, str] | None) -> bool:
        label, role = name or (None, None)
        return self.role in ("any", role) and self.label in (None, label)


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
    seen: Numbers, count: Numbers, unsure: Numbers, cell_m: Numbers | float, of_tiles: bool
) -> Numbers:
    """Plants per m², or the share of the ground; with `unsure` plants, the least. Or NaN."""
    is_known = is_enough(seen, cell_m, of_tiles) & ((count > 0) | (unsure == 0))
    return count / np.where(is_known, seen, np.nan)


def listed(values: Numbers, decimals: int = 3) -> list[float | None]:
    """For JSON, which has no NaN."""
    return [None if value != value else value for value in values.round(decimals).tolist()]
