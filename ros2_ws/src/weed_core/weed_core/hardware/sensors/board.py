"""The robot's end of the sensor board: fresh readings, or the reason why there are none."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from weed_core.config.settings import setting
from weed_core.hardware.sensors.protocol import Answer, Parser, Reading
from weed_core.hardware.serial_port import PortError, SerialPort

__all__ = ["Board", "BoardSettings", "Reading"]

_REOPEN_S = 0.5
# MicroPython keeps its last kilobyte of output, and sends it just after the port is opened.
_BACKLOG_S = 0.2
# Enough to empty the kernel's buffers, yet a flood cannot hold the caller.
_MAX_READS_AT_ONCE = 32


@dataclass(frozen=True)
class BoardSettings:
    board_port: str = setting(
        "", "The sensor board's serial port, best one under /dev/serial/by-id; empty for none."
    )
    board_baud_rate: int = setting(115200, "Matters on a UART, not on USB.", (1200, 1_000_000))
    board_stale_s: float = setting(
        5.0, "A board that gives no reading for this long is reported.", (2.0, 600.0)
    )

    @property
    def is_fitted(self) -> bool:
        return self.board_port not in ("", "none")


class Board:
    """One thread reads and closes; any may look at `fault` and `bad_lines`."""

    def __init__(
        self,
        settings: BoardSettings,
        clock_s: Callable[[], float] = time.monotonic,
        take_answer: Callable[[Answer], None] = lambda _: None,
    ) -> None:
        """`clock_s` measures ages. Waiting is always in real time."""
        self._settings = settings
        self._clock_s = clock_s
        self._parser = Parser(take_answer)
        self._port: SerialPort | None = None
        self._fault = ""  # the port's or the last line's, whichever came later
        self._last_line_s = self._last_bytes_s = self._last_noise_s = -math.inf
        self._reopen_at = self._backlog_until = -math.inf
        self._open()

    @property
    def bad_lines(self) -> int:
        return self._parser.bad_lines

    @property
    def port_fault(self) -> str:
        return "" if self._port else self._fault

    @property
    def fault(self) -> str:
        """Empty when all is well. The text changes only when the fault does."""
        stale_s = self._settings.board_stale_s
        recent_s = self._clock_s() - stale_s
        if not self._port or self._last_line_s > recent_s:
            return self._fault
        board = f"the sensor board on {self._settings.board_port}"
        if self._last_noise_s > recent_s:
            rate = self._settings.board_baud_rate
            return f"{board} sends only noise: check its firmware, and that its baud rate is {rate}"
        return f"{board} is stale: no reading for over {stale_s:g} s; check its power and firmware"

    def read(self, timeout_s: float) -> Reading | None:
        """The newest reading, as soon as there is one that has not been returned."""
        deadline = time.monotonic() + timeout_s
        while True:
            self._open()
            wait_s = max(0.0, min(deadline - time.monotonic(), _REOPEN_S))
            reading = self._interpret(self._receive(wait_s))
            if reading or time.monotonic() >= deadline:
                return reading

    def send(self, line: bytes) -> None:
        """It is lost while the port is."""
        try:
            if self._port:
                self._port.write(line)
        except PortError as error:
            self._lose_port(error)

    def close(self) -> None:
        port, self._port = self._port, None
        if port:
            port.close()

    def _open(self) -> None:
        if self._port or not self._settings.board_port or time.monotonic() < self._reopen_at:
            return
        try:
            port = SerialPort(self._settings.board_port, self._settings.board_baud_rate)
        except PortError as error:
            self._lose_port(error)
        else:
            self._last_line_s, self._last_bytes_s = self._clock_s(), -math.inf
            self._port = port

    def _lose_port(self, error: PortError) -> None:
        self._fault = f"sensor board: {error}"
        self._reopen_at = time.monotonic() + _REOPEN_S
        self.close()

    def _receive(self, wait_s: float) -> bytes:
        if not self._port:
            time.sleep(wait_s)
            return b""
        data = b""
        try:
            for _ in range(_MAX_READS_AT_ONCE):
                if not (more := self._port.read(0 if data else wait_s)):
                    break
                data += more
        except PortError as error:
            self._lose_port(error)
            return b""
        return b"" if data and self._is_backlog() else data

    def _is_backlog(self) -> bool:
        """What first comes after a gap, ours or the board's, may have waited all through it."""
        now_s = self._clock_s()
        if now_s - self._last_bytes_s > self._settings.board_stale_s:
            self._backlog_until = time.monotonic() + _BACKLOG_S
            self._parser.forget()
        self._last_bytes_s = now_s
        return time.monotonic() < self._backlog_until

    def _interpret(self, data: bytes) -> Reading | None:
        bad_before = self.bad_lines
        lines = self._parser.feed(data)
        if self.bad_lines > bad_before:
            self._last_noise_s = self._clock_s()
        if not lines:
            return None
        self._fault, self._last_line_s = lines[-1].fault, self._clock_s()
        return lines[-1].reading
