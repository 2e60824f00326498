"""A plan's boundary less its no-spray zones, for the robot's own sprayer."""

from typing import Any

import shapely

from weed_core.common.errors import WeedscoutError
from weed_core.spraying.area import MAX_CORNERS
from weed_tools.export.field_map import FieldMap
from weed_tools.export.prescription.limits import find_limits, find_limits_unseen
from weed_tools.export.prescription.outlines import polygons_of
from weed_tools.export.prescription.plan import PrescriptionPlan
from weed_tools.export.summary import counted

_TOLERANCE_M = 0.02


def spray_area(plan: PrescriptionPlan, field: FieldMap | None) -> tuple[dict[str, Any], list[str]]:
    """A GeoJSON multi-polygon, and notes for the user."""
    if field:
        field.need_seen_ground("--run")
    limits = find_limits(field, plan) if field else find_limits_unseen(plan)
    # Drawn in by as much as simplifying may push an edge out.
    allowed = limits.allowed.buffer(-_TOLERANCE_M, join_style="mitre").simplify(_TOLERANCE_M)
    if not 0 < (corners := shapely.get_num_coordinates(allowed)) <= MAX_CORNERS:
        raise WeedscoutError(f"the area has {corners} corners; the robot takes 3 to {MAX_CORNERS}")
    degrees = shapely.multipolygons(
        polygons_of(shapely.transform(allowed, limits.plane.to_lon_lat))
    )
    dry = f"{counted(len(limits.excluded), 'zone')} of {shapely.area(limits.excluded).sum():.0f} m2"
    summary = f"spraying is allowed on {allowed.area:.0f} m2, and not in {dry}"
    return shapely.geometry.mapping(degrees), [summary, *limits.notes]
