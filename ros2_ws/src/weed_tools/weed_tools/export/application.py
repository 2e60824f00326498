"""What the robot's own sprayer did in a map's runs. Every pass counts, since each used liquid."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import shapely

from weed_core.mapping.spray_report import NOT_REACHED, SPRAYED
from weed_core.runs.as_applied import AsApplied
from weed_core.runs.survey import Numbers, Texts
from weed_tools.export.field_map import FieldMap, Mask, Polygons, signed_areas
from weed_tools.export.overlap import Sightings, each_once

# Less than the map allows: a neighbour that was sprayed must not hide a miss.
_SAME_WEED_M = (0.1, 0.1)


@dataclass(frozen=True)
class Application:
    """Positions are the map's."""

    is_dry_run: bool
    saved: float | None  # the share of a blanket spray's liquid
    litres: tuple[float, float] | None  # used, and in a blanket spray
    patches: Numbers  # (n, 4, 2)
    label: Texts  # of each weed that it saw; one that was sprayed twice stands twice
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
    parts = [part for run in field.surveys for part in run.spraying]
    groups = ([part for part in parts if part.is_dry_run == is_dry] for is_dry in (False, True))
    return [_joined(field, group) for group in groups if group]


def _joined(field: FieldMap, parts: list[AsApplied]) -> Application:
    is_dry_run, open_s, blanket_s, flows_l_min, *columns = zip(*parts, strict=True)
    patches, labels, outcomes, positions, travel_m = map(np.concatenate, columns)
    if field.crs:
        patches, positions = field.from_degrees(patches), field.from_degrees(positions)
    has_flow = all(flows_l_min)
    weights = np.divide(flows_l_min, 60) if has_flow else np.ones(len(parts))
    used, blanket = (float(weights @ times_s) for times_s in (open_s, blanket_s))
    saved = max(0.0, 1 - used / blanket) if blanket else None
    litres = (used, blanket) if has_flow else None
    visits = np.repeat(np.arange(len(parts)), [len(part.label) for part in parts])
    nothing = np.zeros(len(labels))
    sightings = Sightings(positions, visits, labels, nothing.astype(bool), nothing, travel_m)
    is_listed = _listed(sightings, outcomes, patches)
    weeds = labels[is_listed], outcomes[is_listed], positions[is_listed]
    return Application(is_dry_run[0], saved, litres, patches, *weeds)


def _listed(sightings: Sightings, outcomes: Texts, patches: Numbers) -> Mask:
    """A weed is a miss once at most, and none if another pass of its run or a later run hit it."""
    is_listed, is_beside = np.ones(len(outcomes), bool), outcomes == NOT_REACHED
    # The camera sees wider than the boom, so also the weeds that the next pass sprays.
    beside, wet = np.flatnonzero(is_beside), shapely.STRtree(shapely.polygons(patches))
    is_wet = wet.query(shapely.points(sightings.position[beside]), "intersects")[0]
    is_listed[beside[is_wet]] = False
    # Of a run's sightings the first in this order stands.
    order = np.lexsort((is_beside, outcomes != SPRAYED))
    order = order[is_listed[order] & ~np.isnan(sightings.position[order, 0])]
    is_listed[order] = each_once(sightings, order, np.zeros(len(order), bool), _SAME_WEED_M)
    return np.asarray(is_listed | (outcomes == SPRAYED))
