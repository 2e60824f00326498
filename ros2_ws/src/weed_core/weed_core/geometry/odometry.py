"""The robot's recent poses. Points of the ground are complex: x + yj."""

import cmath
import math
from bisect import bisect_left
from typing import Any, NamedTuple

_KEPT_NS = 15 * 10**9
# No pose is made up across a longer silence.
MAX_GAP_NS = 1_100_000_000
# A camera or an antenna about this far from the axis is what a turn moves.
_TURN_RADIUS_M = 1.0
# Smaller movements do not add up, or a parked robot's jitter would count as travel.
_DEAD_BAND_M = 0.05
_MAX_SPEED_M_S, _USUAL_SPEED_M_S, _MAX_CORRECTION_M = 15.0, 3.0, 0.5
# A jump counts as so long a way that nothing known before it bears on what comes after.
JUMP_M = 1e6
# Tracks slip most in turns that are this fast and tight.
_PIVOT_RATE_RAD_S, _PIVOT_RADIUS_M, _PIVOT_WINDOW_NS = 0.15, 0.5, 200_000_000


class Pose(NamedTuple):
    position: complex
    yaw: float  # it goes on past a full turn
    travel_m: float  # driven and turned since the start

    def place(self, offset: complex) -> complex:
        """A point that is given forward and to the left of the robot."""
        return self.position + offset * cmath.rect(1, self.yaw)

    def movement_m(self, position: complex, yaw: float) -> float:
        return abs(position - self.position) + _TURN_RADIUS_M * abs(yaw - self.yaw)


def planar_pose(message: Any) -> tuple[complex, float]:
    """The position and yaw in a nav_msgs/Odometry."""
    point, turn = message.pose.pose.position, message.pose.pose.orientation
    sine = 2 * (turn.w * turn.z + turn.x * turn.y)
    yaw = math.atan2(sine, turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2)
    return complex(point.x, point.y), yaw


def _is_jump(last: Pose, position: complex, yaw: float, elapsed_ns: int) -> bool:
    excess_m = last.movement_m(position, yaw) - _MAX_CORRECTION_M
    if elapsed_ns <= MAX_GAP_NS:
        return excess_m > _MAX_SPEED_M_S * elapsed_ns / 1e9
    # A driver that comes back from a silence near its origin has restarted.
    return excess_m > (0 if abs(position) < 1 else _USUAL_SPEED_M_S * elapsed_ns / 1e9)


class Odometry:
    def __init__(self) -> None:
        self.frame_id = ""
        self.jumps = 0
        self.may_step_back = False  # the images' clock has, so an earlier stamp is no stray
        self._stamps: list[int] = []
        self._poses: list[Pose] = []
        self._anchor: Pose | None = None

    @property
    def newest_ns(self) -> int | None:
        return self._stamps[-1] if self._stamps else None

    @property
    def newest(self) -> Pose | None:
        return self._poses[-1] if self._poses else None

    def add(self, stamp_ns: int, position: complex, yaw: float) -> bool:
        """True if the pose has jumped."""
        if not (cmath.isfinite(position) and math.isfinite(yaw)):
            return False
        travel_m, has_jumped = 0.0, False
        if self._anchor:
            last, elapsed_ns = self._poses[-1], stamp_ns - self._stamps[-1]
            if elapsed_ns == 0 or (-MAX_GAP_NS < elapsed_ns < 0 and not self.may_step_back):
                return False  # repeated, or a little out of order
            yaw = last.yaw + math.remainder(yaw - last.yaw, math.tau)
            has_jumped = _is_jump(last, position, yaw, max(0, elapsed_ns))
            if elapsed_ns < 0:  # the clock was set back, and the way may go on
                self._stamps, self._poses = [], []
            moved_m = JUMP_M if has_jumped else self._anchor.movement_m(position, yaw)
            travel_m = max(last.travel_m, self._anchor.travel_m + moved_m)
        pose, self.may_step_back = Pose(position, yaw, travel_m), False
        if not self._anchor or travel_m - self._anchor.travel_m >= _DEAD_BAND_M:
            self._anchor = pose
        if has_jumped:
            self._stamps, self._poses, self.jumps = [], [], self.jumps + 1
        self._stamps.append(stamp_ns)
        self._poses.append(pose)
        if stamp_ns - self._stamps[0] > 2 * _KEPT_NS:
            old = bisect_left(self._stamps, stamp_ns - _KEPT_NS)
            del self._stamps[:old], self._poses[:old]
        return has_jumped

    def at(self, stamp_ns: int) -> Pose | None:
        later = bisect_left(self._stamps, stamp_ns)
        if later == len(self._stamps):
            return None
        end_ns, end = self._stamps[later], self._poses[later]
        if end_ns == stamp_ns:
            return end
        start_ns, start = self._stamps[later - 1], self._poses[later - 1]
        if not later or end_ns - start_ns > MAX_GAP_NS:
            return None
        share = (stamp_ns - start_ns) / (end_ns - start_ns)
        return Pose(
            start.position + share * (end.position - start.position),
            start.yaw + share * (end.yaw - start.yaw),
            start.travel_m + share * (end.travel_m - start.travel_m),
        )

    def is_pivoting(self, stamp_ns: int, pose: Pose) -> bool:
        if not (before := self.at(stamp_ns - _PIVOT_WINDOW_NS)):
            return False
        turn = abs(pose.yaw - before.yaw)
        is_fast = turn >= _PIVOT_RATE_RAD_S * _PIVOT_WINDOW_NS / 1e9
        return is_fast and abs(pose.position - before.position) < _PIVOT_RADIUS_M * turn
