"""The rate for each cell of a field. Cells are one section wide, and as long."""

import difflib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED, is_background
from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import FieldMap, Indices
from weed_tools.export.grid import MAX_CELLS, DensityGrid
from weed_tools.export.moving import moved
from weed_tools.export.prescription.limits import Limits, find_limits
from weed_tools.export.prescription.outlines import polygons_of
from weed_tools.export.prescription.plan import PrescriptionPlan, Threshold

NO_SPRAY, CLEAN, UNSEEN, SPRAY = "no-spray", "clean", "unseen", "spray"
COUNTED_ROLES = (WEED, SUSPECTED, UNKNOWN)
# So that 9 plants on 9.0000001 m² reach a threshold of 1.
_ROUNDING = 1 - 1e-5


class Dose(NamedTuple):
    rate_l_ha: float
    state: str


@dataclass(frozen=True)
class Prescription:
    """Rasters are indexed by y and then x of the limits' plane, and hold only allowed ground."""

    plan: PrescriptionPlan
    limits: Limits
    field: FieldMap  # in that plane
    doses: list[Dose]  # by rising rate; the first is for ground that must stay dry
    codes: NDArray[np.uint8]  # into `doses`
    area_m2: Numbers
    seen_m2: Numbers
    counts: dict[str, Indices]  # by role, of plants or of tiles
    notes: list[str]


def prescribe(field: FieldMap, plan: PrescriptionPlan) -> Prescription:
    limits = find_limits(field, plan)
    cell_m, unseen_l_ha = plan.spraying.section_width_m, plan.spraying.unseen_rate_l_ha
    area_m2 = covered_m2(field, limits.allowed, cell_m)
    local = _onto_allowed_ground(field, limits)
    cells = _Cells(local, limits, area_m2, plan)

    notes = list(limits.notes)
    rates_l_ha = np.zeros(area_m2.shape)
    for threshold in plan.thresholds:
        kinds = _kinds_of(threshold, field, notes)
        amounts = cells.amounts(kinds)
        least = threshold.share_percent / 100 if field.of_tiles else threshold.plants_per_m2
        is_reached = (amounts > 0) & (amounts >= least * _ROUNDING)
        np.maximum(rates_l_ha, threshold.rate_l_ha, out=rates_l_ha, where=is_reached)

    doses = [Dose(0.0, NO_SPRAY), Dose(0.0, CLEAN), Dose(unseen_l_ha, UNSEEN)]
    doses += [Dose(rate, SPRAY) for rate in np.unique(rates_l_ha[rates_l_ha > 0]).tolist()]
    doses.sort(key=lambda dose: dose.rate_l_ha)
    codes = np.where(cells.is_seen, 1, doses.index(Dose(unseen_l_ha, UNSEEN))).astype(np.uint8)
    for code, dose in enumerate(doses):
        if dose.state == SPRAY:
            np.maximum(codes, code, out=codes, where=rates_l_ha == dose.rate_l_ha)
    codes[area_m2 == 0] = 0
    counts = {role: cells.counts(kinds_with(role, field)) for role in COUNTED_ROLES}
    return Prescription(plan, limits, local, doses, codes, area_m2, cells.seen_m2, counts, notes)


def covered_m2(field: FieldMap, ground: shapely.Geometry, cell_m: float) -> Numbers:
    """A raster from the origin to the far corner of `ground`."""
    width, height = np.ceil(np.array(ground.bounds[2:]) / cell_m).astype(int).tolist()
    if width * height > MAX_CELLS:
        raise WeedscoutError(
            f"the field would be {width} by {height} cells of {cell_m:g} m, which is more than "
            f"{MAX_CELLS:,}; give a larger section_width_m"
        )
    grid = DensityGrid(replace(field, seen=polygons_of(ground)), cell_m)
    return _as_raster(grid, grid.seen_m2, (height, width))


def kinds_with(role: str, field: FieldMap) -> list[int]:
    """A model's class for bare ground has the role unknown, but is no plant."""
    return [
        index
        for index, (label, its_role) in enumerate(field.kinds)
        if its_role == role and not is_background(label)
    ]


