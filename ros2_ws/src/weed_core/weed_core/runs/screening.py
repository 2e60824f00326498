"""Deciding, with a whole run in hand, which of its GNSS fixes to believe.

The stretches of fixes are linked by dead reckoning, and the heaviest chain of those that agree is
believed. One outside it has the right shape in the wrong place, so it is moved into line.
"""

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.geometry.odometry import JUMP_M, Pose
from weed_core.mapping.gnss_filter import GATE_SIGMAS, Fix, GnssOdometryFilter, Miss, State
from weed_core.mapping.stretches import SCATTER_WINDOW, PosedFix, Stretch, StretchFinder, scatter_m

# A better claim than this carries no more weight.
_BEST_SIGMA_M = 0.05
# Fixes that veer off the odometry's course are false if they are back on it within so many metres.
_MAX_VEER_M, _MIN_VEER = 40.0, 0.05
# A stretch with fewer fixes may be a receiver that drifts.
_MIN_LASTING_FIXES = 20
_BLIND_SPEED_M_S, _BLIND_M = 1.0, 0.1  # one sigma of the movement during a jump of the odometry
# Losers with this share of the winners' weight may be the true ones.
_RIVAL_SHARE = 0.1


class Waypoint(NamedTuple):
    stamp_s: float
    pose: Pose
    fix: Fix | None


class _Span(NamedTuple):
    stretch: Stretch
    readings: dict[int, PosedFix]  # by the waypoint's index
    number: int

    @property
    def first(self) -> int:
        return next(iter(self.readings))

    @property
    def last(self) -> int:
        return next(reversed(self.readings))


class Screening:
    def __init__(self, waypoints: Sequence[Waypoint]) -> None:
        self.waypoints = waypoints
        self.readings = _readings(waypoints)
        self.unresolved_m = 0.0  # the longest jump at which either side may be the true one
        # The waypoints to which the odometry went wrong, and whether its heading may have.
        self.slips: dict[int, bool] = {}
        self._spans: list[_Span] = []
        finder = StretchFinder()
        for index, waypoint in enumerate(waypoints):
            if not (reading := self.readings.get(index)):
                finder.advance(waypoint.pose)
                continue
            if (stretch := finder.add(reading)).fixes == 1:
                self._spans.append(_Span(stretch, {}, len(self._spans)))
            self._spans[-1].readings[index] = reading
        self.misfit = finder.misfit

    def believed(self) -> dict[int, Fix]:
        """By the waypoint's index. Stretches that are too short to judge are left out."""
        spans = self._without_veers(_to_scale([s for s in self._spans if s.stretch.is_sound]))
        if not spans:
            is_short = len(self._spans) == 1 and len(self.readings) <= 2
            return {index: reading.fix for index, reading in self.readings.items() if is_short}
        links = [Miss(0j, 0.0), *(self._link(*pair) for pair in pairwise(spans))]
        weights = [
            sum(1 / max(reading.fix.sigma_m, _BEST_SIGMA_M) for reading in span.readings.values())
            for span in spans
        ]
        vote = _Vote(links, np.array(weights))
        self.unresolved_m = 2 * float(vote.doubts_m.max())
        fixes = {}
        for number, span in enumerate(spans):
            shift, shift_m = vote.shift(number)
            drift_m = 0.0
            if span.stretch.fixes < _MIN_LASTING_FIXES:  # it may have drifted there, not leapt
                first, last = (span.readings[index].pose for index in (span.first, span.last))
                drift_m = min(abs(shift), last.travel_m - first.travel_m) / 2
            doubt_m = max(shift_m, float(vote.doubts_m[number]))
            # Where the odometry went wrong, the short stretches in between are true too.
            is_slip = number and self._is_unbroken(spans[number - 1], span)
            start = spans[number - 1].number + 1 if is_slip else span.number
            for part in self._spans[start : span.number + 1]:
                if is_slip:
                    self.slips |= (
                        {part.first: True} if part is span else dict.fromkeys(part.readings, False)
                    )
                for index, (_, _, fix) in part.readings.items():
                    fixes[index] = fix._replace(
                        position=fix.position - shift,
                        sigma_m=max(fix.sigma_m, drift_m),
                        doubt_m=max(fix.doubt_m, doubt_m),
                    )
        return fixes

    def _without_veers(self, spans: list[_Span]) -> list[_Span]:
        """Fixes that drift away have another heading or scale than those on both sides of them."""
        kept, place = spans[:1], 1
        while place < len(spans):
            if not self._keeps_course(kept[-1], spans[place]):
                for later in range(place + 1, len(spans)):
                    if self._travel_m(kept[-1], spans[later]) > _MAX_VEER_M:
                        break
                    if self._keeps_course(kept[-1], spans[later]):
                        place = later
                        break
            kept.append(spans[place])
            place += 1
        return kept

    def _keeps_course(self, before: _Span, span: _Span) -> bool:
        early = span.stretch.early.state
        reckoned = self._reckoned(before, list(span.readings)[span.stretch.early_fixes - 1]).state
        return _is_alike(early.factor - reckoned.factor, early, reckoned)

    def _link(self, before: _Span, span: _Span) -> Miss:
        """How far the fixes have shifted from one stretch to the next."""
        last, first = before.readings[before.last], span.readings[span.first]
        if self._travel_m(before, span) >= JUMP_M / 2:
            offset, elapsed_s = first.fix.position - last.fix.position, first.stamp_s - last.stamp_s
            blind_m = _BLIND_SPEED_M_S * elapsed_s if elapsed_s > 0 else abs(offset)
            return Miss(offset, (_BLIND_M + blind_m + first.fix.sigma_m + last.fix.sigma_m) ** 2)
        offset, variance = self._reckoned(before, span.first).miss(first.pose, first.fix)
        if self._is_unbroken(before, span):  # so that it may count as a shift or as none
            return Miss(offset, max(variance, abs(offset) ** 2 / 4))
        return Miss(offset, variance)

    def _is_unbroken(self, before: _Span, span: _Span) -> bool:
        """Whether the fixes went on smoothly, which leaves the blame with the odometry."""
        between = self._spans[before.number + 1 : span.number + 1]
        return not any(part.stretch.after_leap or part.stretch.after_outage for part in between)

    def _travel_m(self, before: _Span, span: _Span) -> float:
        return span.readings[span.first].pose.travel_m - before.readings[before.last].pose.travel_m

    def _reckoned(self, span: _Span, index: int) -> GnssOdometryFilter:
        reckoned = copy.copy(span.stretch.end)
        for waypoint in self.waypoints[span.last + 1 : index + 1]:
            reckoned.advance(waypoint.pose)
        return reckoned


