"""The only way onto the air: it keeps the duty cycle, also across restarts."""

import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from weed_core.hardware.radios.base import Radio, RadioError, RadioPlan, Reception
from weed_core.telemetry.database import Clocks, LinkDatabase

HOUR_S = 3600
_FORMAT_VERSION = 1
_SCHEMA = "CREATE TABLE IF NOT EXISTS sent (ends_s REAL, airtime_s REAL);"
# A modem may begin to send this long after it was told to.
_LATENESS_S = 5.0
_REOPEN_S = 2.0


class Transceiver:
    """A radio that is lost is opened again, and `fault` says why until then."""

    def __init__(
        self,
        plan: RadioPlan,
        open_radio: Callable[[], Radio],
        folder: Path,
        clocks: Clocks = Clocks(),  # noqa: B008
    ) -> None:
        self.plan, self.fault = plan, ""
        self.allowance_s = plan.duty_cycle * HOUR_S
        self._open_radio = open_radio
        self._radio: Radio | None = None
        self._reopen_at_s = -math.inf
        self._book = LinkDatabase(
            folder / "airtime.db", _SCHEMA, _FORMAT_VERSION, clocks, trusts_wall_clock=False
        )
        with self._book.transaction() as database:
            if self._book.has_forgotten:
                database.execute("INSERT INTO sent VALUES (?, ?)", (self.now_s(), self.allowance_s))
            self._sent = deque(database.execute("SELECT * FROM sent ORDER BY ends_s"))

    def now_s(self) -> float:
        return self._book.now_s()

    def used_s(self) -> float:
        """Within the last hour."""
        while self._sent and self._sent[0][0] < self.now_s() - HOUR_S:
            self._sent.popleft()
        return float(sum(airtime_s for _, airtime_s in self._sent))

    def can_send(self, length: int, reserve_s: float = 0.0) -> bool:
        needed_s = self.plan.profile.airtime_s(length) + reserve_s
        fits = length <= self.plan.max_payload and self.used_s() + needed_s <= self.allowance_s
        return fits and self._opened() is not None

    def send(self, packet: bytes) -> bool:
        """False if it may not or could not be sent."""
        if not (self.can_send(len(packet)) and self._radio):
            return False
        airtime_s = self.plan.profile.airtime_s(len(packet))
        entry = self.now_s() + _LATENESS_S + airtime_s, airtime_s
        with self._book.transaction() as database:
            database.execute("DELETE FROM sent WHERE ends_s < ?", [self.now_s() - HOUR_S])
            database.execute("INSERT INTO sent VALUES (?, ?)", entry)
        self._sent.append(entry)
        try:
            self._radio.send(packet)
        except RadioError as error:
            self._lose(error)
            return False
        return True

    def receive(self, timeout_s: float) -> Reception | None:
        if radio := self._opened():
            try:
                return radio.receive(timeout_s)
            except RadioError as error:
                self._lose(error)
        time.sleep(timeout_s)
        return None

    def close(self) -> None:
        self._close_radio()
        self._book.close()

    def _opened(self) -> Radio | None:
        if not self._radio and self.now_s() >= self._reopen_at_s:
            try:
                self._radio, self.fault = self._open_radio(), ""
            except RadioError as error:
                self._lose(error)
        return self._radio

    def _lose(self, error: RadioError) -> None:
        self.fault, self._reopen_at_s = str(error), self.now_s() + _REOPEN_S
        self._close_radio()

    def _close_radio(self) -> None:
        radio, self._radio = self._radio, None
        if radio:
            with suppress(RadioError):
                radio.close()
