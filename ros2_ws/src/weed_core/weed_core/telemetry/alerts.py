"""Watch-listed plants become alerts: one for each patch, however long the station is away.

Patches follow from the run's lines alone, so reading a run again gives the same alerts.
"""

import cmath
import math
from dataclasses import astuple, dataclass

from weed_core.geometry.odometry import JUMP_M
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping.records import PlantRecord, Row, TileRecord, ViewRecord
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.records import Alert, AlertBacklog, Position

Line = PlantRecord | TileRecord
_SAME_PATCH_M = 3.0
# Plants with no place at all are told apart by their time.
_SAME_MOMENT_S = 60.0
_FRESH_FIX_S = 5.0
# More than this take several packets, so their number and extent go first.
_MAX_WAITING = 6
_METRES_PER_DEGREE = 110_000
# Two tiles of one frame show the heading if they lie this far apart.
_MIN_BASELINE_M = 0.2


@dataclass
class _Patch:
    """A row of the outbox's `patches`. All but the count are those of its first plant."""

    run: int
    number: int
    kind: int
    count: int
    score: float
    plant: int | None
    stamp: float
    is_placed: bool  # if not, a position is the robot's own
    latitude: float | None = None
    longitude: float | None = None
    x_m: float | None = None  # in the odometry's frame
    y_m: float | None = None
    travel_m: float | None = None

    @property
    def position(self) -> Position | None:
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude

    def offset_from(self, point: complex, travel_m: float) -> complex | None:
        """In the odometry's frame, unless that has jumped in between."""
        if self.x_m is None or self.y_m is None or self.travel_m is None:
            return None
        is_comparable = abs(travel_m - self.travel_m) < JUMP_M / 2
        return complex(self.x_m, self.y_m) - point if is_comparable else None

    def holds(self, new: "_Patch") -> bool:
        if not self.is_placed and new.x_m is not None:
            offset = self.offset_from(complex(new.x_m, new.y_m or 0), new.travel_m or 0)
            return offset is not None and abs(offset) <= _SAME_PATCH_M
        if self.position and new.position:
            apart_m = abs(LocalPlane(*self.position).position(*new.position))
            return self.is_placed == new.is_placed and apart_m <= _SAME_PATCH_M
        return self.position == new.position and abs(self.stamp - new.stamp) <= _SAME_MOMENT_S


class AlertTally:
    """For one batch of a run's lines, within one of the outbox's transactions."""

    def __init__(self, outbox: Outbox, run: int, age_s: float) -> None:
        self._outbox, self._run, self._age_s = outbox, run, age_s
        self._has_changed = False
        self._first_tile: TileRecord | None = None  # of a frame
        self._may_have_unplaced = True

    def add(self, line: Line, number: int, kind: int, count: int, fix: Row | None) -> None:
        """`fix` is the robot's last stamp, latitude and longitude."""
        fix_s, *robots_place = fix or (0.0,)
        plant, stamp = (line.id, line.stamp) if isinstance(line, PlantRecord) else (None, fix_s)
        if abs(stamp - fix_s) > _FRESH_FIX_S:
            robots_place = []
        new = _Patch(self._run, number, kind, count, line.score, plant, stamp, bool(line.earth))
        if position := line.earth or robots_place:
            new.latitude, new.longitude = position
        if line.pose:
            point = _in_odometry(line, line.pose)
            new.x_m, new.y_m, new.travel_m = point.real, point.imag, line.pose[3]
        near = self._patches(
            "kind = ?2 AND (NOT is_placed OR abs(latitude - ?3) < ?4)",
            *(kind, new.latitude, _SAME_PATCH_M / _METRES_PER_DEGREE),
        )
        if old := next((patch for patch in near if patch.holds(new)), None):
            old.count += count
        self._put(old or new)
        self._may_have_unplaced |= not new.is_placed

    def place_plant(self, plant: int, earth: Row) -> None:
        """One that was counted before it had a place."""
        for patch in self._patches("NOT is_placed AND plant = ?2", plant):
            self._place(patch, (earth[0], earth[1]))

    def place_earlier(self, line: ViewRecord | TileRecord) -> None:
        """Ground that is on the earth places what came before the heading was known."""
        if not (self._may_have_unplaced and line.pose and line.earth):
            return
        plane, point = LocalPlane(*line.earth[:2]), _in_odometry(line, line.pose)
        if isinstance(line, ViewRecord):
            turn = line.earth[2] - line.pose[2]
        else:
            if not ((other := self._first_tile) and other.earth and other.pose == line.pose):
                self._first_tile = line
                return
            if abs(way := _in_odometry(other, line.pose) - point) < _MIN_BASELINE_M:
                return
            turn = cmath.phase(plane.position(*other.earth) / way)
        for patch in self._patches("NOT is_placed"):
            if (offset := patch.offset_from(point, line.pose[3])) is not None:
                self._place(patch, plane.degrees(offset * cmath.rect(1, turn)))
        self._may_have_unplaced = False

    def finish(self, totals: list[int]) -> None:
        """`totals` has the run's count of each kind, from kind 1."""
        is_waiting = "number IN (SELECT number FROM records WHERE type = 'Alert' AND scope = ?1)"
        if not self._has_changed or len(waiting := self._patches(is_waiting)) <= _MAX_WAITING:
            return
        for kind in {patch.kind for patch in waiting}:
            places = [patch.position for patch in waiting if patch.kind == kind and patch.position]
            backlog = AlertBacklog(self._run, kind, totals[kind - 1], 0, *_circle_around(places))
            self._outbox.put(backlog, kind, self._age_s)

    def _patches(self, condition: str, *values: object) -> list[_Patch]:
        query = f"SELECT * FROM patches WHERE run = ?1 AND {condition} ORDER BY number"
        return [_Patch(*row) for row in self._outbox.database.execute(query, (self._run, *values))]

    def _place(self, patch: _Patch, position: Position) -> None:
        patch.is_placed, (patch.latitude, patch.longitude) = True, position
        self._put(patch)

    def _put(self, patch: _Patch) -> None:
        alert = Alert(
            patch.run, patch.number, patch.kind, patch.count, 0, patch.score, patch.position
        )
        self._outbox.put(alert, alert.number, self._age_s)
        row = astuple(patch)
        marks = ", ".join("?" * len(row))
        self._outbox.database.execute(f"REPLACE INTO patches VALUES ({marks})", row)
        self._has_changed = True


def _in_odometry(line: Line | ViewRecord, pose: Row) -> complex:
    offset = 0j
    if isinstance(line, PlantRecord) and line.offset:
        offset = complex(*line.offset)
    elif isinstance(line, TileRecord) and line.corners:
        offset = sum(complex(*corner) for corner in line.corners) / len(line.corners)
    return complex(*pose[:2]) + offset * cmath.rect(1, pose[2])


def _circle_around(places: list[Position]) -> tuple[Position | None, int]:
    if not places:
        return None, 0
    plane = LocalPlane(*places[0])
    points = [plane.position(*place) for place in places]
    east, north = [point.real for point in points], [point.imag for point in points]
    middle = complex(min(east) + max(east), min(north) + max(north)) / 2
    radius_m = max(abs(point - middle) for point in points) + _SAME_PATCH_M
    return plane.degrees(middle), math.ceil(radius_m)