class _Vote:
    """Among stretches, each with its link to the one before."""

    def __init__(self, links: list[Miss], weights: NDArray[np.float64]) -> None:
        self._offsets = np.cumsum([link.offset for link in links])
        self._variances = np.cumsum([link.variance for link in links])
        self._winners = self._heaviest_chain(weights)
        self.doubts_m = np.zeros(len(links))
        self._doubt_rivals(weights)

    def shift(self, number: int) -> tuple[complex, float]:
        """How far a stretch is from where the winners around it put it, and that one's sigma."""
        if number in self._winners:
            return 0j, 0.0
        beside = self._beside(number)
        weights = 1 / np.abs(self._variances[beside] - self._variances[number])
        offset = np.average(self._offsets[number] - self._offsets[beside], weights=weights)
        return complex(offset), float(weights.sum() ** -0.5)

    def _agree(self, number: int) -> NDArray[np.bool_]:
        spreads = np.abs(self._variances - self._variances[number])
        return np.asarray(self._apart_m(number) ** 2 <= GATE_SIGMAS**2 * spreads)

    def _apart_m(self, number: int) -> NDArray[np.float64]:
        return np.asarray(np.abs(self._offsets - self._offsets[number]))

    def _beside(self, loser: int) -> NDArray[np.int64]:
        place = int(np.searchsorted(self._winners, loser))
        return self._winners[max(0, place - 1) : place + 1]

    def _heaviest_chain(self, weights: NDArray[np.float64]) -> NDArray[np.int64]:
        totals, before = np.zeros(len(weights)), []
        for number, weight in enumerate(weights):
            possible = totals * self._agree(number)
            before.append(int(possible.argmax()) if possible.any() else -1)
            totals[number] = weight + possible.max()
        chain = [int(totals.argmax())]
        while before[chain[-1]] >= 0:
            chain.append(before[chain[-1]])
        return np.array(chain[::-1])

    def _doubt_rivals(self, weights: NDArray[np.float64]) -> None:
        """A loser is surely false only if the fixes leapt away to it and then back."""
        has_won = np.isin(np.arange(len(weights)), self._winners)
        for loser in np.flatnonzero(~has_won).tolist():
            agree = self._agree(loser)
            against = has_won & ~agree
            if against[self._beside(loser)].sum() == 2 or not against.any():
                continue
            if weights[agree & ~has_won].sum() >= _RIVAL_SHARE * weights[against].sum():
                doubts_m = against * self._apart_m(loser) / 2
                doubts_m[~has_won & agree] = doubts_m.max()
                self.doubts_m = np.maximum(self.doubts_m, doubts_m)
        for loser in np.flatnonzero(~has_won).tolist():
            self.doubts_m[loser] = self.doubts_m[[loser, *self._beside(loser)]].max()


def _to_scale(spans: list[_Span]) -> list[_Span]:
    """Without the short ones that run faster or slower than the longest."""
    if not spans:
        return []
    longest = max(spans, key=lambda span: span.stretch.fixes).stretch.end.state
    return [
        span
        for span in spans
        if span.stretch.fixes >= _MIN_LASTING_FIXES
        or _is_alike(
            abs((own := span.stretch.end.state).factor) - abs(longest.factor), own, longest
        )
    ]


def _is_alike(difference: complex, one: State, other: State) -> bool:
    """For a difference between their factors."""
    sigma = (one.factor_variance + other.factor_variance) ** 0.5
    return bool(abs(difference) <= GATE_SIGMAS * sigma + _MIN_VEER)


def _readings(waypoints: Sequence[Waypoint]) -> dict[int, PosedFix]:
    fixed = {
        i: PosedFix(stamp_s, pose, fix) for i, (stamp_s, pose, fix) in enumerate(waypoints) if fix
    }
    readings = list(fixed.values())
    scatters_m = list(map(scatter_m, readings, readings[1:], readings[2:]))
    for number, (index, reading) in enumerate(fixed.items()):
        start = max(0, min(number - SCATTER_WINDOW // 2, len(scatters_m) - SCATTER_WINDOW))
        fixed[index] = reading.with_sigma_from(scatters_m[start : start + SCATTER_WINDOW])
    return fixed
