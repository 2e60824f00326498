"""A prescription as polygons: strips along the sprayer's rows, each with one dose."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyogrio
import shapely
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.runs.survey import Numbers
from weed_tools.export.earth import WGS_84
from weed_tools.export.field_map import Indices, Polygons
from weed_tools.export.prescription.doses import COUNTED_ROLES, Prescription
from weed_tools.export.staging import staged

MAX_ZONES = 1_000_000
_ENDINGS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
# What a GIS adds to a shapefile. Left over, they would be applied to the new one.
_INDEX_ENDINGS = (".qix", ".sbn", ".sbx", ".qpj")


class _Zones(NamedTuple):
    shapes: Polygons
    codes: NDArray[np.uint8]
    seen_m2: Numbers
    cover_m2: Numbers
    counts: Indices  # (n, roles)
    is_unseen: NDArray[np.bool_]


def files_of(out: Path) -> list[Path]:
    case = str.upper if out.suffix.isupper() else str.lower
    return [out, *(out.with_suffix(case(ending)) for ending in _ENDINGS[1:])]


def write_shapefile(prescription: Prescription, out: Path) -> None:
    parts: list[Sequence[Any]] = [_strips(prescription), _no_spray_zones(prescription)]
    zones = _Zones._make(map(np.concatenate, zip(*parts, strict=True)))
    rates_l_ha, states = zip(*prescription.doses, strict=True)
    columns = {
        "RATE_L_HA": np.array(rates_l_ha)[zones.codes],
        "STATE": np.array(states, object)[zones.codes],
        "AREA_M2": shapely.area(zones.shapes).round(3),
        "SEEN_M2": zones.seen_m2.round(3),
    }
    masks: list[NDArray[np.bool_] | None] = [None] * len(columns)
    for role, counts in zip(COUNTED_ROLES, zones.counts.T, strict=True):
        columns[role.upper()] = counts.astype(np.int32)
        masks.append(zones.is_unseen & (counts == 0))
    if prescription.field.has_cover:
        seen_m2 = np.where(zones.is_unseen, np.nan, zones.seen_m2)
        columns["COVER_PCT"] = (100 * zones.cover_m2 / seen_m2).round(1)
        masks.append(None)
    shapes = shapely.transform(zones.shapes, prescription.limits.plane.to_lon_lat)

    # Made elsewhere, since pyogrio cannot write to a folder of every name.
    with TemporaryDirectory() as folder, ExitStack() as placing:
        draft = Path(folder, "zones.shp")
        pyogrio.raw.write(
            draft,
            shapely.to_wkb(shapes),
            list(columns.values()),
            list(columns),
            masks,
            geometry_type="MultiPolygon",
            crs=WGS_84,
            encoding="UTF-8",
        )
        for new, target in zip(files_of(draft), files_of(out), strict=True):
            shutil.copyfile(new, placing.enter_context(staged(target)))
        # The .shp goes first and comes last, so old shapes can never be read with new rates.
        for old in [out, *map(out.with_suffix, _INDEX_ENDINGS)]:
            old.unlink(missing_ok=True)


def _strips(prescription: Prescription) -> _Zones:
    codes, allowed = prescription.codes.T, prescription.limits.allowed
    # Ground that was never seen has no counts, so it shares no strip with ground that has.
    is_counted = prescription.seen_m2.T > 0
    is_first = np.ones(codes.shape, bool)
    is_first[:, 1:] = (codes[:, 1:] != codes[:, :-1]) | (is_counted[:, 1:] != is_counted[:, :-1])
    firsts = np.flatnonzero(is_first)
    if len(firsts) > MAX_ZONES:
        raise WeedscoutError(
            f"the shapefile would have more than {MAX_ZONES:,} zones; "
            "give a larger section_width_m, or write ISOXML"
        )
    x, y = np.divmod(firsts, codes.shape[1])
    cells = np.array([x, y, x + 1, y + np.diff(firsts, append=codes.size)])
    kept = np.flatnonzero(codes[x, y])
    shapes = shapely.box(*cells[:, kept] * prescription.plan.spraying.section_width_m)
    is_cut = ~shapely.contains(allowed, shapes)
    # A buffer of nothing drops the lines along which a strip only touches the edge.
    shapes[is_cut] = shapely.buffer(shapely.intersection(shapes[is_cut], allowed), 0)
    is_filled = ~shapely.is_empty(shapes)
    shapes, kept = shapes[is_filled], kept[is_filled]

    rasters = [prescription.seen_m2, prescription.weed_cover_m2, *prescription.counts.values()]
    seen_m2, cover_m2, *counts = (
        np.add.reduceat(raster.T.ravel(), firsts)[kept] for raster in rasters
    )
    return _Zones(
        shapes, codes[x, y][kept], seen_m2, cover_m2, np.column_stack(counts), seen_m2 == 0
    )


def _no_spray_zones(prescription: Prescription) -> _Zones:
    field, shapes = prescription.field, prescription.limits.excluded
    counts = np.zeros((len(shapes), len(COUNTED_ROLES)), np.int64)
    if len(shapes):
        is_left_out = ~shapely.contains_xy(prescription.limits.allowed, field.positions)
        for column, role in enumerate(COUNTED_ROLES):
            is_counted = is_left_out & np.isin(field.kind_indices, field.kinds_with(role))
            points = shapely.STRtree(shapely.points(field.positions[is_counted]))
            counts[:, column] = np.bincount(points.query(shapes, "contains")[0], None, len(shapes))
    # Seen ground is measured only where it may be sprayed, so here no count is known to be zero.
    unmeasured = np.full(len(shapes), np.nan)
    return _Zones(
        shapes,
        np.zeros(len(shapes), np.uint8),
        unmeasured,
        unmeasured,
        counts,
        np.isnan(unmeasured),
    )
