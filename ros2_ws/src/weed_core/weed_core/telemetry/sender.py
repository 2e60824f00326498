"""The robot's end of the link."""

import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from weed_core.hardware.radios.base import Reception
from weed_core.telemetry.budget import budget_for
from weed_core.telemetry.following import RunFollower
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.pace import LATEST_PERIODS, Pace
from weed_core.telemetry.packets import OVERHEAD_BYTES, Uplink, seal, unseal_ack
from weed_core.telemetry.records import Alert, Fault, Status, Total
from weed_core.telemetry.scheduler import PacketScheduler
from weed_core.telemetry.transceiver import Transceiver

_READ_INTERVAL_S = 2.0
# Routine packets leave room in the duty cycle for this much of a burst of alerts.
_RESERVE_SHARE = 0.5
_PARTING_PACKETS = 4


@dataclass
class Figures:
    sent: int = 0
    acknowledged: int = 0
    unanswered: int = 0  # since the last answer
    last_answer: Reception | None = None
    last_answer_s: float = math.nan  # by time.monotonic
    waiting_records: int = 0
    waiting_blocks: int = 0
    airtime_used_s: float = 0.0


class Sender:
    """`vitals` gives the robot's state, whose numbering and interval are filled in here."""

    def __init__(
        self,
        transceiver: Transceiver,
        outbox: Outbox,
        key: bytes,
        vitals: Callable[[], Status],
        chance: random.Random = random.SystemRandom(),  # noqa: B008
    ) -> None:
        self.figures, self.budget = Figures(), budget_for(transceiver.plan)
        self._transceiver, self._outbox, self._key, self._vitals = transceiver, outbox, key, vitals
        self._session = chance.getrandbits(32)
        self._follower = RunFollower(outbox, self.budget.block_m)
        self._scheduler = PacketScheduler(outbox, self.budget, self._session)
        self._pace = Pace(self.budget, outbox.now_s(), chance)
        self._read_s = self._status_s = self._totals_s = -math.inf
        self._newest_alert, self._has_alerts, self._is_parting = 0, False, False

    @property
    def fault(self) -> str:
        return self._transceiver.fault or self._follower.fault

    def follow(self, run: Path) -> None:
        self._follower.follow(run)

    def step(self, timeout_s: float) -> None:
        """Sends what is due, and listens. After a StorageError it may be called again."""
        now_s = self._outbox.now_s()
        if now_s >= self._read_s:
            self._read_s = now_s + _READ_INTERVAL_S
            if self._follower.read_on():
                self._read_s = now_s
            self._take_stock()
        if not self._pace.awaits_answer(now_s):
            if self._pace.is_routine_due(now_s):
                self._queue_status()
                self._send(is_routine=True)
            if self._has_alerts and self._pace.may_alert(now_s):
                self._send(is_routine=False)
        self._listen(timeout_s)

    def renew_status(self) -> None:
        """The next routine packet carries one, however recent the last."""
        self._status_s = -math.inf

    def part(self, duration_s: float) -> None:
        """Says that the robot stops, with its last totals. What is left goes at the next start."""
        end_s = self._outbox.now_s() + duration_s
        self._follower.read_on()
        self._status_s, self._is_parting = -math.inf, True
        self._queue_status()
        for turn in range(_PARTING_PACKETS + 1):
            while (now_s := self._outbox.now_s()) < end_s and self._pace.awaits_answer(now_s):
                self._listen(0.05)
            is_over = turn == _PARTING_PACKETS or (turn > 0 and now_s >= end_s)
            if is_over or not self._send(is_routine=True):
                return

    def _queue_status(self) -> None:
        now_s, interval_s = self._outbox.now_s(), self.budget.status_interval_s
        if now_s - self._status_s < 0.8 * interval_s:
            return
        status = self._vitals()
        faults = status.faults | Fault.NOT_COUNTING if self._follower.fault else status.faults
        if self._is_parting and not faults & Fault.FAILED:
            faults |= Fault.STOPPED
        with self._outbox.transaction():
            status = replace(
                status,
                session=self._session,
                number=self._outbox.next_number("status"),
                interval_s=math.ceil(LATEST_PERIODS * interval_s),
                faults=faults,
            )
            self._outbox.put(status, status.number)
        self._status_s = now_s

    def _send(self, is_routine: bool) -> bool:
        budget, now_s = self.budget, self._outbox.now_s()
        if is_routine:
            length, reserve_s = OVERHEAD_BYTES + budget.room, _RESERVE_SHARE * budget.burst_s
        else:
            length, reserve_s = OVERHEAD_BYTES, 0.0
        if not self._transceiver.can_send(length, 0.0 if self._is_parting else reserve_s):
            return False
        with self._outbox.transaction():
            if is_routine:
                payload = self._scheduler.routine()
            else:
                payload = self._scheduler.urgent(now_s - self._totals_s > budget.period_s)
            if not payload.body:
                self._pace.note_idle(now_s)
                return False
            if not self._transceiver.can_send(OVERHEAD_BYTES + len(payload.body)):
                return False
            # It is on disk before it is used, so no power cut can bring it back.
            counter = self._outbox.next_number("packet")
        packet = seal(self._key, Uplink(self._session, counter, payload.body))
        now_s = self._outbox.now_s()
        self._pace.note_sent(
            now_s, self._transceiver.plan.profile.airtime_s(len(packet)), is_routine
        )
        self._scheduler.note_sent(counter, payload)
        if any(isinstance(entry.record, Total) for entry in payload.entries.values()):
            self._totals_s = now_s
        if is_sent := self._transceiver.send(packet):
            self.figures.sent += 1
            self.figures.unanswered += 1
        return is_sent

    def _listen(self, timeout_s: float) -> None:
        reception = self._transceiver.receive(timeout_s)
        if not (reception and (window := unseal_ack(self._key, self._session, reception.payload))):
            return
        with self._outbox.transaction():
            arrived = self._scheduler.settle(window)
        if arrived:  # a replayed answer tells of nothing new
            figures = self.figures
            figures.acknowledged += sum(arrived)
            figures.unanswered = 0
            figures.last_answer, figures.last_answer_s = reception, time.monotonic()
            self._pace.note_answer(self._outbox.now_s())
            self._take_stock()

    def _take_stock(self) -> None:
        figures = self.figures
        with self._outbox.transaction():
            figures.waiting_records, figures.waiting_blocks = self._outbox.count_waiting()
            newest = self._outbox.waiting(Alert, 1, newest_first=True)
        figures.airtime_used_s = self._transceiver.used_s()
        self._has_alerts = bool(newest)
        if newest and newest[0].id > self._newest_alert:
            self._newest_alert = newest[0].id
            self._pace.note_new_alert(self._outbox.now_s())
