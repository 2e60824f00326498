"""From the ground that the nozzles are about to pass, to the valves' pulses."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.geometry.ground import Points
from weed_core.mapping import spray_report
from weed_core.spraying.ground_memory import MARKS, SPARED, UNSEEN, WANTED, GroundMemory
from weed_core.spraying.motion import PosePredictor
from weed_core.spraying.settings import Boom, SprayerSettings
from weed_core.spraying.valves import SLOT_S, SLOTS, Schedule, Slots, pulses_in

# Each plan puts an edge a little elsewhere. Within this, a valve that has switched stays so.
_SETTLED_M = 0.008
_SPRAYED, _NEAR_CROP, _OUTSIDE, _UNSEEN, _TOO_SLOW = map(
    MARKS.index,
    (
        spray_report.SPRAYED,
        spray_report.NEAR_CROP,
        spray_report.OUTSIDE_AREA,
        spray_report.UNSEEN,
        spray_report.TOO_SLOW,
    ),
)


class PulsePlan(NamedTuple):
    """For each slot of the schedule, it also says where liquid that starts then would land."""

    schedule: Schedule
    points: Points  # [point across the boom, slot]
    marks: NDArray[np.uint8]  # the same shape: indices of MARKS
    is_free: Slots  # a blanket spray would be on


class PulsePlanner:
    def __init__(self, settings: SprayerSettings, boom: Boom, memory: GroundMemory) -> None:
        self._settings, self._boom, self._memory = settings, boom, memory
        counts = np.ceil(boom.widths_m / memory.cell_m).astype(int) + 2
        self._across = np.concatenate(list(map(np.linspace, *boom.ends.T, counts)))
        self._unseen_way_m = np.maximum(0, memory.last_seen_m - self._across.real)
        self._firsts = np.cumsum(counts) - counts
        self._nozzle_of = np.repeat(np.arange(len(counts)), counts)
        opening, closing, shortest = (
            round(time_s / SLOT_S)
            for time_s in (settings.open_delay_s, settings.close_delay_s, settings.min_pulse_s)
        )
        # A valve that closes slowly cannot wet less, and one that opens slowly cannot skip less.
        self._shortest_wet = shortest + max(0, closing - opening)
        self._shortest_dry = 1 + max(0, opening - closing)
        # A nozzle that only grazes a weed's margin would click for nothing.
        self._sliver_m = settings.weed_margin_m / 2
        border = self._shortest_wet + self._shortest_dry
        first = min(opening, closing) - border
        self._times_s = SLOT_S * (np.arange(first, max(opening, closing) + SLOTS + border) + 0.5)
        self._opening, self._closing = opening - first, closing - first

    def plan(
        self,
        stamp_ns: int,
        motion: PosePredictor,
        slip: float,
        are_on: NDArray[np.bool_],
        allows: Callable[[Points], Slots] | None,
    ) -> PulsePlan:
        """`allows` takes the nozzles' middles, as [nozzle, time]."""
        times_s = self._times_s + (stamp_ns - motion.stamp_ns) / 1e9
        # Slipping tracks have carried each plant less far from the camera than the odometry says.
        points = motion.place(self._across - slip * self._unseen_way_m, times_s)
        bits = np.bitwise_or.reduceat(self._memory.look(points), self._firsts)
        speeds_m_s = motion.speeds_m_s(self._boom.nozzles)

        marks = np.zeros(bits.shape, np.uint8)
        marks[bits & SPARED > 0] = _NEAR_CROP
        marks[bits & UNSEEN > 0] = _UNSEEN
        marks[speeds_m_s < self._settings.min_speed_m_s] = _TOO_SLOW
        if allows:
            marks[~allows(motion.place(self._boom.nozzles, times_s))] = _OUTSIDE
        is_free = marks <= _NEAR_CROP
        is_wet = _lengthened(bits & WANTED > 0, self._shortest_wet)
        is_wet &= ~_lengthened(marks > 0, self._shortest_dry)

        is_on, settled = np.zeros((len(bits), SLOTS), bool), _SETTLED_M / SLOT_S
        for nozzle, start, end in pulses_in(is_wet):
            is_whole = start > 0 and end < len(times_s)
            length_m = (end - start) * SLOT_S * speeds_m_s[nozzle]
            if end - start < self._shortest_wet or (is_whole and length_m < self._sliver_m):
                continue
            marks[nozzle, start:end] = _SPRAYED
            on, off, slack = (
                start - self._opening,
                end - self._closing,
                settled / speeds_m_s[nozzle],
            )
            if are_on[nozzle] and 0 < on <= slack:
                on = 0
            elif not are_on[nozzle] and on < 0 and off <= slack:
                continue
            is_on[nozzle, max(0, on) : max(0, off)] = True
        landing = slice(self._opening, self._opening + SLOTS)
        return PulsePlan(
            Schedule(stamp_ns, is_on),
            points[:, landing],
            marks[self._nozzle_of, landing],
            is_free[:, landing],
        )


def _lengthened(slots: Slots, shortest: int) -> Slots:
    for nozzle, start, end in pulses_in(slots) if shortest > 1 else ():
        if (more := math.ceil((shortest - end + start) / 2)) > 0:
            slots[nozzle, max(0, start - more) : end + more] = True
    return slots
