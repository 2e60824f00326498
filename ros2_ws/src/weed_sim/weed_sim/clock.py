"""Running the sprayer on a clock that takes no time."""

import heapq
from collections.abc import Callable
from itertools import count

from weed_core.spraying.valves import TICK_NS

_LONGEST_PAUSE_NS = 5 * 10**9


class VirtualClock:
    """Does each job at its stamp, and ticks as the sprayer's node does."""

    def __init__(self, tick: Callable[[int], None]) -> None:
        self.now_ns = 0
        self._tick, self._order = tick, count()
        self._jobs: list[tuple[int, int, Callable[[], object]]] = []

    def at(self, stamp_ns: int, job: Callable[[], object]) -> None:
        heapq.heappush(self._jobs, (stamp_ns, next(self._order), job))

    def run_until(self, stamp_ns: int) -> None:
        """A stamp that is far off is jumped to."""
        if abs(stamp_ns - self.now_ns) > _LONGEST_PAUSE_NS:
            self.now_ns = stamp_ns - TICK_NS
        while self.now_ns + TICK_NS <= stamp_ns:
            self.now_ns += TICK_NS
            while self._jobs and self._jobs[0][0] <= self.now_ns:
                heapq.heappop(self._jobs)[2]()
            self._tick(self.now_ns)
