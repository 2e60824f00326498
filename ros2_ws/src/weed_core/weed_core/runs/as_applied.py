"""What a run's sprayer did, from its records."""

from array import array
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common.labels import as_unicode
from weed_core.mapping.records import SprayRecord

Numbers = NDArray[np.float64]


class AsApplied(NamedTuple):
    is_dry_run: bool  # so all of this is what would have been done
    open_s: float  # of all nozzles together
    blanket_s: float  # the same, in a blanket spray
    flow_l_min: float  # of one nozzle; 0 is unknown
    patches: Numbers  # (n, 4, 2): the wetted ground
    # Each weed that it saw, once for each pass. One that has no position has NaN.
    label: NDArray[np.object_]
    outcome: NDArray[np.object_]
    position: Numbers
    travel_m: Numbers  # of the robot, when it had passed the weed


class AsAppliedReader:
    """A sprayer may be restarted within a run, so dry runs and real ones are kept apart."""

    def __init__(self) -> None:
        self._parts: dict[tuple[bool, float], _Part] = {}

    def take(self, record: SprayRecord) -> None:
        """Raises TypeError or ValueError for a damaged one."""
        x, y, yaw, travel_m = record.pose
        pose = [x, y, yaw, travel_m]
        patches = np.array([[*pose, *patch] for patch in record.patches], float).reshape(-1, 12)
        places = np.array([[*pose, x, y] for _, _, _, x, y in record.weeds], float)
        names = [(as_unicode(label), as_unicode(outcome)) for _, label, outcome, *_ in record.weeds]
        times_s = np.array([record.open_s, record.blanket_s], float)
        part = self._parts.setdefault((bool(record.is_dry_run), float(record.flow_l_min)), _Part())
        part.patches.frombytes(patches.tobytes())
        part.places.frombytes(places.tobytes())
        part.names += names
        part.times_s += times_s

    def placed(self, place: Callable[[Numbers, Any], tuple[Numbers, Numbers]]) -> list[AsApplied]:
        def positions(values: "array[float]", points: int) -> Numbers:
            rows = np.reshape(values, (-1, 4 + 2 * points))
            return place(rows[:, :4], rows[:, 4::2] + 1j * rows[:, 5::2])[0]

        applied = []
        for (is_dry_run, flow_l_min), part in self._parts.items():
            patches, (open_s, blanket_s) = positions(part.patches, 4), part.times_s.tolist()
            labels, outcomes = np.array(part.names, object).reshape(-1, 2).T
            patches, places = patches[~np.isnan(patches[:, 0, 0])], positions(part.places, 1)[:, 0]
            weeds = labels, outcomes, places, np.array(part.places[3::6])
            applied.append(AsApplied(is_dry_run, open_s, blanket_s, flow_l_min, patches, *weeds))
        return applied


class _Part:
    def __init__(self) -> None:
        self.patches, self.places, self.times_s = array("d"), array("d"), np.zeros(2)
        self.names: list[tuple[str, str]] = []
