"""Where the robot is on the earth, from its odometry and its GNSS fixes."""

import cmath
import math
from collections import deque
from typing import Any

from weed_core.geometry.odometry import Odometry, Pose
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping.gnss_filter import Fix, GnssOdometryFilter
from weed_core.mapping.log import SurveyLog

# One pose is used and stored for so much travel, with a fix and without.
_FIX_SPACING_M, _POSE_SPACING_M = 0.25, 0.75
# By NavSatStatus, for a receiver that states no covariance: plain, satellite-aided, ground-aided.
_USUAL_SIGMAS_M = (2.5, 1.0, 0.5)
_MIN_SIGMA_M, _MAX_SIGMA_M = 0.005, 25.0
_MAX_WAITING_FIXES = 200


def fix_of(message: Any) -> tuple[float, float, float] | None:
    """A sensor_msgs/NavSatFix's latitude, longitude and sigma in metres, if it is of use."""
    latitude, longitude, status = message.latitude, message.longitude, message.status.status
    if status < 0 or not (abs(latitude) < 90 and abs(longitude) <= 360):
        return None
    variance = max(message.position_covariance[0], message.position_covariance[4])
    is_stated = message.position_covariance_type and variance > 0
    sigma_m = math.sqrt(variance) if is_stated else _USUAL_SIGMAS_M[min(status, 2)]
    # Some receivers report zeros until they have a fix.
    if sigma_m <= _MAX_SIGMA_M and (latitude or longitude):
        return latitude, longitude, max(sigma_m, _MIN_SIGMA_M)
    return None


class Locator:
    def __init__(self, odometry: Odometry, log: SurveyLog) -> None:
        self.antenna = 0j
        self.has_signal = False
        self.last_fix_ns: int | None = None  # of those that had a pose
        self._fixed_at_m = -math.inf
        self._odometry, self._log = odometry, log
        self._gnss_filter = GnssOdometryFilter()
        self._plane: LocalPlane | None = None
        self._waiting: deque[tuple[int, float, float, float]] = deque(maxlen=_MAX_WAITING_FIXES)

    def add_fix(self, stamp_ns: int, message: Any) -> None:
        if fix := fix_of(message):
            self.has_signal = True
            while self._waiting and self._waiting[-1][0] > stamp_ns:
                self._waiting.pop()  # its stamp was wrong, and it would hold up the rest
            self._waiting.append((stamp_ns, *fix))

    def forget_waiting(self) -> None:
        self._waiting.clear()

    def follow(self, stamp_ns: int, pose: Pose) -> None:
        """Uses the fixes up to a frame's stamp."""
        while self._waiting and self._waiting[0][0] <= stamp_ns:
            self._use(*self._waiting.popleft())
        if self._travel_to(pose) >= _POSE_SPACING_M:
            self._gnss_filter.advance(pose)
            self._log.pose(stamp_ns, pose)

    def on_earth(self, pose: Pose, offset: complex) -> tuple[complex, float] | None:
        """A point beside the robot: its position on the plane, and that one's sigma."""
        if not (self._gnss_filter.pose and self._gnss_filter.knows_heading):
            return None
        step, arm = (
            pose.position - self._gnss_filter.pose.position,
            pose.place(offset) - pose.position,
        )
        position, variance = self._gnss_filter.state.place(step, arm)
        return position, math.sqrt(max(variance, 0) + self._gnss_filter.fix_sigma_m**2)

    def degrees(self, earth: tuple[complex, float] | None) -> tuple[float, ...]:
        """What `on_earth` gave, as latitude and longitude, or nothing."""
        return self._plane.degrees(earth[0]) if earth and self._plane else ()

    def bearings(self, pose: Pose) -> tuple[float, ...]:
        """The robot's latitude, longitude and heading from east, or nothing."""
        degrees = self.degrees(self.on_earth(pose, 0j))
        return degrees and (*degrees, pose.yaw + cmath.phase(self._gnss_filter.state.factor))

    def _use(self, stamp_ns: int, latitude: float, longitude: float, sigma_m: float) -> None:
        if not (pose := self._odometry.at(stamp_ns)):
            return
        self.last_fix_ns = stamp_ns
        is_better = 2 * sigma_m < self._gnss_filter.fix_sigma_m
        if is_better or pose.travel_m - self._fixed_at_m >= _FIX_SPACING_M:
            self._fixed_at_m = pose.travel_m
            # A fix may come after a later pose has been stored.
            pose = pose._replace(travel_m=pose.travel_m - min(0, self._travel_to(pose)))
            self._plane = self._plane or LocalPlane(latitude, longitude)
            fix = Fix(self._plane.position(latitude, longitude), sigma_m, self.antenna)
            self._gnss_filter.advance(pose)
            self._gnss_filter.correct(pose, stamp_ns / 1e9, fix)
            self._log.fix(stamp_ns, pose, latitude, longitude, fix)

    def _travel_to(self, pose: Pose) -> float:
        return (
            pose.travel_m - self._gnss_filter.pose.travel_m if self._gnss_filter.pose else math.inf
        )
