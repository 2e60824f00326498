"""The sensor board on a pseudo-terminal: the firmware's own files over simulated chips."""

import json
import subprocess
import sys
import threading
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


class _ResetError(Exception):
    """The watchdog has run out, or the simulation has ended."""


class SimulatedBoard:
    """While it runs, change `weather`, the wires `air` and `light`, or `frozen`.

    `usb` is the cable: unplug it, plug it in, or write noise to it.
    The board's time is the sum of its sleeps, and passes `speed` times as fast as ours.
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
        self._process.kill()
        self._thread.join()
        self.usb.unplug()

    def _boot(self) -> None:
        self.frozen = False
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
            self._sleep(_IDLE_STEP_MS)

    def _reply(self, call: bytes) -> tuple[str | None, object]:
        if self._interrupt_code in list(self.usb.read()):
            return "KeyboardInterrupt", ""
        try:
            return None, self._obey(json.loads(call))
        except OSError as error:
            return "OSError", error.args[0]

    def _obey(self, call: list[Any]) -> int | None:
        match call:
            case "sleep", duration_ms:
                self._sleep(duration_ms)
            case ("uptime_ms",):
                return self.now_ms - self._boot_ms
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

    def _sleep(self, duration_ms: int) -> None:
        self.now_ms += duration_ms
        starved = self._watchdog_ms and self.now_ms - self._fed_ms >= self._watchdog_ms
        if self._ended.wait(duration_ms / 1000 / self._speed) or starved:
            raise _ResetError
