"""What goes into a packet, and what leaves the outbox when the station answers."""

from weed_core.telemetry.blocks import Square
from weed_core.telemetry.budget import Budget
from weed_core.telemetry.codec import scope_of
from weed_core.telemetry.outbox import Outbox, Waiting
from weed_core.telemetry.packets import holds
from weed_core.telemetry.payload import Payload
from weed_core.telemetry.records import (
    Alert,
    AlertBacklog,
    Grid,
    Run,
    RunRecord,
    RunState,
    Species,
    Status,
    Total,
)
from weed_core.telemetry.resolution import MapPlanner
from weed_core.telemetry.store import ReplayWindow

# What these packets carry can wait for a later answer to tell whether they arrived.
_UNANSWERED_KEPT = 6
_CANDIDATES = 60
# Of a packet, so that none of them can crowd out the rest.
_ALERT_SHARE, _DEFINITIONS_SHARE, _TOTALS_SHARE, _BACKLOG_SHARE = 0.4, 0.4, 0.4, 0.1


class PacketScheduler:
    """Each packet is made afresh, so it never carries an outdated total. Within a transaction."""

    def __init__(self, outbox: Outbox, budget: Budget, session: int) -> None:
        self._outbox, self._budget, self._session = outbox, budget, session
        self._planner = MapPlanner(outbox, budget)
        self._unanswered: dict[int, Payload] = {}
        self._was_map_crowded_out = self._is_status_first = False

    def urgent(self, with_totals: bool) -> Payload:
        payload = self._with_alerts()
        payload.add_entries(self._definitions(), _DEFINITIONS_SHARE)
        if with_totals:
            payload.add_entries(self._totals(), _TOTALS_SHARE)
        return payload

    def routine(self) -> Payload:
        payload = self._with_alerts()
        statuses = self._outbox.waiting(Status, _CANDIDATES, newest_first=True)
        # In turns, since a small packet may not hold both a status and a long name.
        self._is_status_first = not self._is_status_first
        payload.add_entries(statuses[: self._is_status_first])
        payload.add_entries(definitions := self._definitions(), _DEFINITIONS_SHARE)
        payload.add_entries(statuses[:1])
        sent = {number for earlier in self._unanswered.values() for number in earlier.entries}
        backlog = [entry for entry in statuses[1:] if entry.id not in sent]
        squares = {
            Square(block.run, block.column, block.row)
            for earlier in self._unanswered.values()
            for block in earlier.blocks
        }
        totals = self._totals()
        if not self._was_map_crowded_out:
            payload.add_entries(totals, _TOTALS_SHARE)
            payload.add_entries(backlog, _BACKLOG_SHARE)
        had_room = self._planner.fill(payload, squares)
        self._was_map_crowded_out = not (had_room or self._was_map_crowded_out)
        payload.add_entries([*definitions, *totals, *self._waiting(Alert), *backlog])
        return payload

    def note_sent(self, counter: int, payload: Payload) -> None:
        self._unanswered[counter] = payload
        if len(self._unanswered) > _UNANSWERED_KEPT:
            del self._unanswered[min(self._unanswered)]

    def settle(self, window: ReplayWindow) -> list[bool]:
        """For each packet that the answer tells of, whether it arrived."""
        told = [counter for counter in self._unanswered if counter <= window.counter]
        for counter in told:
            payload = self._unanswered.pop(counter)
            if holds(window, counter):
                for entry in payload.entries.values():
                    self._outbox.settle(entry)
                for block in payload.blocks:
                    self._outbox.settle_block(block, payload.made_s)
        return [holds(window, counter) for counter in told]

    def _with_alerts(self) -> Payload:
        payload = Payload(self._session, self._budget.room, self._outbox.now_s())
        payload.add_entries([*self._waiting(AlertBacklog), *self._waiting(Alert)], _ALERT_SHARE)
        return payload

    def _definitions(self) -> list[Waiting]:
        entries = [*self._waiting(Run), *self._waiting(Grid), *self._waiting(Species)]
        return sorted(entries, key=lambda e: (scope_of(e.record) != self._outbox.current_run, e.id))

    def _totals(self) -> list[Waiting]:
        """A run's state leads them, and saves them a scope."""
        entries = [*self._waiting(RunState), *self._waiting(Total)]
        return sorted(entries, key=lambda e: scope_of(e.record) != self._outbox.current_run)

    def _waiting(self, kind: type[RunRecord]) -> list[Waiting]:
        return self._outbox.waiting(kind, _CANDIDATES)
