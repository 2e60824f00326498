"""Where the robot is on the earth, from its odometry and its GNSS fixes so far."""

import cmath
import copy
import math
from collections import deque
from typing import Any, NamedTuple

from weed_core.common.clocks import StampTiming
from weed_core.geometry.odometry import Odometry, Pose
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping.gnss_filter import Fix, GnssOdometryFilter
from weed_core.mapping.log import SurveyLog
from weed_core.mapping.stretches import SCATTER_WINDOW, PosedFix, StretchFinder, scatter_m

# One pose is used and stored for so much travel, with a fix and without.
_FIX_SPACING_M, _POSE_SPACING_M = 0.25, 0.75
_STATUS_UNSET, _STATUS_NO_FIX, _APPROXIMATED, _DIAGONAL_KNOWN = -2, -1, 1, 2
# By NavSatStatus: plain, satellite-aided, ground-aided. The last may be RTK or not.
_USUAL_SIGMAS_M, _LEAST_APPROXIMATED_SIGMAS_M = (2.5, 1.0, 0.5), (2.5, 1.0, 0.02)
_MIN_SIGMA_M, _MAX_SIGMA_M = 0.005, 25.0
_MAX_WAITING_FIXES, _MIN_NOTED_FIXES = 200, 5
_NO_FIX_AFTER_NS = 3 * 10**9
_MAX_PLANE_M = 20_000.0
# A jump of the fixes is followed after so many, and doubted until so many times more have come.
_PATIENCE_FIXES, _DOUBT_IN_PATIENCES = 40, 10
_MIN_NAMED_JUMP_M = 0.2


def fix_of(message: Any) -> tuple[float, float, float] | None:
    """A sensor_msgs/NavSatFix's latitude, longitude and sigma in metres, if it is of use."""
    return None if _flaw_of(message) else (message.latitude, message.longitude, _sigma_m(message))


def _flaw_of(message: Any) -> str:
    latitude, longitude = message.latitude, message.longitude
    if message.status.status == _STATUS_NO_FIX:
        return "the receiver reports no fix"
    # Some receivers report zeros until they have a fix.
    if not (abs(latitude) < 90 and abs(longitude) <= 360 and (latitude or longitude)):
        return "the receiver gives no latitude and longitude"
    if _sigma_m(message) > _MAX_SIGMA_M:
        return f"the receiver states an error of more than {_MAX_SIGMA_M:g} m"
    return ""


def _sigma_m(message: Any) -> float:
    status, kind = min(max(message.status.status, 0), 2), message.position_covariance_type
    variance = float(max(message.position_covariance[0], message.position_covariance[4]))
    if not (kind and variance > 0):
        return _USUAL_SIGMAS_M[status]
    least_m = _MIN_SIGMA_M
    if kind == _APPROXIMATED:  # a driver's guess, such as 0.1 m for any satellite-aided fix
        least_m = _LEAST_APPROXIMATED_SIGMAS_M[status]
    elif kind == _DIAGONAL_KNOWN:  # gpsd_client puts its 95% error there, in metres
        least_m = min(max(least_m, variance / 2), _MAX_SIGMA_M)
    return max(math.sqrt(variance), least_m)


class _WaitingFix(NamedTuple):
    stamp_ns: int
    timing: StampTiming
    latitude: float
    longitude: float
    sigma_m: float

    @property
    def due_ns(self) -> int:
        return self.stamp_ns + max(0, self.timing.other_shift_ns)


