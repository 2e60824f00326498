"""Photos as points. Each is a sample, so the ground between them is neither seen nor clean."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from weed_core.common.roles import WEED, is_background
from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap, Mask
from weed_tools.export.grid import ALL_WEEDS
from weed_tools.export.records import Table, run_name, with_columns

COUNT, COVER, PER_M2 = "count", "cover", "per m2"


def measures_of(field: FieldMap) -> list[str]:
    """Those that any photo has."""
    return [COUNT, *[COVER] * field.photos_have_cover, *[PER_M2] * bool(field.sampled_m2)]


def amounts(field: FieldMap, kinds: list[int], measure: str) -> Numbers:
    """For each photo; NaN where it is not known."""
    by_kind = field.photo_covers if measure == COVER else field.photo_counts
    # With no kinds, a photo that was not measured must still have no value.
    sums: Numbers = by_kind[:, kinds].sum(axis=1) + 0 * by_kind[:, -1]
    return sums / field.photos.area_m2 if measure == PER_M2 else sums


def are_doubtful(field: FieldMap, kinds: list[int]) -> Mask:
    """Whether a photo has other plants that may be of these kinds."""
    return amounts(field, [k for k in field.with_doubtful(kinds) if k not in kinds], COUNT) > 0


def photo_table(field: FieldMap) -> Table:
    photos, runs = field.photos, np.array([run_name(run.folder) for run in field.surveys], object)
    table: Table = {"run": runs[field.photo_runs], "file": photos.file, "stamp": photos.taken_s}
    table |= {"uncertainty_m": photos.uncertainty_m, "area_m2": photos.area_m2}
    return with_columns(table | {"fault": photos.fault}, _amount_columns(field))


def is_count(column: str) -> bool:
    return column.endswith(f" {COUNT}")


def _amount_columns(field: FieldMap) -> Iterator[tuple[str, Numbers]]:
    """As in a density layer, a zero says that there is no such plant, so doubt gives no value."""
    plants = [index for index, (label, _) in enumerate(field.kinds) if not is_background(label)]
    groups = [("all plants", plants), (ALL_WEEDS, field.kinds_with(WEED))]
    groups += [(total.name, [kind]) for kind, total in enumerate(field.totals)]
    for measure, (name, kinds) in product(measures_of(field), groups):
        values = amounts(field, kinds, measure)
        if measure != COUNT:
            values[(values == 0) & are_doubtful(field, kinds)] = np.nan
        yield f"{name} {measure}", values
