"""Where the robot truly is, in the drive's frame: x ahead and y left of it as it starts."""

import bisect
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_sim.settings import DriveSettings

_PIVOT_S = 2.0  # for a quarter turn
_STEP_M, _WEAVE_M, _SWING_M = 0.02, 6.0, 8.0


class TruePose(NamedTuple):
    x_m: float
    y_m: float
    yaw: float

    def after(self, distance_m: float, turn: float) -> "TruePose":
        midway = self.yaw + turn / 2
        return TruePose(
            self.x_m + distance_m * math.cos(midway),
            self.y_m + distance_m * math.sin(midway),
            self.yaw + turn,
        )

    @property
    def rotation(self) -> NDArray[np.float64]:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin], [sin, cos]])

    def place(self, on_robot_m: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points given as forward and left of the robot, in the drive's frame."""
        return on_robot_m @ self.rotation.T + (self.x_m, self.y_m)


class PlannedRoute:
    """Stretches and pivots, one after another."""

    def __init__(self, settings: DriveSettings) -> None:
        half_m = settings.length_m / 2
        moves = [(half_m, 0.0), (-settings.reverse_m, 0.0), (settings.reverse_m + half_m, 0.0)]
        if _varies(settings) and not settings.reverse_m:
            moves = [(settings.length_m, 0.0)]
        for row in range(1, settings.rows):
            pivot = (0.0, math.pi / 2 if row % 2 else -math.pi / 2)
            moves += [pivot, (settings.row_spacing_m, 0.0), pivot, (settings.length_m, 0.0)]
        steps = [step for move in moves if any(move) for step in _steps(*move, settings)]
        self._moves = [step[:2] for step in steps]
        self._times_s, self._poses = [0.0], [TruePose(0.0, 0.0, 0.0)]
        for distance_m, turn, duration_s in steps:
            self._times_s.append(self._times_s[-1] + duration_s)
            self._poses.append(self._poses[-1].after(distance_m, turn))
        self.duration_s = self._times_s[-1]

    def pose_at(self, time_s: float) -> TruePose:
        """Before the start and after the end, the robot stands."""
        if not 0 < time_s < self.duration_s:
            return self._poses[-1 if time_s > 0 else 0]
        move = bisect.bisect_right(self._times_s, time_s) - 1
        start_s, end_s = self._times_s[move : move + 2]
        share = (time_s - start_s) / (end_s - start_s)
        distance_m, turn = self._moves[move]
        return self._poses[move].after(share * distance_m, share * turn)


def _varies(settings: DriveSettings) -> bool:
    return bool(settings.curve_deg_m or settings.slowest_m_s)


def _steps(distance_m: float, turn: float, settings: DriveSettings) -> list[tuple[float, ...]]:
    """A move in pieces of even speed and curvature: each one's distance, turn and duration."""
    if turn or not _varies(settings):
        return [(distance_m, turn, _PIVOT_S if turn else abs(distance_m) / settings.speed_m_s)]
    count = math.ceil(abs(distance_m) / _STEP_M)
    step_m = distance_m / count
    phases = math.tau * abs(step_m) * (np.arange(count) + 0.5)
    # Whole weaves, so that the stretch ends with the heading that it began with.
    weave_m = abs(distance_m) / max(1, round(abs(distance_m) / _WEAVE_M))
    turns = math.radians(settings.curve_deg_m) * step_m * np.cos(phases / weave_m)
    slowest_m_s, swings = settings.slowest_m_s or settings.speed_m_s, np.cos(phases / _SWING_M)
    speeds_m_s = slowest_m_s + (settings.speed_m_s - slowest_m_s) * (1 - swings) / 2
    return [(step_m, *step) for step in np.column_stack([turns, abs(step_m) / speeds_m_s]).tolist()]
