"""Runs a firmware folder's main.py, in CPython or MicroPython, over stand-ins for the hardware.

Each call goes to the simulator as a NUL and a line of JSON on stdout, and is answered on stdin.
So this file keeps to what both interpreters have, and imports nothing of ours.
"""

import json
import sys

_STEP_MS = 10
# As on the board, MicroPython refuses to allocate within an interrupt.
_own = __import__("micropython") if sys.implementation.name == "micropython" else None
_lock_heap, _unlock_heap = (_own.heap_lock, _own.heap_unlock) if _own else (int, int)


def _call(*call: object) -> int:
    print("\0" + json.dumps(call))
    error, value = json.loads(sys.stdin.readline() or sys.exit())
    if error:
        raise {"OSError": OSError, "KeyboardInterrupt": KeyboardInterrupt}[error](value)
    return value  # type: ignore[no-any-return]


class _Processor:
    """Its clock moves only while the program sleeps. The timer's interrupts are caught up then."""

    def __init__(self) -> None:
        self.now_ms = 0
        self.outputs: list[Pin] = []
        self.interrupt: tuple[object, object] | None = None
        self._levels = 0

    def sleep(self, duration_ms: int) -> None:
        self.wait(duration_ms, False)

    def wait(self, duration_ms: int, wakes_on_input: bool) -> None:
        """A short while at a time, so that the simulator soon learns of each switching."""
        while duration_ms > 0:
            step_ms = min(duration_ms, _STEP_MS) if self.interrupt else duration_ms
            passed_ms, has_input = divmod(_call("sleep", step_ms, wakes_on_input), 2)
            self._pass(passed_ms)
            duration_ms = 0 if has_input else duration_ms - passed_ms

    def _pass(self, duration_ms: int) -> None:
        if not self.interrupt:
            self.now_ms += duration_ms
            return
        callback, timer = self.interrupt
        for _ in range(duration_ms):
            self.now_ms += 1
            _lock_heap()
            callback(timer)  # type: ignore[operator]
            _unlock_heap()
            levels = sum(pin.level << bit for bit, pin in enumerate(self.outputs))
            if levels != self._levels:
                self._levels = levels
                _call("switch", self.now_ms, [pin.name for pin in self.outputs if pin.level])


_processor = _Processor()


class Pin:
    OUT, OPEN_DRAIN, PULL_UP = 1, 17, 1

    def __init__(self, name: str, mode: int = 0, *, value: int = 0) -> None:
        self.name, self.level, self._is_output = name, value, mode == Pin.OUT
        if self._is_output:
            _processor.outputs.append(self)

    def init(self, mode: int, pull: int | None = None, *, value: int = 1) -> None:
        if mode != Pin.OPEN_DRAIN:
            raise ValueError("only open-drain pins are simulated")
        _call("pull_up", self.name, pull == Pin.PULL_UP)
        self.value(value)

    def value(self, level: int | None = None) -> int:
        if self._is_output:
            self.level = self.level if level is None else level
            return self.level
        return _call("level", self.name) if level is None else _call("drive", self.name, level)


class SoftI2C:
    def __init__(self, scl: Pin, sda: Pin, *, freq: int = 400_000) -> None:
        self._pins = scl.name, sda.name
        for pin in (scl, sda):
            pin.init(Pin.OPEN_DRAIN)

    def writeto(self, address: int, data: bytes) -> int:
        return _call("write", *self._pins, address, list(data))

    def readfrom(self, address: int, size: int) -> bytes:
        return _call("read", *self._pins, address, size).to_bytes(size, "big")


class WDT:
    def __init__(self, timeout: int = 5000) -> None:
        _call("arm_watchdog", timeout)

    def feed(self) -> None:
        _call("feed_watchdog")


class Timer:
    def __init__(self, number: int, *, freq: int, callback: object) -> None:
        if freq != 1000:
            raise ValueError("only a timer of 1 kHz is simulated")
        _processor.interrupt = callback, self


class UsbPort:
    def recv(self, size: int, *, timeout: int) -> bytes:
        _processor.wait(timeout, True)
        return self.read(size) or b""

    def read(self, size: int = 1024) -> bytes | None:
        return bytes(_call("receive", size)) or None


class _Module:
    def __init__(self, **members: object) -> None:
        for name, member in members.items():
            setattr(self, name, member)


def _boot(firmware: str) -> None:
    period_ms = 1 << 30  # of MicroPython's ticks
    modules = {
        "machine": _Module(Pin=Pin, SoftI2C=SoftI2C, WDT=WDT),
        "micropython": _Module(kbd_intr=lambda code: _call("interrupt_on", code)),
        "pyb": _Module(Timer=Timer, USB_VCP=UsbPort),
        "time": _Module(
            sleep_ms=_processor.sleep,
            ticks_ms=lambda: _processor.now_ms % period_ms,
            ticks_diff=lambda new, old: (new - old + period_ms // 2) % period_ms - period_ms // 2,
        ),
    }
    sys.modules.update(modules)  # type: ignore[arg-type]
    sys.path.insert(0, firmware)
    __import__("main")


if __name__ == "__main__":
    _boot(sys.argv[1])
