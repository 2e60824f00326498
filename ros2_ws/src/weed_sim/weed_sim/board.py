"""The sensor board on a pseudo-terminal: the firmware's own files over simulated chips."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from weed_core.common.errors import WeedscoutError
from weed_sim.board_chips import Bh1750, Sht31, Weather
from weed_sim.board_wires import Wires
from weed_sim.terminal import Terminal

CPYTHON = (sys.executable, "-IBSu")
_MACHINE = Path(__file__).with_name("board_machine.py")
_CTRL_C = 3
_IDLE_STEP_MS = 100
_USB_BUFFER_BYTES = 1024


class _ResetError(Exception):
    """The watchdog has run out, or the simulation has ended."""


class SimulatedBoard:
    """While it runs, change `weather`, the wires `air` and `light`, or `frozen`.

    `usb` is the cable: unplug it, plug it in, or write noise to it.
    The board's time is the sum of its sleeps, and passes `speed` times as fast as ours.
    At a speed of 0 it passes only in `run_until`.
    """

    def __init__(
        self, firmware: Path, port: Path, speed: float = 1.0, interpreter: Sequence[str] = CPYTHON
    ) -> None:
        if not (firmware / "main.py").is_file():
            raise WeedscoutError(f"{firmware} has no main.py: name weedscout's firmware folder")
        self.weather = Weather()
        self.air = Wires("B6", "B7", Sht31())
        self.light = Wires("B10", "B9", Bh1750())
        self.frozen = False  # the processor hangs until the next reset
        self.resets = 0
        self.lines = 0  # printed so far
        self.now_ms = 0
        self.switchings: list[tuple[int, list[str]]] = []  # when, and the outputs that are then on
        self._received = bytearray()
        self._allowed_ms, self._is_waiting, self._stepped = 0, False, threading.Condition()
        self._port, self._speed = port, speed
        self._command = [*interpreter, str(_MACHINE), str(firmware)]
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sensor board", daemon=True)

    def __enter__(self) -> "SimulatedBoard":
        self.usb = Terminal(self._port)
        self._boot()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        with self._stepped:
            self._stepped.notify_all()
        self._process.kill()
        self._thread.join()
        self.usb.unplug()

    def run_until(self, now_ms: int) -> None:
        with self._stepped:
            self._allowed_ms, self._is_waiting = now_ms, False
            self._stepped.notify_all()
            self._stepped.wait_for(lambda: self._is_waiting)

    def _boot(self) -> None:
        self.frozen = False
        self._received.clear()
        if self.switchings:
            self.switchings.append((self.now_ms, []))
        self._origin_s = time.monotonic() - self.now_ms / 1000
        self._boot_ms = self._fed_ms = self.now_ms
        self._watchdog_ms: int | None = None
        self._interrupt_code = _CTRL_C
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # a Ctrl-C at our own terminal is not the board's
        )

    def _run(self) -> None:
        while True:
            with suppress(_ResetError, BrokenPipeError), self._process:
                try:
                    self._serve()
                finally:
                    self._process.kill()
            if self._ended.is_set():
                return
            self.resets += 1
            if self._port.is_symlink():  # a reset takes the board off the USB for a moment
                self.usb.unplug()
                self.usb.plug_in()
            self._boot()

    def _serve(self) -> None:
        assert self._process.stdin and self._process.stdout
        for line in self._process.stdout:
            text, _, call = line.partition(b"\0")
            if text:
                self.usb.write(text.replace(b"\n", b"\r\n"))
                self.lines += 1
            if self.frozen or self._ended.is_set():
                break
            if call:
                self._process.stdin.write(json.dumps(self._reply(call)).encode() + b"\n")
                self._process.stdin.flush()
        while True:  # hung, or at the REPL
            self._sleep(_IDLE_STEP_MS, wakes_on_input=False)

    def _reply(self, call: bytes) -> tuple[str | None, object]:
        self._listen(0)
        if self._interrupt_code in list(self._received):
            self._received.clear()
            return "KeyboardInterrupt", ""
        try:
            return None, self._obey(json.loads(call))
        except OSError as error:
            return "OSError", error.args[0]

    def _obey(self, call: list[Any]) -> object:
        match call:
            case "sleep", duration_ms, wakes_on_input:
                start_ms = self.now_ms
                self._sleep(duration_ms, wakes_on_input)
                has_input = wakes_on_input and bool(self._received)
                return 2 * (self.now_ms - start_ms) + has_input  # both in one number
            case "receive", size:
                data, self._received = self._received[:size], self._received[size:]
                return list(data)
            case "switch", uptime_ms, pins:
                self.switchings.append((self._boot_ms + uptime_ms, pins))
            case "arm_watchdog", timeout_ms:
                self._watchdog_ms, self._fed_ms = timeout_ms, self.now_ms
            case ("feed_watchdog",):
                self._fed_ms = self.now_ms
            case "interrupt_on", code:
                self._interrupt_code = code
            case "pull_up", pin, is_on:
                self._wires(pin).pulled_up[pin] = is_on
            case "level", pin:
                return self._wires(pin).level(pin)
            case "drive", pin, level:
                self._wires(pin).drive(pin, level)
            case "write", scl, sda, address, data:
                return self._wires(scl, sda).write(address, bytes(data), self.weather, self.now_ms)
            case "read", scl, sda, address, size:
                return int.from_bytes(self._wires(scl, sda).read(address, size, self.now_ms), "big")
        return None

    def _wires(self, *pins: str) -> Wires:
        for wires in (self.air, self.light):
            if pins in ((wires.scl,), (wires.sda,), (wires.scl, wires.sda)):
                return wires
        raise OSError(f"nothing is wired to {' and '.join(pins)}")

    def _listen(self, timeout_s: float) -> None:
        """What does not fit in the USB buffer is lost."""
        self._received = (self._received + self.usb.read(timeout_s))[:_USB_BUFFER_BYTES]

    def _sleep(self, duration_ms: int, wakes_on_input: bool) -> None:
        if not (wakes_on_input and self._received):
            self.now_ms = self._wait(duration_ms, wakes_on_input)
        starved = self._watchdog_ms and self.now_ms - self._fed_ms >= self._watchdog_ms
        if self._ended.is_set() or starved:
            raise _ResetError

    def _wait(self, duration_ms: int, wakes_on_input: bool) -> int:
        """Returns the board's time afterwards."""
        if not self._speed:
            with self._stepped:
                while self.now_ms >= self._allowed_ms and not self._ended.is_set():
                    self._is_waiting = True
                    self._stepped.notify_all()
                    self._stepped.wait()
            self._listen(0)
            is_woken = wakes_on_input and self._received
            return self.now_ms if is_woken else min(self.now_ms + duration_ms, self._allowed_ms)
        (self._listen if wakes_on_input else self._ended.wait)(duration_ms / 1000 / self._speed)
        if self._speed == 1:  # the host times its valves by this clock, so it must not fall behind
            return max(self.now_ms, round(1000 * (time.monotonic() - self._origin_s)))
        return self.now_ms + duration_ms