class _Cells:
    def __init__(
        self, field: FieldMap, limits: Limits, area_m2: Numbers, plan: PrescriptionPlan
    ) -> None:
        self._field, self._shape = field, area_m2.shape
        self._grid = DensityGrid(field, plan.spraying.section_width_m)
        self.seen_m2 = _as_raster(self._grid, self._grid.seen_m2, self._shape)
        enough_m2 = area_m2 * (plan.spraying.min_seen_percent / 100 * _ROUNDING)
        self.is_seen = (self.seen_m2 > 0) & (self.seen_m2 >= enough_m2)
        if field.of_tiles:
            self.is_seen &= _as_raster(self._grid, self._grid.amount(), self._shape) > 0
        # What was found on a sliver is spread over its whole cell: the cell has at least that.
        self._divisors_m2 = np.where(self.is_seen, self.seen_m2, area_m2).clip(min=1e-9)

        is_allowed = shapely.contains_xy(limits.allowed, field.positions)
        x, y = (field.positions[is_allowed] // self._grid.cell_m).astype(np.int64).T
        self._cells = np.ravel_multi_index((y, x), self._shape, mode="clip")
        self._kinds = field.kind_indices[is_allowed]

    def counts(self, kinds: list[int]) -> Indices:
        cells = self._cells[np.isin(self._kinds, kinds)]
        return np.bincount(cells, minlength=self.seen_m2.size).reshape(self._shape)

    def amounts(self, kinds: list[int]) -> Numbers:
        """Plants per square metre, or the share of the ground."""
        if self._field.of_tiles:
            shares = _as_raster(self._grid, self._grid.amount_of_kinds(kinds), self._shape)
            found = shares * self.seen_m2
        else:
            found = self.counts(kinds).astype(float)
        amounts: Numbers = found / self._divisors_m2
        return amounts


def _onto_allowed_ground(field: FieldMap, limits: Limits) -> FieldMap:
    local = moved(field, lambda positions: limits.plane.from_lon_lat(field.to_degrees(positions)))
    is_cut = ~shapely.contains(limits.allowed, local.seen)
    cut = shapely.make_valid(local.seen[is_cut], method="structure")
    seen = np.r_[local.seen[~is_cut], polygons_of(shapely.intersection(cut, limits.allowed))]
    if not len(seen):
        raise WeedscoutError("none of the seen ground is inside the boundary and may be sprayed")
    return replace(local, seen=seen)


def _as_raster(grid: DensityGrid, values: Numbers, shape: tuple[int, ...]) -> Numbers:
    x, y = (grid.middles() // grid.cell_m).astype(np.int64).T
    is_within = (x < shape[1]) & (y < shape[0])
    raster = np.zeros(shape)
    raster[y[is_within], x[is_within]] = np.nan_to_num(values[is_within])
    return raster


def _kinds_of(threshold: Threshold, field: FieldMap, notes: list[str]) -> list[int]:
    """Only ever weeds."""
    if threshold.is_share != field.of_tiles:
        has, key = ("tiles", "share_percent") if field.of_tiles else ("plants", "plants_per_m2")
        raise WeedscoutError(f"these runs hold {has}, so each threshold needs {key}")
    found = {fold_label(label): label for label, _ in field.kinds}
    weeds = {index: fold_label(field.kinds[index][0]) for index in kinds_with(WEED, field)}
    listed = threshold.labels(found.values())
    named = [fold_label(label) for label in listed]
    for typed, label in zip(listed, named, strict=True):
        if label in weeds.values():
            continue
        if label == UNKNOWN or (found.get(label), CROP) in field.kinds:
            raise WeedscoutError(f"a threshold names {typed}, but only weeds can be sprayed")
        others = set(found) - set(named)
        if label not in found and (near := difflib.get_close_matches(label, others, 1, 0.8)):
            raise WeedscoutError(
                f"a threshold names {typed}, which was not found; did you mean {found[near[0]]}?"
            )
        there = ", ".join(found[weed] for weed in weeds.values()) or "none"
        notes.append(f"no {typed} was found as a weed; the weeds found are: {there}")
    return [index for index, label in weeds.items() if label in named or not named]
