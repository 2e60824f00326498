"""What the robot's own sprayer did in a map's runs. Every pass counts, since each used liquid."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import shapely

from weed_core.mapping.spray_report import NOT_REACHED, SPRAYED
from weed_core.runs.as_applied import AsApplied
from weed_core.runs.survey import Numbers, Texts
from weed_tools.export.field_map import FieldMap, Mask, Polygons, signed_areas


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
    def is_missed(self) -> Mask:
        """For each weed: whether it was not sprayed, and has a position."""
        return np.asarray((self.outcome != SPRAYED) & ~np.isnan(self.position[:, 0]))

    @property
    def reasons(self) -> list[tuple[str, int]]:
        """Why weeds were not sprayed, the commonest first."""
        return Counter(self.outcome[self.outcome != SPRAYED].tolist()).most_common()

    @property
    def wet(self) -> Polygons:
        return np.asarray(shapely.convex_hull(shapely.multipoints(self.patches)))

    @property
    def wet_m2(self) -> float:
        return float(np.abs(signed_areas(self.patches)).sum())


def applications_of(field: FieldMap) -> list[Application]:
    """One for the runs that sprayed, and one for the dry runs, where there are any."""
    parts = [_without_neighbours(part) for run in field.surveys for part in run.spraying]
    groups = ([part for part in parts if part.is_dry_run == is_dry] for is_dry in (False, True))
    return [_joined(field, group) for group in groups if group]


def _without_neighbours(part: AsApplied) -> AsApplied:
    """The camera sees wider than the boom, so also the weeds that the next pass sprays."""
    beside = np.flatnonzero(part.outcome == NOT_REACHED)
    wet = shapely.STRtree(shapely.polygons(part.patches))
    is_kept = np.ones(len(part.outcome), bool)
    is_kept[beside[wet.query(shapely.points(part.position[beside]), "intersects")[0]]] = False
    return part._replace(
        label=part.label[is_kept], outcome=part.outcome[is_kept], position=part.position[is_kept]
    )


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
