"""The rate for each cell of a field. Cells are one section wide, and as long."""

import difflib
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED
from weed_core.runs.survey import Cover, Numbers
from weed_tools.export.field_map import FieldMap, Indices
from weed_tools.export.grid import MAX_CELLS, DensityGrid
from weed_tools.export.moving import moved
from weed_tools.export.prescription.evidence import Evidence, as_raster
from weed_tools.export.prescription.limits import Limits, find_limits
from weed_tools.export.prescription.outlines import polygons_of
from weed_tools.export.prescription.plan import PrescriptionPlan, Threshold

NO_SPRAY, CLEAN, UNSEEN, SPRAY = "no-spray", "clean", "unseen", "spray"
COUNTED_ROLES = (WEED, SUSPECTED, UNKNOWN)
# So little of a cell, at an edge, holds no plant by chance: it goes with the cells beside it.
_SLIVER = 0.25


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
    dose_areas_m2: Numbers
    seen_m2: Numbers
    counts: dict[str, Indices]  # by role, of plants or of tiles
    weed_cover_m2: Numbers  # of the seen ground
    notes: list[str]


def prescribe(field: FieldMap, plan: PrescriptionPlan) -> Prescription:
    limits = find_limits(field, plan)
    cell_m, unseen_l_ha = plan.spraying.section_width_m, plan.spraying.unseen_rate_l_ha
    area_m2 = _covered_m2(field, limits.allowed, cell_m)
    local = _onto_allowed_ground(field, limits)
    evidence = Evidence(local, limits.allowed, area_m2, plan.spraying)

    notes = list(limits.notes)
    rates_l_ha, is_doubtful = np.zeros(area_m2.shape), np.zeros(area_m2.shape, bool)
    for threshold in plan.thresholds:
        _refuse_other_measure(threshold, field)
        kinds = _kinds_of(threshold, field, notes)
        is_reached = evidence.reaches(threshold, kinds)
        np.maximum(rates_l_ha, threshold.rate_l_ha, out=rates_l_ha, where=is_reached)
        if threshold.rate_l_ha:
            is_doubtful |= evidence.may_reach(threshold, field.with_doubtful(kinds))

    clean, unknown, unseen = Dose(0.0, CLEAN), Dose(unseen_l_ha, UNKNOWN), Dose(unseen_l_ha, UNSEEN)
    doses = [Dose(0.0, NO_SPRAY), clean, unseen, unknown]
    doses += [Dose(rate, SPRAY) for rate in np.unique(rates_l_ha[rates_l_ha > 0]).tolist()]
    doses.sort(key=lambda dose: dose.rate_l_ha)
    states = [~evidence.is_seen, is_doubtful & (rates_l_ha == 0)]
    codes = np.select(states, [doses.index(unseen), doses.index(unknown)], doses.index(clean))
    for code, dose in enumerate(doses):
        if dose.state == SPRAY:
            np.maximum(codes, code, out=codes, where=rates_l_ha == dose.rate_l_ha)
    weedy = (codes * (is_doubtful & evidence.is_sampled & (area_m2 > 0))).astype(np.uint8)
    beside = cv2.dilate(weedy, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    is_sliver = (codes == doses.index(clean)) & (area_m2 < _SLIVER * cell_m**2)
    np.maximum(codes, beside, out=codes, where=is_sliver)
    codes[area_m2 == 0] = 0
    sampled_m2 = area_m2[evidence.is_sampled & (codes == doses.index(unseen)) & ~is_doubtful].sum()
    if sampled_m2 > area_m2[codes == doses.index(clean)].sum():
        notes.append(
            f"{sampled_m2:.0f} m² with few weeds were seen only in part, so they count as unseen; "
            "to let the passes stand for the ground between them, lower min_seen_percent"
        )
    return Prescription(
        plan,
        limits,
        local,
        doses,
        codes.astype(np.uint8),
        np.bincount(codes.ravel(), area_m2.ravel(), len(doses)).astype(float),
        evidence.seen_m2,
        {role: evidence.counts(field.kinds_with(role)) for role in COUNTED_ROLES},
        evidence.weed_cover_m2(),
        notes,
    )


def _covered_m2(field: FieldMap, ground: shapely.Geometry, cell_m: float) -> Numbers:
    """A raster from the origin to the far corner of `ground`."""
    width, height = np.ceil(np.array(ground.bounds[2:]) / cell_m).astype(int).tolist()
    if width * height > MAX_CELLS:
        raise WeedscoutError(
            f"the field would be {width} by {height} cells of {cell_m:g} m, which is more than "
            f"{MAX_CELLS:,}; give a larger section_width_m"
        )
    grid = DensityGrid(replace(field, seen=polygons_of(ground)), cell_m)
    return as_raster(grid, grid.seen_m2, (height, width))


def _onto_allowed_ground(field: FieldMap, limits: Limits) -> FieldMap:
    local = moved(field, lambda positions: limits.plane.from_lon_lat(field.to_degrees(positions)))
    is_cut = ~shapely.contains(limits.allowed, local.seen)
    cut = shapely.make_valid(local.seen[is_cut], method="structure")
    seen = np.r_[local.seen[~is_cut], polygons_of(shapely.intersection(cut, limits.allowed))]
    if not len(seen):
        raise WeedscoutError("none of the seen ground is inside the boundary and may be sprayed")
    is_allowed = shapely.contains_xy(limits.allowed, local.cover.position)
    cover = Cover._make(column[is_allowed] for column in local.cover)
    return replace(local, seen=seen, cover=cover)


def _refuse_other_measure(threshold: Threshold, field: FieldMap) -> None:
    if threshold.is_share != field.of_tiles:
        has, key = ("tiles", "share_percent") if field.of_tiles else ("plants", "plants_per_m2")
        raise WeedscoutError(f"these runs hold {has}, so each threshold needs {key}")
    if threshold.is_only_cover and not field.has_cover:
        raise WeedscoutError("these runs hold no cover, so each threshold needs plants_per_m2")


def _kinds_of(threshold: Threshold, field: FieldMap, notes: list[str]) -> list[int]:
    """Only ever weeds."""
    found = {fold_label(label): label for label, _ in field.kinds}
    weeds = {index: fold_label(field.kinds[index][0]) for index in field.kinds_with(WEED)}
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
