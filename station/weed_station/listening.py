"""Receiving for as long as the station runs, through whatever goes wrong."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import Engine

from weed_core.common.errors import WeedscoutError
from weed_core.telemetry.receiver import Receiver
from weed_core.telemetry.transceiver import Transceiver
from weed_station import HOME
from weed_station.store import Database

STEP_S = 0.2
# A failure is shown until a packet is stored again, or for this long.
_SHOWN_S = 120
_STUCK_S = 60
_log = logging.getLogger(__name__)


def airtime_folder(engine: Engine) -> Path:
    return (
        Path(str(engine.url.database)).parent
        if engine.name == "sqlite"
        else Path(HOME).expanduser()
    )


class Listener:
    def __init__(
        self,
        transceiver: Transceiver,
        database: Database,
        steady_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self._transceiver, self._database, self._steady_s = transceiver, database, steady_s
        self._receiver = Receiver(transceiver, database)
        self._failure = self._logged = ""
        self._failed_s = self._stepped_s = steady_s()

    def fault(self) -> str:
        """For any thread."""
        if self._steady_s() - self._stepped_s > _STUCK_S:
            return "the receiver is stuck: restart the station"
        return self._transceiver.fault or self._failure

    def step(self) -> None:
        stored = self._database.packets
        try:
            self._receiver.step(STEP_S)
            self._database.save_refusals(only_if_due=True)
        except Exception as error:  # One robot's packet must not silence the others.
            self._fail(error)
        else:
            if self._database.packets > stored or self._steady_s() - self._failed_s > _SHOWN_S:
                self._failure = ""
        self._stepped_s = self._steady_s()
        if (fault := self.fault()) != self._logged:
            self._logged = fault
            _log.warning(f"Not receiving: {fault}" if fault else "Receiving again.")

    def close(self) -> None:
        self._transceiver.close()
        self._database.save_refusals()

    def _fail(self, error: Exception) -> None:
        is_expected = isinstance(error, WeedscoutError)
        failure = str(error) if is_expected else f"the receiver failed ({type(error).__name__})"
        if failure != self._failure and not is_expected:
            _log.error(failure, exc_info=error)
        self._failure, self._failed_s = failure, self._steady_s()
        time.sleep(STEP_S)
