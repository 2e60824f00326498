"""Telling a plant that has come into view again from a new one."""

from collections import OrderedDict
from collections.abc import Iterable

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.roles import UNKNOWN
from weed_core.mapping.counter import Candidate, Place
from weed_core.mapping.memory import Memory, Remembered

# Over so many diagonals of the view, the odometry is trusted to find a plant again.
RECENT_DIAGONALS = 2.5
_RECENT_PLANTS, _EARLIER_PLANTS = 5000, 50_000
_MIN_REACH_M, _REACH_IN_SIZES, _SLIP = 0.03, 0.4, 0.03
# Late stamps misplace a plant one way when driving forward, and the other way in reverse.
_TIMING_ERROR_M = 0.06
# With a worse position, the nearest plant of an earlier pass is as likely another one.
_MAX_SIGMA_M, _MAX_ODOMETRY_M = 0.1, 20.0
_EARTH_REACH = 2.0  # both sightings have the receiver's error too
_MAX_SIZE_RATIO = 1.4


class RevisitFilter:
    def __init__(self) -> None:
        self._by_id: OrderedDict[int, Remembered] = OrderedDict()
        self._on_earth = Memory(_EARLIER_PLANTS)
        self.forget_odometry()

    def forget_odometry(self) -> None:
        self._recent, self._by_odometry = Memory(_RECENT_PLANTS), Memory(_RECENT_PLANTS)

    def note_in_view(self, ids: Iterable[int], stamp_ns: int) -> None:
        for plant in ids:
            if plant in self._by_id:
                self._by_id[plant].last_ns = stamp_ns

    def is_recent(self, candidate: Candidate, place: Place, camera: str) -> bool:
        """After reversing, where following has failed, or where two cameras overlap."""
        plant = _remembered(candidate, place, place.pose.place(place.offset), camera)
        self._by_id[candidate.id] = plant
        if len(self._by_id) > _RECENT_PLANTS:
            self._by_id.popitem(last=False)

        def reach_m(other: Remembered) -> float:
            travel_m = abs(plant.travel_m - other.travel_m)
            were_together = any(
                seen.camera == camera
                and seen.last_ns >= plant.first_ns
                and plant.last_ns >= seen.first_ns
                for seen in (other, *other.twins)
            )
            if were_together or travel_m > RECENT_DIAGONALS * place.diagonal_m:
                return 0.0
            return _reach_m(plant, other) + _TIMING_ERROR_M + _SLIP * travel_m

        if same := self._recent.swap(plant, reach_m):
            plant.twins = tuple(seen for seen in (same, *same.twins) if seen.camera != camera)
            same.twins = ()
        return same is not None

    def is_from_earlier_pass(
        self, candidate: Candidate, place: Place, earth: tuple[complex, float] | None
    ) -> bool:
        """Strict, since a false match would hide a weed from the implement."""
        earth = earth if earth and earth[1] <= _MAX_SIGMA_M else None
        plant = _remembered(candidate, place, place.pose.place(place.offset))
        plant.is_on_earth = earth is not None

        def reach_m(other: Remembered) -> float:
            smaller, larger = sorted((plant.size_m, other.size_m))
            is_alike = plant.label in (other.label, UNKNOWN) and larger <= _MAX_SIZE_RATIO * smaller
            is_earlier = abs(plant.travel_m - other.travel_m) > place.diagonal_m
            return _reach_m(plant, other) if is_alike and is_earlier else 0.0

        def odometry_reach_m(other: Remembered) -> float:
            has_drifted = abs(plant.travel_m - other.travel_m) > _MAX_ODOMETRY_M
            return 0.0 if has_drifted or (earth and other.is_on_earth) else reach_m(other)

        same = self._by_odometry.swap(plant, odometry_reach_m)
        if earth:
            there = _remembered(candidate, place, earth[0])
            same = self._on_earth.swap(there, lambda other: _EARTH_REACH * reach_m(other)) or same
        return same is not None


def _remembered(
    candidate: Candidate, place: Place, position: complex, camera: str = FIRST_CAMERA
) -> Remembered:
    label, travel_m = candidate.name.label, place.pose.travel_m
    return Remembered(
        position, label, place.size_m, travel_m, candidate.first_ns, candidate.last_ns, camera
    )


def _reach_m(plant: Remembered, other: Remembered) -> float:
    return max(_MIN_REACH_M, _REACH_IN_SIZES * max(plant.size_m, other.size_m))