class _TrustedFilter:
    """Follows the fixes that agree with those before, and after a jump the longer stretch."""

    def __init__(self) -> None:
        self.filter = GnssOdometryFilter()
        self.jump_m = 0.0  # from the fixes that it follows to those that now come
        self._finder = StretchFinder()
        self._last: deque[PosedFix] = deque(maxlen=3)
        self._scatters_m: deque[float] = deque(maxlen=SCATTER_WINDOW)
        self._support = self._doubted_fixes = 0
        self._is_following, self._has_leapt = True, False
        self._old_jump_m = self._doubt_m = 0.0

    @property
    def lasting_error_m(self) -> float:
        jump_m = max(self.jump_m, self._old_jump_m if self._doubted_fixes > 0 else 0.0)
        return math.hypot(self.filter.fix_sigma_m, self._doubt_m, jump_m / 2)

    def advance(self, pose: Pose) -> None:
        self.filter.advance(pose)
        self._finder.advance(pose)

    def add(self, reading: PosedFix) -> None:
        self._last.append(reading)
        if len(self._last) == 3:
            self._scatters_m.append(scatter_m(*self._last))
        stamp_s, pose, fix = reading = reading.with_sigma_from(self._scatters_m)
        self.filter.advance(pose)
        stretch, miss = self._finder.add(reading), self.filter.miss(pose, fix)
        is_new = stretch.fixes == 1
        self._has_leapt |= is_new and stretch.after_leap
        # A stretch that was refused does not come to fit just because the uncertainty has grown.
        if self.filter.has_fix and miss.fits and (self._is_following or is_new):
            self.filter.correct(pose, stamp_s, fix)
            self._support, self._doubted_fixes = self._support + 1, self._doubted_fixes - 1
        else:
            self._is_following = False
            if not stretch.is_sound:
                return
            if self.filter.has_fix and self._has_leapt:
                self.jump_m, patience = abs(miss.offset), min(self._support, _PATIENCE_FIXES)
                if stretch.fixes <= patience:
                    return
                self._old_jump_m, self._doubted_fixes = self.jump_m, _DOUBT_IN_PATIENCES * patience
            self.filter, self._support = copy.copy(stretch.filter), stretch.fixes
        self._is_following, self._has_leapt = True, False
        self.jump_m, self._doubt_m = 0.0, fix.doubt_m


