"""What simulated AT modems share: a pseudo-terminal, a thread, and the faults of a cheap module."""

import random
import re
import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TypeVar

from weed_sim.radio.air import Air, Antenna, Arrival
from weed_sim.terminal import Terminal

_POLL_S = 0.01
_MAX_COMMAND_BYTES = 2047
AnyModem = TypeVar("AnyModem", bound="Modem")


class Modem(ABC):
    """It works inside a `with` block. Its name in the air's log is its port's."""

    line_end: bytes  # a pattern
    greeting: bytes
    sent_line: bytes  # when a packet has gone

    def __init__(self, air: Air, port: Path, flash: dict[str, str]) -> None:
        self.port, self.name, self.flash = port, port.name, flash
        self.flash_writes = 0
        self.is_hung = False
        self._air, self._antenna = air, Antenna(air, port.name)
        self._random = random.Random(port.name)
        self._unread = b""
        self._has_power = True
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=port.name, daemon=True)

    def __enter__(self: AnyModem) -> AnyModem:
        self._terminal = Terminal(self.port)
        self.plug_in()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self.unplug()

    def plug_in(self) -> None:
        with self._air.lock:
            self._terminal.plug_in()
            self._has_power = True
            self.reboot()

    def unplug(self) -> None:
        with self._air.lock:
            self._has_power = False
            self._antenna.go_quiet()
            self._terminal.unplug()

    def reboot(self, is_heard: bool = True) -> None:
        """It forgets what is not in flash, and sends stray bytes and its greeting."""
        with self._air.lock:
            self._antenna.go_quiet()
            self._unread, self.is_hung = b"", False
            self._start()
            if is_heard:
                self._terminal.write(self._random.randbytes(24))
                self._say(self.greeting)

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _obey(self, command: bytes) -> None: ...

    @abstractmethod
    def _report(self, arrival: Arrival) -> None: ...

    def _say(self, *lines: bytes) -> None:
        self._terminal.write(b"".join(line + b"\r\n" for line in lines))

    def _store(self, name: str, value: str) -> None:
        self.flash[name] = value
        self.flash_writes += 1

    def _run(self) -> None:
        while not self._stop.is_set():
            data = self._terminal.read(_POLL_S)
            with self._air.lock:
                if self.is_hung:
                    self._antenna.go_quiet()
                elif self._has_power:
                    self._step(data)

    def _step(self, data: bytes) -> None:
        if self._antenna.has_just_sent():
            self._say(self.sent_line)
        while arrival := self._antenna.take():
            self._report(arrival)
        self._unread += data
        while len(parts := re.split(self.line_end, self._unread, maxsplit=1)) == 2:
            command, self._unread = parts
            if command:
                self._obey(command)
        self._unread = self._unread[:_MAX_COMMAND_BYTES]
