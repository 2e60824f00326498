"""Keeping account of where liquid went, from the pulses that were really commanded."""

from collections import deque
from collections.abc import Callable

import numpy as np

from weed_core.geometry.ground import Points
from weed_core.geometry.odometry import Odometry
from weed_core.mapping.spray_report import SprayReport, WeedOutcome
from weed_core.spraying.settings import Boom, SprayerSettings
from weed_core.spraying.valves import SLOT_NS, Schedule, pulses_in

_INTERVAL_NS = 500_000_000


class SprayLedger:
    def __init__(
        self,
        settings: SprayerSettings,
        boom: Boom,
        odometry: Odometry,
        publish: Callable[[SprayReport], None],
    ) -> None:
        self.weeds: list[WeedOutcome] = []
        self.blanket_s = 0.0
        self._settings, self._ends = settings, boom.ends.tolist()
        self._odometry, self._publish = odometry, publish
        # For each nozzle, when liquid starts and stops landing.
        self._wet_ns: list[deque[tuple[int, int]]] = [deque() for _ in boom.nozzles]
        self._reported_ns = 0

    def note(self, schedule: Schedule, slots: int) -> None:
        """So many of its slots ran before it was replaced."""
        start_ns = schedule.stamp_ns + round(self._settings.open_delay_s * 1e9)
        end_ns = schedule.stamp_ns + round(self._settings.close_delay_s * 1e9)
        for nozzle, on, off in pulses_in(schedule.is_on[:, :slots]):
            spans, first_ns = self._wet_ns[nozzle], start_ns + on * SLOT_NS
            # A pulse that goes on from the schedule before has opened already.
            if spans and min(start_ns, end_ns) + on * SLOT_NS <= spans[-1][1]:
                first_ns = spans.pop()[0]
            spans.append((first_ns, end_ns + off * SLOT_NS))

    def report(self, is_last: bool = False) -> None:
        """Now and then, on what has landed as far as the odometry reaches."""
        stamp_ns = self._odometry.newest_ns
        if stamp_ns is None or not (is_last or abs(stamp_ns - self._reported_ns) >= _INTERVAL_NS):
            return
        patches, open_ns = [], 0
        for ends, spans in zip(self._ends, self._wet_ns, strict=True):
            while spans and spans[0][0] < stamp_ns:
                start_ns, end_ns = spans.popleft()
                if end_ns > stamp_ns:
                    spans.appendleft((stamp_ns, end_ns))
                if (end_ns := min(end_ns, stamp_ns)) > start_ns:
                    open_ns += end_ns - start_ns
                    patches += self._patches(ends, start_ns, end_ns)
            if is_last:
                spans.clear()
        if open_ns or self.weeds or self.blanket_s:
            corners: Points = np.array(patches, complex).reshape(-1, 4)
            how = self._settings.dry_run, self._settings.nozzle_flow_l_min
            self._publish(
                SprayReport(stamp_ns, *how, open_ns / 1e9, self.blanket_s, corners, self.weeds)
            )
        self.weeds, self.blanket_s, self._reported_ns = [], 0.0, stamp_ns

    def _patches(self, ends: list[complex], start_ns: int, end_ns: int) -> list[list[complex]]:
        start, end = self._odometry.at(start_ns), self._odometry.at(end_ns)
        if not (start and end):
            return []
        return [[*map(start.place, ends[::-1]), *map(end.place, ends)]]