class Locator:
    def __init__(self, odometry: Odometry, log: SurveyLog) -> None:
        self.antenna = 0j
        self._timing = StampTiming()
        self._odometry, self._log = odometry, log
        self._trusted = _TrustedFilter()
        self._plane: LocalPlane | None = None
        self._waiting: deque[_WaitingFix] = deque(maxlen=_MAX_WAITING_FIXES)
        self._last_fix_ns: int | None = None  # of those that had a pose
        self._fixed_at_m, self._fixed_sigma_m = -math.inf, math.inf
        self._flaw, self._flawed = "", 0  # of the fixes since then

    def set_timing(self, timing: StampTiming) -> None:
        self._timing = timing
        for note in timing.notes:
            self._log.note(note)

    def add_fix(self, stamp_ns: int, message: Any) -> None:
        if not (fix := fix_of(message)):
            self._refuse(_flaw_of(message))
            return
        if message.status.status == _STATUS_UNSET:
            self._log.note(
                "the GNSS driver leaves status.status unset, at -2, so its fixes are taken as "
                "plain ones unless their covariance is known"
            )
        while self._waiting and self._waiting[-1].stamp_ns > stamp_ns:
            self._waiting.pop()  # its stamp was wrong, and it would hold up the rest
        if self._waiting and self._waiting[0].stamp_ns > self._odometry_ns + _NO_FIX_AFTER_NS:
            self._refuse("their stamps are ahead of the odometry's")
        self._waiting.append(_WaitingFix(stamp_ns, self._timing, *fix))

    def forget_waiting(self) -> None:
        self._waiting.clear()

    def follow(self, stamp_ns: int, pose: Pose) -> None:
        """Uses the fixes up to a frame's stamp."""
        while self._waiting and self._waiting[0].due_ns <= stamp_ns:
            self._use(self._waiting.popleft())
        if self._travel_to(pose) >= _POSE_SPACING_M:
            self._trusted.advance(pose)
            self._log.pose(stamp_ns, pose)

    def trouble(self, stamp_ns: int) -> str:
        """What keeps a frame off the earth, or makes its place there less certain."""
        cause = f" ({self._flaw})" if self._flaw else ""
        if self._last_fix_ns is None:
            return f"there is no GNSS fix to use{cause}, so the map is in the odometry's frame"
        if abs(stamp_ns - self._last_fix_ns) > _NO_FIX_AFTER_NS:
            return f"the GNSS fix is lost{cause}, so positions grow less certain"
        if self._trusted.jump_m > _MIN_NAMED_JUMP_M:
            return "the GNSS fixes have jumped, so positions come from the odometry for now"
        return ""

    def on_earth(self, pose: Pose, offset: complex) -> tuple[complex, float] | None:
        """A point beside the robot: its position on the plane, and that one's sigma."""
        gnss = self._trusted.filter
        if not (gnss.pose and gnss.knows_heading):
            return None
        step, arm = pose.position - gnss.pose.position, pose.place(offset) - pose.position
        position, variance = gnss.state.place(step, arm)
        return position, math.sqrt(max(variance, 0) + self._trusted.lasting_error_m**2)

    def degrees(self, earth: tuple[complex, float] | None) -> tuple[float, ...]:
        """What `on_earth` gave, as latitude and longitude, or nothing."""
        return self._plane.degrees(earth[0]) if earth and self._plane else ()

    def bearings(self, pose: Pose) -> tuple[float, ...]:
        """The robot's latitude, longitude and heading from east, or nothing."""
        degrees = self.degrees(self.on_earth(pose, 0j))
        return degrees and (*degrees, pose.yaw + cmath.phase(self._trusted.filter.state.factor))

    @property
    def _odometry_ns(self) -> float:
        return self._odometry.newest_ns or math.inf

    def _refuse(self, flaw: str) -> None:
        self._flaw, self._flawed = flaw, self._flawed + 1
        if self._flawed >= _MIN_NOTED_FIXES:
            self._log.note(f"GNSS fixes went unused: {flaw}")

    def _use(self, waiting: _WaitingFix) -> None:
        stamp_ns, timing, latitude, longitude, sigma_m = waiting
        if not (pose := self._odometry.at(stamp_ns)):
            self._refuse("the odometry has no pose at their stamps")
            return
        self._last_fix_ns, self._flaw, self._flawed = stamp_ns, "", 0
        is_better = 2 * sigma_m < self._fixed_sigma_m
        if not is_better and pose.travel_m - self._fixed_at_m < _FIX_SPACING_M:
            return
        self._fixed_at_m, self._fixed_sigma_m = pose.travel_m, sigma_m
        doubt_m = pose.travel_m - (self._odometry.at(stamp_ns - timing.doubt_ns) or pose).travel_m
        # A fix may come after a later pose has been stored.
        pose = pose._replace(travel_m=pose.travel_m - min(0, self._travel_to(pose)))
        fix = Fix(self._position(latitude, longitude), sigma_m, self.antenna, doubt_m)
        self._trusted.add(PosedFix(stamp_ns / 1e9, pose, fix))
        shift_ns = timing.other_shift_ns
        other = (self._odometry.at(stamp_ns + shift_ns) or ()) if shift_ns else None
        self._log.fix(stamp_ns, pose, (latitude, longitude), fix, other)
        if (jump_m := self._trusted.jump_m) > _MIN_NAMED_JUMP_M:
            self._log.note(f"the GNSS fixes jumped by {jump_m:.1f} m")

    def _position(self, latitude: float, longitude: float) -> complex:
        """The plane is laid anew if the first fixes were far from the field."""
        is_far = self._plane and abs(self._plane.position(latitude, longitude)) > _MAX_PLANE_M
        if not self._plane or (is_far and not self._trusted.filter.has_fix):
            self._plane, self._trusted = LocalPlane(latitude, longitude), _TrustedFilter()
        return self._plane.position(latitude, longitude)

    def _travel_to(self, pose: Pose) -> float:
        last = self._trusted.filter.pose
        return pose.travel_m - last.travel_m if last else math.inf
