"""Runs a firmware folder's main.py, in CPython or MicroPython, over stand-ins for the hardware.

Each call goes to the simulator as a NUL and a line of JSON on stdout, and is answered on stdin.
So this file keeps to what both interpreters have, and imports nothing of ours.
"""

import json
import sys


def _call(*call: object) -> int:
    print("\0" + json.dumps(call))
    error, value = json.loads(sys.stdin.readline() or sys.exit())
    if error:
        raise {"OSError": OSError, "KeyboardInterrupt": KeyboardInterrupt}[error](value)
    return value  # type: ignore[no-any-return]


class Pin:
    OPEN_DRAIN, PULL_UP = 17, 1

    def __init__(self, name: str) -> None:
        self.name = name

    def init(self, mode: int, pull: int | None = None, *, value: int = 1) -> None:
        if mode != Pin.OPEN_DRAIN:
            raise ValueError("only open-drain pins are simulated")
        _call("pull_up", self.name, pull == Pin.PULL_UP)
        self.value(value)

    def value(self, level: int | None = None) -> int:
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


class _Module:
    def __init__(self, **members: object) -> None:
        for name, member in members.items():
            setattr(self, name, member)


def _boot(firmware: str) -> None:
    period_ms = 1 << 30  # of MicroPython's ticks
    modules = {
        "machine": _Module(Pin=Pin, SoftI2C=SoftI2C, WDT=WDT),
        "micropython": _Module(kbd_intr=lambda code: _call("interrupt_on", code)),
        "time": _Module(
            sleep_ms=lambda duration_ms: _call("sleep", duration_ms),
            ticks_ms=lambda: _call("uptime_ms") % period_ms,
            ticks_diff=lambda new, old: (new - old + period_ms // 2) % period_ms - period_ms // 2,
        ),
    }
    sys.modules.update(modules)  # type: ignore[arg-type]
    sys.path.insert(0, firmware)
    __import__("main")


if __name__ == "__main__":
    _boot(sys.argv[1])
