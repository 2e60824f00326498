"""A finished run's way over the earth. Each pose is corrected by the fixes before and after it."""

from typing import Any

import numpy as np

from weed_core.geometry.odometry import JUMP_M, Pose
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping.gnss_filter import (
    MAX_HEADING_VARIANCE,
    Fix,
    GnssOdometryFilter,
    State,
    smooth,
)
from weed_core.mapping.records import PoseRecord
from weed_core.runs.survey import Numbers


class SmoothedRoute:
    def __init__(self) -> None:
        self.poses: list[list[float]] = []
        self.has_fixes = False
        self._plane = LocalPlane(0, 0)
        self._gnss_filter = GnssOdometryFilter()
        self._predicted: list[State] = []
        self._states: list[State] = []
        self._stamps: list[float] = []
        self._fix_sigmas_m: list[float] = []

    def add(self, record: PoseRecord) -> None:
        x, y, yaw, travel_m = record.pose
        pose = Pose(complex(x, y), yaw, travel_m)
        self._gnss_filter.advance(pose)
        predicted, sigma_m = self._gnss_filter.state, np.nan
        if record.fix and record.antenna:
            latitude, longitude, sigma_m = record.fix
            if not self.has_fixes:
                self._plane, self.has_fixes = LocalPlane(latitude, longitude), True
            antenna = complex(*record.antenna)
            fix = Fix(self._plane.position(latitude, longitude), sigma_m, antenna)
            self._gnss_filter.correct(pose, record.stamp, fix)
        self.poses.append([x, y, yaw, travel_m])
        self._stamps.append(record.stamp)
        self._predicted.append(predicted)
        self._states.append(self._gnss_filter.state)
        self._fix_sigmas_m.append(sigma_m)

    def finish(self) -> bool:
        """Whether any of it is tied to the earth."""
        self._poses = np.reshape(self.poses, (-1, 4))
        if not self.has_fixes:
            return False
        positions, travel_m = self._poses[:, 0] + 1j * self._poses[:, 1], self._poses[:, 3]
        steps, states = np.diff(positions).tolist(), self._states
        for index in np.flatnonzero(np.diff(travel_m) < JUMP_M / 2)[::-1].tolist():
            later = self._predicted[index + 1], states[index + 1]
            states[index] = smooth(states[index], steps[index], *later)
        self._columns = [np.array(column) for column in zip(*states, strict=True)]
        sigmas_m = np.array(self._fix_sigmas_m)
        fixed = ~np.isnan(sigmas_m)
        # A receiver's lasting error is in every position, however many fixes there are.
        self._bias_m = np.interp(travel_m, travel_m[fixed], sigmas_m[fixed])
        return bool((self._columns[-1] < MAX_HEADING_VARIANCE).any())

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
