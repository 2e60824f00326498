"""Splitting GNSS fixes into stretches that agree with each other and with the odometry.

A receiver's claims are not enough to tell its false fixes, which it states to be as good as the
rest. Where one stretch ends and another begins, either the fixes or the odometry have gone wrong.
"""

import copy
import math
from collections import deque
from collections.abc import Collection
from typing import NamedTuple

from weed_core.geometry.odometry import JUMP_M, Pose
from weed_core.mapping.gnss_filter import GATE_SIGMAS, Fix, GnssOdometryFilter

# Two fixes fit any heading.
_MIN_SOUND_FIXES = 3
# With less of the odometry's movement, the receiver is repeating itself or the tracks are spinning.
_MIN_FACTOR = 0.25
# After a longer way without a fix, a shift of the fixes could pass for the odometry's drift.
_OUTAGE_M = 2.0
_MIN_LEAP_M, _MAX_SCALE, _SCALE_SLACK = 0.05, 3.0, 1.1
_EARLY_FIXES = 12

SCATTER_WINDOW, _MIN_SCATTERS = 31, 4
# The lower quartile of Rayleigh's distribution. The median would go with a few false fixes.
_QUARTILE_IN_SIGMAS = 0.76
# Most of a receiver's error changes too slowly to show from one fix to the next.
_ERROR_IN_SCATTERS = 3.0


class PosedFix(NamedTuple):
    """A fix, with the odometry's pose at its time."""

    stamp_s: float
    pose: Pose
    fix: Fix

    @property
    def antenna(self) -> complex:
        """In the odometry's frame."""
        return self.pose.place(self.fix.antenna)

    def with_sigma_from(self, scatters_m: Collection[float]) -> "PosedFix":
        """No better than the scatter of the fixes around it allows."""
        if len(scatters_m) < _MIN_SCATTERS:
            return self
        scatter_m = sorted(scatters_m)[len(scatters_m) // 4] / _QUARTILE_IN_SIGMAS
        sigma_m = max(self.fix.sigma_m, _ERROR_IN_SCATTERS * scatter_m)
        return self._replace(fix=self.fix._replace(sigma_m=sigma_m))


def scatter_m(first: PosedFix, second: PosedFix, third: PosedFix) -> float:
    """How far three fixes are from having the odometry's shape, whatever its heading and scale."""
    before, after = second.antenna - first.antenna, third.antenna - second.antenna
    misfit = (third.fix.position - second.fix.position) * before
    misfit -= (second.fix.position - first.fix.position) * after
    return abs(misfit) / (math.hypot(abs(before), abs(after), abs(before + after)) + 1e-9)


class Stretch:
    def __init__(self, pose: Pose, after_leap: bool, after_outage: bool) -> None:
        self.after_leap, self.after_outage = after_leap, after_outage
        self.fixes = 0
        self.filter = GnssOdometryFilter()
        self.filter.advance(pose)
        # As it was at its last fix, and at the first fix that showed its heading well.
        self.end = self.early = self.filter

    @property
    def is_sound(self) -> bool:
        is_frozen = self.end.knows_heading and abs(self.end.state.factor) < _MIN_FACTOR
        return self.fixes >= _MIN_SOUND_FIXES and not is_frozen

    @property
    def early_fixes(self) -> int:
        return min(self.fixes, _EARLY_FIXES)

    def add(self, reading: PosedFix) -> None:
        self.filter.correct(reading.pose, reading.stamp_s, reading.fix)
        self.fixes += 1
        self.end = copy.copy(self.filter)
        if self.fixes <= _EARLY_FIXES:
            self.early = self.end


class StretchFinder:
    def __init__(self) -> None:
        self.misfit = 0.0  # of all the fixes, in squared sigmas
        self._stretch: Stretch | None = None
        self._last: deque[PosedFix] = deque(maxlen=2)

    def advance(self, pose: Pose) -> None:
        if self._stretch:
            self._stretch.filter.advance(pose)

    def add(self, reading: PosedFix) -> Stretch:
        """Returns the stretch that it continues or begins."""
        self.advance(reading.pose)
        stretch, pose = self._stretch, reading.pose
        if not stretch or pose.travel_m - self._last[-1].pose.travel_m >= JUMP_M / 2:
            stretch = Stretch(pose, after_leap=False, after_outage=True)
            self._last.clear()
        else:
            miss, has_leapt = stretch.filter.miss(pose, reading.fix), self._has_leapt(reading)
            is_outage = pose.travel_m - self._last[-1].pose.travel_m > _OUTAGE_M
            self.misfit += min(math.inf if has_leapt else miss.sigmas, GATE_SIGMAS) ** 2
            if has_leapt or not miss.fits or (is_outage and stretch.is_sound):
                stretch = Stretch(pose, has_leapt, is_outage)
        stretch.add(reading)
        self._stretch = stretch
        self._last.append(reading)
        return stretch

    def _has_leapt(self, now: PosedFix) -> bool:
        """Whether the fixes have moved as no robot does. Slipping tracks only make them lag."""
        first, last = self._last[0], self._last[-1]
        sigma_m = max(reading.fix.sigma_m for reading in (first, last, now))
        slack_m = max(_MIN_LEAP_M, GATE_SIGMAS * sigma_m)
        before, step = last.fix.position - first.fix.position, now.fix.position - last.fix.position
        scale = abs(before) / way_m if (way_m := _way_m(first, last)) else _MAX_SCALE
        if abs(step) > _SCALE_SLACK * min(max(1, scale), _MAX_SCALE) * _way_m(last, now) + slack_m:
            return True
        bend = step * before.conjugate()
        driven = (now.antenna - last.antenna) * (last.antenna - first.antenna).conjugate()
        is_backwards = bend.real < 0 < driven.real
        aside_m = abs(bend if is_backwards else bend.imag) / (max(abs(step), abs(before)) + 1e-9)
        turn = abs(now.pose.yaw - last.pose.yaw) + abs(last.pose.yaw - first.pose.yaw)
        return aside_m > slack_m + turn * (1 + abs(now.fix.antenna))


def _way_m(start: PosedFix, end: PosedFix) -> float:
    """The furthest that the odometry lets the antenna have moved."""
    return max(end.pose.travel_m - start.pose.travel_m, abs(end.antenna - start.antenna))
