"""Solenoid valves that take a moment to open and to close."""

from weed_core.spraying.valves import SLOT_NS, Schedule, Valves, pulses_in

Span = tuple[int, int]  # from one stamp to another


class SimulatedValves(Valves):
    def __init__(
        self, nozzles: int, open_delay_s: float = 0.05, close_delay_s: float = 0.05
    ) -> None:
        self.switched_on: list[list[Span]] = [[] for _ in range(nozzles)]
        self._delays_ns = round(open_delay_s * 1e9), round(close_delay_s * 1e9)

    def command(self, schedule: Schedule) -> None:
        now_ns = schedule.stamp_ns
        for spans in self.switched_on:
            while spans and spans[-1][0] >= now_ns:
                spans.pop()
            if spans:
                spans[-1] = spans[-1][0], min(spans[-1][1], now_ns)
        for nozzle, on, off in pulses_in(schedule.is_on):
            _extend(self.switched_on[nozzle], now_ns + on * SLOT_NS, now_ns + off * SLOT_NS)

    @property
    def flowing(self) -> list[list[Span]]:
        """For each nozzle, when liquid lands."""
        opening_ns, closing_ns = self._delays_ns
        flowing: list[list[Span]] = [[] for _ in self.switched_on]
        for spans, switched_on in zip(flowing, self.switched_on, strict=True):
            for on_ns, off_ns in switched_on:
                _extend(spans, on_ns + opening_ns, off_ns + closing_ns)
        return flowing


def _extend(spans: list[Span], start_ns: int, end_ns: int) -> None:
    if spans and start_ns <= spans[-1][1]:
        spans[-1] = spans[-1][0], end_ns
    elif start_ns < end_ns:
        spans.append((start_ns, end_ns))
