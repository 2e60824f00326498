"""What the robot's own sprayer did in a map's runs. Every pass counts, since each used liquid."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from weed_core.mapping.spray_report import SPRAYED
from weed_core.runs.as_applied import AsApplied
from weed_core.runs.survey import Numbers, Texts
from weed_tools.export.field_map import FieldMap, Polygons

# Neighbouring nozzles' patches are joined across the cracks that rounding leaves.
_CRACK_M = 0.002


@dataclass(frozen=True)
class Application:
    """Positions are the map's."""

    is_dry_run: bool
    saved: float | None  # the share of a blanket spray's liquid
    litres: tuple[float, float] | None  # used, and in a blanket spray
    patches: Numbers  # (n, 4, 2)
    label: Texts  # of each weed that it saw
    outcome: Texts
    position: Numbers

    @property
    def sprayed(self) -> int:
        return int((self.outcome == SPRAYED).sum())

    @property
    def reasons(self) -> list[tuple[str, int]]:
        """Why weeds were not sprayed, the commonest first."""
        return Counter(self.outcome[self.outcome != SPRAYED].tolist()).most_common()

    @cached_property
    def wet(self) -> Polygons:
        """They do not overlap."""
        patches = shapely.convex_hull(shapely.multipoints(self.patches))
        grown = shapely.buffer(patches, _CRACK_M, join_style="mitre")
        joined = shapely.get_parts(shapely.disjoint_subset_union_all(grown))
        wet = shapely.get_parts(shapely.buffer(joined, -_CRACK_M, join_style="mitre"))
        return np.asarray(wet[shapely.area(wet) > 0])

    @property
    def wet_m2(self) -> float:
        return float(shapely.area(self.wet).sum())


def applications_of(field: FieldMap) -> list[Application]:
    """One for the runs that sprayed, and one for the dry runs, where there are any."""
    parts = [part for run in field.surveys for part in run.spraying]
    groups = ([part for part in parts if part.is_dry_run == is_dry] for is_dry in (False, True))
    return [_joined(field, group) for group in groups if group]


def _joined(field: FieldMap, parts: list[AsApplied]) -> Application:
    is_dry_run, open_s, blanket_s, flows_l_min, *columns = zip(*parts, strict=True)
    patches, labels, outcomes, positions = map(np.concatenate, columns)
    if field.crs:
        patches, positions = field.from_degrees(patches), field.from_degrees(positions)
    has_flow = all(flows_l_min)
    weights = np.divide(flows_l_min, 60) if has_flow else np.ones(len(parts))
    used, blanket = (float(weights @ times_s) for times_s in (open_s, blanket_s))
    saved = max(0.0, 1 - used / blanket) if blanket else None
    litres = (used, blanket) if has_flow else None
    return Application(is_dry_run[0], saved, litres, patches, labels, outcomes, positions)
