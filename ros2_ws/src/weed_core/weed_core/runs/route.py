"""A finished run's way over the earth. Each pose is corrected by the fixes before and after it."""

import math
from typing import Any

import numpy as np

from weed_core.geometry.odometry import JUMP_M, Pose
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping.gnss_filter import (
    GATE_SIGMAS,
    MAX_HEADING_VARIANCE,
    Fix,
    GnssOdometryFilter,
    State,
    smooth,
)
from weed_core.mapping.records import PoseRecord, Row
from weed_core.runs.screening import Screening, Waypoint
from weed_core.runs.survey import Numbers

# A fix is called false from this far off the route, in metres and in its own sigmas.
_MIN_FALSE_M, _MIN_FALSE_SIGMAS = 0.2, 5.0
_MAX_LATENCY_DOUBT_M = 0.05
_SLIP_VARIANCE = 1.0


class SmoothedRoute:
    def __init__(self) -> None:
        self.poses: list[list[float]] = []
        self.notes: list[str] = []
        self._plane = LocalPlane(0, 0)
        self._stamps: list[float] = []
        self._fixes: dict[int, list[float]] = {}
        self._other_poses: dict[int, Pose | None] = {}

    def add(self, record: PoseRecord) -> None:
        """Raises TypeError or ValueError for a damaged one."""
        stamp_s, (x, y, yaw, travel_m) = float(record.stamp), map(float, record.pose)
        if record.fix and record.antenna:
            (latitude, longitude, sigma_m), (forward_m, left_m) = record.fix, record.antenna
            if not sigma_m > 0:
                raise ValueError
            row = latitude, longitude, sigma_m, forward_m, left_m, record.doubt_m or 0
            numbers = list(map(float, row))
            if (other := record.other_pose) is not None:
                self._other_poses[len(self.poses)] = _pose_of(other) if other else None
            self._fixes[len(self.poses)] = numbers
        self.poses.append([x, y, yaw, travel_m])
        self._stamps.append(stamp_s)

    def finish(self) -> bool:
        """Whether any of it is tied to the earth."""
        self._poses = np.reshape(self.poses, (-1, 4))
        if not self._fixes:
            return False
        # Not around the first fix, which may be anywhere.
        self._plane = LocalPlane(*sorted(self._fixes.values())[len(self._fixes) // 2][:2])
        screening = self._screen()
        waypoints, fixes = screening.waypoints, screening.believed()
        states = _smoothed(screening, fixes)
        if fitting := {
            index: fix
            for index, (_, pose, fix) in screening.readings.items()
            if index not in fixes
            and states[index].factor_variance < MAX_HEADING_VARIANCE
            and states[index].position_variance < (GATE_SIGMAS * fix.sigma_m) ** 2
            and states[index].miss(pose, fix).fits
        }:
            states = _smoothed(screening, fixes | fitting)
        self._columns = [np.array(column) for column in zip(*states, strict=True)]
        if not (self._columns[-1] < MAX_HEADING_VARIANCE).any():
            self.notes.append(
                "it drove too short a way for its GNSS fixes to show the heading"
                if fixes
                else "its GNSS fixes do not move as its odometry does, so they are not used"
            )
            return False
        self._poses = np.array(
            [(p.position.real, p.position.imag, *p[1:]) for _, p, _ in waypoints]
        )
        # A receiver's lasting error is in every position, however many fixes there are.
        errors_m = [math.hypot(fix.sigma_m, fix.doubt_m) for fix in fixes.values()]
        self._bias_m = np.interp(self._poses[:, 3], self._poses[list(fixes), 3], errors_m)
        self._note_faults(screening, states)
        return True

    def _screen(self) -> Screening:
        """Where a fix's time is in doubt, the stops and turns of the drive settle it."""
        waypoints = [
            Waypoint(stamp_s, _pose_of(pose), self._fix_at(index))
            for index, (stamp_s, pose) in enumerate(zip(self._stamps, self.poses, strict=True))
        ]
        screening = Screening(waypoints)
        if not any(self._other_poses.values()):
            return screening
        other = Screening(self._retimed(waypoints, _MAX_LATENCY_DOUBT_M, is_moved=True))
        if abs(other.misfit - screening.misfit) < GATE_SIGMAS**2:
            return Screening(self._retimed(waypoints, math.inf, is_moved=False))
        return other if other.misfit < screening.misfit else screening

    def _retimed(self, waypoints: list[Waypoint], most_m: float, is_moved: bool) -> list[Waypoint]:
        """Fixes are doubted by half the way between their two poses, up to `most_m`."""
        apart_m = {
            index: abs(other.position - waypoints[index].pose.position)
            for index, other in self._other_poses.items()
            if other
        }
        retimed, furthest_m = list(waypoints), max(apart_m.values(), default=0.0)
        for index, other in self._other_poses.items():
            stamp_s, pose, fix = waypoints[index]
            doubt_m = min(apart_m.get(index, furthest_m) / 2, most_m)
            fix = fix and fix._replace(doubt_m=max(fix.doubt_m, doubt_m))
            if is_moved:
                pose, fix = (other, fix) if other else (pose, None)
            retimed[index] = Waypoint(stamp_s, pose, fix)
        return sorted(retimed, key=lambda waypoint: waypoint.pose.travel_m)

    def _fix_at(self, index: int) -> Fix | None:
        if index not in self._fixes:
            return None
        latitude, longitude, sigma_m, forward_m, left_m, doubt_m = self._fixes[index]
        antenna = complex(forward_m, left_m)
        return Fix(self._plane.position(latitude, longitude), sigma_m, antenna, doubt_m)

    def _note_faults(self, screening: Screening, states: list[State]) -> None:
        false_m = [
            miss_m
            for index, (_, pose, fix) in screening.readings.items()
            if states[index].factor_variance < MAX_HEADING_VARIANCE
            and (miss_m := abs(states[index].miss(pose, fix).offset))
            > max(_MIN_FALSE_M, _MIN_FALSE_SIGMAS * fix.sigma_m)
        ]
        if false_m:
            self.notes.append(
                f"the other GNSS fixes overruled {len(false_m)} of its {len(self._fixes)}, "
                f"which had jumped by up to {max(false_m):.1f} m"
            )
        if screening.unresolved_m > _MIN_FALSE_M:
            self.notes.append(
                f"its GNSS fixes jumped by {screening.unresolved_m:.1f} m and did not come back, "
                "so the map may be that far out of place"
            )

    def on_earth(self, poses: Numbers, offsets: Any) -> tuple[Numbers, Numbers]:
        """Longitudes and latitudes, NaN where the heading is unknown, and their sigmas.

        `poses` is (n, 4), and `offsets` is (n, k): complex, forward and to the left of each.
        """
        travel_m = self._poses[:, 3]
        nearest = np.searchsorted((travel_m[1:] + travel_m[:-1]) / 2, poses[:, 3:])
        state = State(*(column[nearest] for column in self._columns))
        steps = poses[:, :2] - self._poses[nearest[:, 0], :2]
        arms = offsets * np.exp(1j * poses[:, 2:3])
        positions, variances = state.place(steps[:, :1] + 1j * steps[:, 1:], arms)
        is_known = state.factor_variance < MAX_HEADING_VARIANCE
        latitudes, longitudes = self._plane.degrees(np.where(is_known, positions, np.nan * 1j))
        sigmas_m = np.sqrt(np.maximum(variances, 0) + self._bias_m[nearest] ** 2)
        return np.stack([longitudes, latitudes], axis=-1), sigmas_m

    def in_odometry(self, poses: Numbers, offsets: Any) -> tuple[Numbers, Numbers]:
        """As `on_earth`, in metres. The odometry's own drift is not known, so it adds no sigma.

        After a jump the route goes on from where it was, unless a bag has started again.
        """
        points = poses[:, :1] + 1j * poses[:, 1:2] + offsets * np.exp(1j * poses[:, 2:3])
        for index in np.flatnonzero(np.diff(self._poses[:, 3]) >= JUMP_M / 2)[::-1]:
            if self._stamps[index + 1] > self._stamps[index]:
                (x, y, yaw, travel_m), (new_x, new_y, new_yaw, _) = self._poses[index : index + 2]
                later = poses[:, 3] > travel_m + JUMP_M / 2
                turn = np.exp(1j * (yaw - new_yaw))
                points[later] = complex(x, y) + turn * (points[later] - complex(new_x, new_y))
        return np.stack([points.real, points.imag], axis=-1), np.zeros(points.shape)


def _pose_of(row: Row) -> Pose:
    x, y, yaw, travel_m = map(float, row)
    return Pose(complex(x, y), yaw, travel_m)


def _smoothed(screening: Screening, fixes: dict[int, Fix]) -> list[State]:
    waypoints = screening.waypoints
    gnss, priors, states = GnssOdometryFilter(), [], []
    for index, (stamp_s, pose, _) in enumerate(waypoints):
        gnss.advance(pose)
        if index in screening.slips:
            gnss.loosen(_SLIP_VARIANCE, _SLIP_VARIANCE * screening.slips[index])
        priors.append(gnss.correct(pose, stamp_s, fixes[index]) if index in fixes else gnss.state)
        states.append(gnss.state)
    for index in reversed(range(len(waypoints) - 1)):
        pose, following = waypoints[index].pose, waypoints[index + 1].pose
        if following.travel_m - pose.travel_m < JUMP_M / 2:
            step = following.position - pose.position
            states[index] = smooth(states[index], step, priors[index + 1], states[index + 1])
    return states
