"""The station's end: a packet is acknowledged once it is stored."""

from weed_core.hardware.radios.base import Reception
from weed_core.telemetry.codec import decode
from weed_core.telemetry.packets import RefusedError, seal_ack, unseal, with_packet
from weed_core.telemetry.store import Delivery, Refusal, Store
from weed_core.telemetry.transceiver import Transceiver

# The robot's radio needs a moment to listen again.
TURNAROUND_S = 0.1


class Receiver:
    def __init__(self, transceiver: Transceiver, store: Store) -> None:
        self._transceiver, self._store = transceiver, store
        self._answer: tuple[float, bytes] | None = None

    def step(self, timeout_s: float) -> None:
        if self._answer:
            due_s, answer = self._answer
            timeout_s = min(timeout_s, max(0.0, due_s - self._transceiver.now_s()))
            if due_s <= self._transceiver.now_s():
                self._answer = None
                # If the duty cycle forbids it, a later answer tells of this packet too.
                self._transceiver.send(answer)
        if reception := self._transceiver.receive(timeout_s):
            due_s = self._transceiver.now_s() + TURNAROUND_S
            try:
                self._answer = due_s, self._take(reception)
            except RefusedError as error:
                self._store.refuse(error.refusal, error.robot)

    def _take(self, reception: Reception) -> bytes:
        keys = self._store.keys()
        robot, (session, counter, body) = unseal(keys, reception.payload, self._store.old_keys())
        before = self._store.window(robot, session)
        if before and counter <= before.counter:
            raise RefusedError(Refusal.REPLAYED, robot)
        try:
            records = list(decode(body, session))
        except ValueError:
            raise RefusedError(Refusal.UNREADABLE, robot) from None
        window = with_packet(before, counter)
        missed = counter - before.counter - 1 if before else 0
        self._store.accept(Delivery(robot, session, window, missed, records, reception))
        return seal_ack(keys[robot], session, window)
