"""What the drivers of modems on a serial port share."""

import re
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from weed_core.hardware.radios.at_lines import LineSplitter
from weed_core.hardware.radios.base import RadioError, RadioPlan, Reception
from weed_core.hardware.serial_port import PortError, SerialPort

ANSWER_S = 3.0
CHECK_EVERY_S = 5.0  # how long a dead modem goes unnoticed by someone who only listens
_GREET_EVERY_S = 0.5
_MAX_KEPT_PACKETS = 256


class AtModem(ABC):
    name: str
    # Patterns, for the end of a line.
    restarted: bytes
    refused: bytes

    def __init__(self, plan: RadioPlan, port: str) -> None:
        self._plan = plan
        self._splitter = LineSplitter()
        self._lines: deque[bytes] = deque()
        self._packets: deque[Reception] = deque(maxlen=_MAX_KEPT_PACKETS)
        self._description = f"the {self.name} on {port}"
        with self._port_faults():
            self._port = SerialPort(port)
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise
        self._checked_at_s = time.monotonic()

    @abstractmethod
    def _set_up(self) -> None: ...

    @abstractmethod
    def _is_set_up(self) -> bool:
        """Asks the modem, since the line that tells of a restart can be lost."""

    @abstractmethod
    def _transmit(self, payload: bytes) -> None: ...

    @abstractmethod
    def _packet_in(self, line: bytes) -> Reception | None: ...

    def send(self, payload: bytes) -> None:
        self._plan.check_length(payload)
        self._check()  # after a restart it could send on another channel
        self._transmit(payload)

    def receive(self, timeout_s: float) -> Reception | None:
        deadline_s = time.monotonic() + timeout_s
        while not self._packets:
            if time.monotonic() >= self._checked_at_s + CHECK_EVERY_S:
                self._check()
                continue
            self._read(min(deadline_s, self._checked_at_s + CHECK_EVERY_S))
            while self._lines:
                self._next_line()
            if time.monotonic() >= deadline_s:
                break
        return self._packets.popleft() if self._packets else None

    def close(self) -> None:
        self._port.close()

    def _check(self) -> None:
        if not self._is_set_up():
            raise RadioError(f"{self._description} has lost its settings: check its power supply")
        self._checked_at_s = time.monotonic()

    def _greet(self, question: bytes, answer: bytes) -> bytes:
        """Asks until it is answered: the modem may be starting, or hold half a command."""
        give_up_s = time.monotonic() + ANSWER_S
        while time.monotonic() < give_up_s:
            self._write(b"!\r\n" + question)  # spoils that command; a bare line end would run it
            again_s = time.monotonic() + _GREET_EVERY_S
            while self._has_line(again_s):
                line = self._lines.popleft()
                if found := re.search(answer + b"$", line):
                    return found[1]
                if re.search(self.restarted + b"$", line):
                    break
        raise RadioError(
            f"{self._description} does not answer: check radio_port, the wiring, "
            "and that it is set to 115200 baud"
        )

    def _ask(self, question: bytes, answer: bytes) -> bytes:
        """The pattern's group. Late replies to earlier commands are passed over."""
        self._write(question)
        return self._await(question, answer)[1]

    def _command(self, command: bytes, done: bytes, takes_s: float = 0.0) -> None:
        self._write(command)
        found = self._await(command, b"(?:%s|(?P<refusal>%s))" % (done, self.refused), takes_s)
        if refusal := found["refusal"]:
            raise RadioError(f"{self._description} refused {_shown(command)}: {refusal.decode()}")

    def _await(self, command: bytes, pattern: bytes, takes_s: float = 0.0) -> re.Match[bytes]:
        deadline_s = time.monotonic() + takes_s + ANSWER_S
        while self._has_line(deadline_s):
            if found := re.search(pattern + b"$", self._next_line()):
                return found
        raise RadioError(f"{self._description} does not answer {_shown(command)}")

    def _next_line(self) -> bytes:
        line = self._lines.popleft()
        if re.search(self.restarted + b"$", line):
            raise RadioError(f"{self._description} has restarted: check its power supply")
        return line

    def _has_line(self, deadline_s: float) -> bool:
        while not self._lines and time.monotonic() < deadline_s:
            self._read(deadline_s)
        return bool(self._lines)

    def _read(self, deadline_s: float) -> None:
        with self._port_faults():
            data = self._port.read(deadline_s - time.monotonic())
        for line in self._splitter.feed(data):
            if packet := self._packet_in(line):
                self._packets.append(packet)
            else:
                self._lines.append(line)

    def _write(self, command: bytes) -> None:
        with self._port_faults():
            self._port.write(command + b"\r\n")

    @contextmanager
    def _port_faults(self) -> Iterator[None]:
        try:
            yield
        except PortError as error:
            raise RadioError(f"the {self.name}'s port {error}") from error


def _shown(command: bytes) -> str:
    """Without a packet's payload."""
    return re.sub(rb"(?s)(SEND)=.*", rb"\1", command).decode()
