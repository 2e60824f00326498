"""Which blocks of the map go next, and how fine.

A block that has changed is sent soon, as coarse as the queue demands. Once the robot has left it,
it is sent again finer, with the airtime that is left.
"""

from collections.abc import Collection, Iterator

from weed_core.telemetry.blocks import SIDES, Square
from weed_core.telemetry.budget import Budget
from weed_core.telemetry.codec import encode, encode_scope
from weed_core.telemetry.outbox import BlockState, Outbox
from weed_core.telemetry.payload import Payload
from weed_core.telemetry.records import Block

# Changes should arrive within this, or so many packets, and take this share of the map's airtime.
_LAG_S, _LAG_PACKETS, _CHANGES_SHARE = 300.0, 6, 0.4
# A block counts as left after this long, and the detail that waits should be sent within this.
_LEFT_AFTER_S, _DETAIL_LAG_S = 600.0, 3600.0
_BYTES_FOR_A_KIND = 9
_MISFITS_TRIED = 4


class MapPlanner:
    def __init__(self, outbox: Outbox, budget: Budget) -> None:
        self._outbox, self._budget = outbox, budget
        self._lag_s = max(_LAG_S, _LAG_PACKETS * budget.period_s)
        self._max_bytes = budget.map_room - len(encode_scope(0))
        self._sizes: dict[tuple[Square, int], dict[int, int]] = {}

    def fill(self, payload: Payload, on_their_way: Collection[Square]) -> bool:
        """False if blocks are waiting and none had room."""
        now_s = self._outbox.now_s()
        states = [s for s in self._outbox.blocks() if s.square not in on_their_way]
        self._sizes = {state[:2]: self._sizes.get(state[:2], {}) for state in states}
        changed = sorted((s for s in states if s.stale_s is not None), key=_stale_s)
        is_overdue = bool(changed) and now_s - _stale_s(changed[0]) > self._lag_s
        left = [s for s in states if s.stale_s is None]
        if any(now_s - state.changed_s < self._budget.period_s for state in changed):
            left = [state for state in left if now_s - state.changed_s >= _LEFT_AFTER_S]
        left.sort(key=lambda state: state.changed_s)
        for waiting in (changed, left):
            waiting.sort(key=lambda state: state.square.run != self._outbox.current_run)
        queues = [self._details(left), self._changes(changed)]
        if is_overdue:
            queues.reverse()
        is_waiting = False
        for queue in queues:
            misfits = 0
            for state, side in queue:
                is_waiting = True
                fits = self._size(state, side) <= payload.free
                misfits += not (fits and payload.add_block(self._block(state, side)))
                if misfits == _MISFITS_TRIED:
                    break
        return bool(payload.blocks) or not is_waiting

    def _changes(self, changed: list[BlockState]) -> Iterator[tuple[BlockState, int]]:
        side = self._finest_within(changed, _CHANGES_SHARE * self._lag_s)
        return ((state, self._possible(state, side)) for state in changed)

    def _details(self, left: list[BlockState]) -> Iterator[tuple[BlockState, int]]:
        """All reach one resolution before any gets a finer one."""
        first = self._finest_within(left, (1 - _CHANGES_SHARE) * _DETAIL_LAG_S)
        # The finest costs thrice the next, and would keep the others waiting.
        for side in SIDES[min(SIDES.index(first), len(SIDES) - 2) :]:
            coarser = [
                s for s in left if s.sent_side < side and s.sent_side < self._possible(s, side)
            ]
            if coarser:
                yield from ((state, self._possible(state, side)) for state in coarser)
                return

    def _finest_within(self, states: list[BlockState], duration_s: float) -> int:
        for side in SIDES[:0:-1]:
            left = duration_s * self._budget.map_bytes_per_s
            for state in states:
                possible = self._possible(state, side)
                if state.stale_s is not None or state.sent_side < possible:
                    left -= self._size(state, possible)
                if left < 0:
                    break
            else:
                return side
        return SIDES[0]

    def _possible(self, state: BlockState, side: int) -> int:
        while side > 1 and self._size(state, side) > self._max_bytes:
            side //= 2
        return side

    def _size(self, state: BlockState, side: int) -> int:
        if side not in (sizes := self._sizes[state[:2]]):
            sizes[side] = len(encode(self._block(state, side)))
        return sizes[side]

    def _block(self, state: BlockState, side: int) -> Block:
        sums = self._outbox.sums(state.square)
        assert sums
        return sums.block(state.square, side, self._budget.room // _BYTES_FOR_A_KIND)


def _stale_s(state: BlockState) -> float:
    return state.stale_s or 0.0
