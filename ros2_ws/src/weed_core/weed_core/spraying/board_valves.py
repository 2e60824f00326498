"""Valves on the board's outputs. docs/reference/telemetry.md has the protocol.

Schedules are dated by the board's own clock, so one that is held up on the way opens nothing late.
"""

import zlib
from collections import deque
from collections.abc import Callable

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.hardware.sensors.board import Board, BoardSettings
from weed_core.hardware.sensors.protocol import Answer, Reading
from weed_core.spraying.valves import Schedule, Valves

OUTPUTS = 8
_TICKS_PERIOD_MS = 2**30  # of MicroPython's clock
_ASKING_MS, _MAX_SILENCE_MS = 100, 500
# A slower answer says too little about the board's clock.
_MAX_ROUND_TRIP_MS, _KEPT_ANSWERS = 100, 5


class BoardValves(Valves):
    def __init__(
        self,
        port: str,
        nozzles: int,
        clock_ns: Callable[[], int],
        take_reading: Callable[[Reading], None] = lambda _: None,
    ) -> None:
        """`clock_ns` is the schedules' clock. The same board may carry the sensors."""
        if not port:
            raise WeedscoutError("valves is board, so valve_port must name its USB port")
        if nozzles > OUTPUTS:
            raise WeedscoutError(
                f"the board has {OUTPUTS} outputs, not {nozzles}: set valves to topic"
            )
        self._port, self._clock_ns, self._take_reading = port, clock_ns, take_reading
        self._board = Board(BoardSettings(port), take_answer=self._take_answer)
        self._asked_ms = self._answered_ms = -_TICKS_PERIOD_MS
        self._leads_ms: deque[int] = deque(maxlen=_KEPT_ANSWERS)  # of its clock over ours

    @property
    def fault(self) -> str:
        if self._board.port_fault or self._is_answering:
            return self._board.port_fault
        return f"the board on {self._port} does not answer: copy this release's firmware onto it"

    def command(self, schedule: Schedule) -> None:
        if reading := self._board.read(0):
            self._take_reading(reading)
        question, start_ms, slots = "", 0, b""
        if abs((now_ms := self._now_ms()) - self._asked_ms) >= _ASKING_MS:
            question, self._asked_ms = str(now_ms), now_ms
        if self._is_answering:
            # The question that was quickest on its way shows the least lead.
            start_ms = (schedule.stamp_ns // 10**6 + min(self._leads_ms)) % _TICKS_PERIOD_MS
            slots = np.packbits(schedule.is_on, axis=0, bitorder="little").tobytes().rstrip(b"\0")
        else:
            self._leads_ms.clear()
        body = f"WV1,{question},{start_ms},{slots.hex()}".encode()
        self._board.send(b"$%s*%08X\n" % (body, zlib.crc32(body)))

    def close(self) -> None:
        self._board.close()

    @property
    def _is_answering(self) -> bool:
        return bool(self._leads_ms) and 0 <= self._now_ms() - self._answered_ms <= _MAX_SILENCE_MS

    def _now_ms(self) -> int:
        return self._clock_ns() // 10**6

    def _take_answer(self, answer: Answer) -> None:
        if not 0 <= self._now_ms() - answer.asked_ms <= _MAX_ROUND_TRIP_MS:
            return
        lead_ms = answer.board_ms - answer.asked_ms
        # Either clock may have been set, or have wrapped.
        if self._leads_ms and abs(lead_ms - self._leads_ms[-1]) > _MAX_ROUND_TRIP_MS:
            self._leads_ms.clear()
        self._leads_ms.append(lead_ms)
        self._answered_ms = self._now_ms()
