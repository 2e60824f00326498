"""Lines to and from the host, whose schedules of 100 ms switch up to eight valves.

A timer's interrupt sets the pins, so they go off at a schedule's end whatever the program does.
docs/reference/telemetry.md has the format.
"""

from binascii import crc32, unhexlify
from time import ticks_diff, ticks_ms  # type: ignore[attr-defined]

from machine import Pin
from pyb import USB_VCP, Timer

PINS = ("B12", "B13", "B14", "B15", "A8", "B0", "B1", "A1")
_SLOT_MS, _MAX_SLOTS = 2, 50
_MAX_EARLY_MS = 10  # the host knows our clock only so well
_MAX_LINE_BYTES = 140
_TIMER = 4


class _Outputs:
    def __init__(self) -> None:
        self._pins = tuple(Pin(name, Pin.OUT, value=0) for name in PINS)
        self._on = 0
        self.schedule: tuple[int, bytes] | None = None  # replaced whole, never changed

    def switch(self, _: object) -> None:
        """Runs in the interrupt, where no memory may be allocated."""
        on, schedule = 0, self.schedule
        if schedule:
            slot = max(0, ticks_diff(ticks_ms(), schedule[0])) // _SLOT_MS
            if slot < len(schedule[1]):
                on = schedule[1][slot]
            else:
                self.schedule = None  # or it would run again when the clock wraps
        if on != self._on:
            self._on = on
            for pin in self._pins:
                pin.value(on & 1)
                on >>= 1


class _Host:
    def __init__(self) -> None:
        self._usb, self._outputs = USB_VCP(), _Outputs()
        self._timer: Timer | None = None
        self._unread = b""

    def wait_ms(self, duration_ms: int) -> None:
        """Sleeps, and takes schedules meanwhile."""
        start_ms, left_ms = ticks_ms(), duration_ms
        while left_ms > 0:
            if first := self._usb.recv(1, timeout=left_ms):
                lines = (self._unread + first + (self._usb.read() or b"")).split(b"\n")
                self._unread = lines.pop()[-_MAX_LINE_BYTES:]
                for line in lines:
                    self._obey(line[line.rfind(b"$") + 1 :])
            left_ms = duration_ms - ticks_diff(ticks_ms(), start_ms)

    def _obey(self, line: bytes) -> None:
        now_ms, body = ticks_ms(), line[:-9]
        if not body.startswith(b"WV1,") or line[-9:] != _ending(body).encode():
            return
        try:
            _, question, start, slots = body.decode().split(",")
            start_ms, schedule = int(start), unhexlify(slots)
            is_timely = ticks_diff(start_ms, now_ms) <= _MAX_EARLY_MS
        except (ValueError, TypeError, OverflowError):
            return
        is_usable = is_timely and len(schedule) <= _MAX_SLOTS
        self._outputs.schedule = (start_ms, schedule) if is_usable else None
        if not self._timer:
            self._timer = Timer(_TIMER, freq=1000, callback=self._outputs.switch)
        if question:
            say(f"WV1,{question},{now_ms}")


def say(body: str) -> None:
    print("$" + body + _ending(body.encode()))


def _ending(body: bytes) -> str:
    return f"*{crc32(body):08X}"


wait_ms = _Host().wait_ms
