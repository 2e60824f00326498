"""The board's sensor chips as an I2C master sees them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass


@dataclass
class Weather:
    temperature_c: float = 21.0
    humidity: float = 0.55  # 0 to 1
    illuminance_lx: float = 40_000.0


class Chip(ABC):
    address: int
    corrupt = False  # a bit flips in each answer
    _answers = 0

    @abstractmethod
    def write(self, command: bytes, weather: Weather, now_ms: float) -> int | None:
        """How many bytes are acknowledged; None if not even the address is."""

    def read(self, size: int, now_ms: float) -> bytes | None:
        if (answer := self._answer(now_ms)) is None:
            return None
        data = bytearray(answer.ljust(size, b"\xff")[:size])
        if self.corrupt:
            self._answers += 1
            data[0] ^= 1 << self._answers % 8
        return bytes(data)

    @abstractmethod
    def _answer(self, now_ms: float) -> bytes | None: ...


class _Sensirion(Chip):
    """Deaf while it works. An answer waits until it is read, once, or another replaces it."""

    def __init__(self, address: int = 0x44) -> None:
        self.address = address
        self._words: list[int] = []
        self._ready_ms = 0.0

    def write(self, command: bytes, weather: Weather, now_ms: float) -> int | None:
        if now_ms < self._ready_ms:
            return None
        if work := self._obey(command, weather):
            duration_ms, self._words = work
            self._ready_ms = now_ms + duration_ms
        # No driver says whether an unknown order is acknowledged. Yes is the harder case.
        return len(command)

    @abstractmethod
    def _obey(self, command: bytes, weather: Weather) -> tuple[float, list[int]] | None:
        """How long it takes, and the answer."""

    def _answer(self, now_ms: float) -> bytes | None:
        if now_ms < self._ready_ms or not self._words:
            return None
        words, self._words = self._words, []
        return b"".join(word.to_bytes(2, "big") + bytes([checksum(word)]) for word in words)


class Sht31(_Sensirion):
    def _obey(self, command: bytes, weather: Weather) -> tuple[float, list[int]] | None:
        if command == b"\x24\x00":
            return 15, [_ticks(weather.temperature_c, -45, 130), _ticks(weather.humidity, 0, 1)]
        return (1, [0x8010]) if command == b"\xf3\x2d" else None


class Sht40(_Sensirion):
    heatings = 0

    def _obey(self, command: bytes, weather: Weather) -> tuple[float, list[int]] | None:
        order = command[:1]
        humidity = _ticks(weather.humidity, -0.06, 1.19)
        if order == b"\xfd":
            return 10, [_ticks(weather.temperature_c, -45, 130), humidity]
        if order == b"\x24":
            self.heatings += 1
            return 110, [_ticks(weather.temperature_c + 20, -45, 130), humidity]
        return (1, [0x11A2, 0x5C07]) if order == b"\x89" else None


class Bh1750(Chip):
    """Always answers, with its last finished count: zero after power-up."""

    def __init__(self, address: int = 0x23) -> None:
        self.address = address
        self.dips_ahead: list[bool] = []  # for each coming measurement, whether the power dips
        self._time_register = 69
        self._count = self._next_count = 0
        self._ready_ms = 0.0

    def write(self, command: bytes, weather: Weather, now_ms: float) -> int | None:
        for order in command[:1]:
            if order >> 3 == 0b01000:
                self._time_register = (order & 0b111) << 5 | self._time_register & 0b11111
            elif order >> 5 == 0b011:
                self._time_register = self._time_register & 0b11100000 | order & 0b11111
            elif order in (0x20, 0x21):
                self._measure(weather.illuminance_lx * (2 if order == 0x21 else 1), now_ms)
        return min(len(command), 1)

    def _measure(self, light: float, now_ms: float) -> None:
        self._answer(now_ms)
        self._next_count = min(int(light * self._time_register / 57.5), 0xFFFF)
        self._ready_ms = now_ms + 180 * self._time_register / 69
        if self.dips_ahead and self.dips_ahead.pop(0):
            self._time_register, self._count, self._next_count = 69, 0, 0

    def _answer(self, now_ms: float) -> bytes:
        if now_ms >= self._ready_ms:
            self._count = self._next_count
        return self._count.to_bytes(2, "big")


def checksum(word: int) -> int:
    """Sensirion's CRC, by long division."""
    remainder = (word ^ 0xFF00) << 8
    while remainder > 0xFF:
        remainder ^= 0b1_0011_0001 << remainder.bit_length() - 9
    return remainder


def _ticks(value: float, lowest: float, highest: float) -> int:
    return min(max(round((value - lowest) / (highest - lowest) * 0xFFFF), 0), 0xFFFF)
