"""When a run was driven, whatever its clocks did.

The frames' stamps date a drive. Where the clock was set on the way, its last setting holds for all
of the run. Photos are dated by their EXIF. Without it, or for a video, the scan dates the run.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from weed_core.common.clocks import DATE_STAMPS
from weed_core.runs.survey import Numbers, Survey

# Smaller steps are left as they are: ahead, a recording may have been paused.
_STEP_BACK_S, _STEP_AHEAD_S = 60, 3000
# A robot that stands records no poses, but its frames go on, if perhaps more slowly.
_SLOWEST_STANDING_FRAMES = 0.25
# After so long a stop, the robot's next pass is a new visit.
_NEW_VISIT_S = 4 * 3600
_MIN_RECORDS_OF_A_CLOCK = 3


@dataclass(frozen=True)
class RunDates:
    """Times are seconds since 1970. Each is 0 if nothing dates the run."""

    started_s: float
    ended_s: float  # when its driving ended
    scanned_s: float  # when its folder was begun, which for a bag is later
    is_dated: bool  # by its own stamps, and not just by its scan
    plant_times_s: Numbers
    readings: dict[str, Numbers]  # by sensor, (n, 2) of time and value
    visits: Numbers  # (n, 3): the travel at which each begins, its start and its end


def run_dates(run: Survey) -> RunDates:
    scanned_s = run.started_s or 0.0
    if len(taken_s := run.photos.taken_s[np.isfinite(run.photos.taken_s)]):
        first_s, last_s = float(taken_s.min()), float(taken_s.max())
        visits = np.array([[-np.inf, first_s, last_s]])
        times_s = np.nan_to_num(run.plants.stamp, nan=first_s)
        return RunDates(first_s, last_s, scanned_s, True, times_s, {}, visits)
    timeline = run.timeline[np.isfinite(run.timeline).all(axis=1)]
    if not len(timeline):
        timeline = _timeline_of_readings(run, scanned_s)
    stamps, travel_m, frames = timeline.T
    steps_s = _true_steps_s(stamps, frames, run.sensors)
    elapsed_s = np.r_[0, np.cumsum(steps_s)]
    firsts = np.r_[0, 1 + np.flatnonzero(steps_s != np.diff(stamps))]
    trusted = _trusted(stamps, firsts)
    times_s = elapsed_s + (scanned_s if trusted is None else stamps[trusted] - elapsed_s[trusted])
    spans = [stamps[first:end] for first, end in pairwise([*firsts, len(stamps)])]
    clocks = _Clocks(
        np.array([(span.min(), span.max()) for span in spans]),
        (times_s - stamps)[firsts],
        np.maximum.accumulate(travel_m)[firsts],
    )

    plant_times_s = clocks.of_plants(run.plants.stamp, run.plants.travel_m)
    started_s, ended_s = float(times_s.min()), float(times_s.max())
    begins = np.r_[0, 1 + np.flatnonzero((steps_s > _NEW_VISIT_S) & (np.diff(travel_m) > 0))]
    ends = np.r_[begins[1:], len(stamps)] - 1
    return RunDates(
        started_s,
        ended_s,
        scanned_s,
        is_dated=trusted is not None and bool(len(run.timeline) or run.sensors),
        plant_times_s=plant_times_s,
        readings={name: clocks.of_readings(one, started_s) for name, one in run.sensors.items()},
        visits=np.c_[np.r_[-np.inf, travel_m[begins[1:]]], times_s[begins], times_s[ends]],
    )


@dataclass(frozen=True)
class _Clocks:
    """One for each stretch between two settings of the robot's clock."""

    spans: Numbers  # (n, 2): its first and last stamp
    offsets_s: Numbers
    from_m: Numbers

    def of_plants(self, stamps: Numbers, travel_m: Numbers) -> Numbers:
        """A bag that starts again repeats its stamps, so the travel picks the clock."""
        clock = (np.searchsorted(self.from_m, travel_m, "right") - 1).clip(0)
        # The last pose before a setting is some way back, so a plant may lie on either side.
        after = np.minimum(clock + 1, len(self.spans) - 1)
        clock = np.where(self._miss_s(stamps, after) < self._miss_s(stamps, clock), after, clock)
        times_s: Numbers = stamps + self.offsets_s[clock]
        return times_s

    def of_readings(self, readings: Numbers, started_s: float) -> Numbers:
        """Those that share no clock with the frames go on from the ones before, or the start."""
        readings = readings.reshape(-1, 2)
        readings = readings[np.isfinite(readings[:, 0])].copy()
        steps_s = np.diff(readings[:, 0])
        next_s, offset_s, last_s = started_s, 0.0, -np.inf
        for piece in np.split(readings[:, 0], 1 + np.flatnonzero(_is_step(steps_s))):
            if not len(piece):
                break
            misses_s = np.maximum(self.spans[:, 0] - piece[-1], piece[0] - self.spans[:, 1]).clip(0)
            clock = len(misses_s) - 1 - misses_s[::-1].argmin()
            if misses_s[clock] < _NEW_VISIT_S:
                offset_s = self.offsets_s[clock]
            elif not 0 < piece[0] - last_s < _NEW_VISIT_S:
                offset_s = next_s - piece[0]
            last_s = piece[-1]
            piece += offset_s
            next_s = piece[-1]
        return readings

    def _miss_s(self, stamps: Numbers, clock: NDArray[np.intp]) -> Numbers:
        misses_s: Numbers = np.abs(stamps - stamps.clip(*self.spans[clock].T))
        return misses_s


def _timeline_of_readings(run: Survey, scanned_s: float) -> Numbers:
    series = (readings.reshape(-1, 2)[:, 0] for readings in run.sensors.values())
    stamps = max((one[np.isfinite(one)] for one in series), key=len, default=np.empty(0))
    stamps = stamps if len(stamps) else np.array([scanned_s])
    return np.column_stack([stamps, np.zeros((len(stamps), 2))])


def _is_step(steps_s: Numbers) -> NDArray[np.bool_]:
    return (steps_s < -_STEP_BACK_S) | (steps_s > _STEP_AHEAD_S)


def _true_steps_s(stamps: Numbers, frames: Numbers, sensors: dict[str, Numbers]) -> Numbers:
    """The time between records. Where the clock was set, the frames between them measure it."""
    steps_s, new_frames = np.diff(stamps), np.diff(frames)
    is_step = _is_step(steps_s)
    frame_s = max(steps_s[~is_step].sum(), 0) / max(new_frames[~is_step].sum(), 1)
    for index in np.flatnonzero(is_step):
        step_s, by_frames_s = steps_s[index], new_frames[index] * frame_s
        middle = stamps[index] + step_s / 2
        has_stood = step_s > 0 and (
            by_frames_s > _SLOWEST_STANDING_FRAMES * step_s
            or any((abs(one[:, 0] - middle) < step_s / 4).any() for one in sensors.values())
        )
        if not has_stood:
            steps_s[index] = by_frames_s
    return steps_s


def _trusted(stamps: Numbers, firsts: NDArray[np.intp]) -> int | None:
    """A record by the last clock that gave dates. A stray stamp or two are no clock."""
    lengths = np.diff(firsts, append=len(stamps))
    is_date = (DATE_STAMPS[0] < stamps[firsts]) & (stamps[firsts] < DATE_STAMPS[1])
    trusted = firsts[is_date & (lengths >= min(_MIN_RECORDS_OF_A_CLOCK, lengths.max()))]
    return int(trusted[-1]) if len(trusted) else None
