"""A half-duplex LoRa channel. It has no thread: each call first catches up with the clock."""

import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

from weed_core.hardware.radios.base import Profile, Reception

PRIVATE_SYNC_WORD = 0x12
_SHARE_CAUGHT_BY_CRC = 0.5  # far less than in life, so that the layers above are tried


@dataclass
class Transmission:
    sender: str
    start_s: float
    duration_s: float
    payload: bytes
    profile: Profile
    dialect: object  # what else must match to be understood, such as the sync word
    is_lost: bool = False  # to everyone: in a collision or an outage, or broken off

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s


@dataclass(frozen=True)
class Arrival:
    reception: Reception
    crc_is_good: bool


class Air:
    """`loss`, `repeats` and `corruption` are chances, drawn for each packet and listener."""

    def __init__(
        self,
        loss: float = 0.0,
        repeats: float = 0.0,
        corruption: float = 0.0,
        seed: int = 0,
        clock_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self.loss, self.repeats, self.corruption = loss, repeats, corruption
        self.rssi_dbm, self.snr_db = -80.0, 9.0
        self.clock_s = clock_s
        self.log: list[Transmission] = []
        self.lock = threading.RLock()
        self.antennas: list[Antenna] = []
        self.numbers = count(1)
        self._random = random.Random(seed)
        self._under_way: list[Transmission] = []
        self._is_down = False

    @property
    def is_down(self) -> bool:
        return self._is_down

    @is_down.setter
    def is_down(self, is_down: bool) -> None:
        with self.lock:
            self.catch_up()
            self._is_down = is_down
            for sent in self._under_way:
                sent.is_lost |= is_down

    def carry(self, sent: Transmission) -> None:
        with self.lock:
            sent.is_lost = self._is_down
            for other in self._under_way:
                overlaps = other.start_s < sent.end_s and sent.start_s < other.end_s
                if overlaps and _channel(other.profile) == _channel(sent.profile):
                    other.is_lost = sent.is_lost = True
            self._under_way.append(sent)
            self._under_way.sort(key=lambda each: each.end_s)
            self.log.append(sent)

    def catch_up(self) -> float:
        """Hands every packet that has ended to those who heard it. Returns the time."""
        with self.lock:
            now_s = self.clock_s()
            while self._under_way and self._under_way[0].end_s <= now_s:
                sent = self._under_way.pop(0)
                for antenna in self.antennas:
                    if antenna.hears(sent) and self._random.random() >= self.loss:
                        repeats = self._random.random() < self.repeats
                        for _ in range(self._random.choice((2, 3)) if repeats else 1):
                            antenna.arrivals.append(self._arrival(sent.payload))
            return now_s

    def _arrival(self, payload: bytes) -> Arrival:
        crc_is_good = True
        if payload and self._random.random() < self.corruption:
            crc_is_good = self._random.random() >= _SHARE_CAUGHT_BY_CRC
            damaged = bytearray(payload)
            if len(payload) > 1 and self._random.random() < 0.5:
                del damaged[self._random.randrange(1, len(payload)) :]
            else:
                for bit in self._random.sample(range(8 * len(payload)), self._random.randint(1, 3)):
                    damaged[bit // 8] ^= 1 << bit % 8
            payload = bytes(damaged)
        return Arrival(Reception(payload, self.rssi_dbm, self.snr_db), crc_is_good)


class Antenna:
    """One radio's place on the air. It hears a packet if it listened from start to end."""

    def __init__(self, air: Air, name: str) -> None:
        self.arrivals: deque[Arrival] = deque()
        self._air = air
        self._tuning: tuple[tuple[int, int, int], object] | None = None
        self._listens_from_s = math.inf
        self.sending: Transmission | None = None
        with air.lock:
            self.name = name or f"radio-{next(air.numbers)}"
            air.antennas.append(self)

    def listen(self, profile: Profile, dialect: object = PRIVATE_SYNC_WORD) -> None:
        """From now, or from the end of what it is sending."""
        with self._air.lock:
            self._listens_from_s = self._free_from_s()
            self._tuning = _channel(profile), dialect

    def send(
        self, profile: Profile, payload: bytes, dialect: object = PRIVATE_SYNC_WORD
    ) -> Transmission:
        """Starts now, or after what it is sending, and ends its listening."""
        with self._air.lock:
            start_s = self._free_from_s()
            airtime_s = profile.airtime_s(len(payload))
            sent = Transmission(self.name, start_s, airtime_s, payload, profile, dialect)
            self._listens_from_s, self.sending = math.inf, sent
            self._air.carry(sent)
            return sent

    def go_quiet(self) -> None:
        """Stops listening, breaks off what it is sending, and drops what it has heard."""
        with self._air.lock:
            now_s = self._air.catch_up()
            if self.sending and now_s < self.sending.end_s:
                self.sending.is_lost, self.sending.duration_s = True, now_s - self.sending.start_s
            self.sending, self._listens_from_s = None, math.inf
            self.arrivals.clear()

    def has_just_sent(self) -> bool:
        """True once, when what it was sending has ended."""
        has_ended = self.sending is not None and self.sending.end_s <= self._air.catch_up()
        if has_ended:
            self.sending = None
        return has_ended

    def take(self) -> Arrival | None:
        self._air.catch_up()
        return self.arrivals.popleft() if self.arrivals else None

    def hears(self, sent: Transmission) -> bool:
        is_tuned = self._tuning == (_channel(sent.profile), sent.dialect)
        return is_tuned and self._listens_from_s <= sent.start_s and not sent.is_lost

    def _free_from_s(self) -> float:
        return max(self._air.catch_up(), self.sending.end_s if self.sending else -math.inf)


class AirRadio:
    """A Radio that never waits, for simulations whose clock they advance themselves."""

    def __init__(self, air: Air, profile: Profile, name: str = "") -> None:
        self._air, self._antenna, self._profile = air, Antenna(air, name), profile
        self.name = self._antenna.name
        self._antenna.listen(profile)

    def send(self, payload: bytes) -> None:
        self._antenna.send(self._profile, payload)
        self._antenna.listen(self._profile)

    def receive(self, timeout_s: float = 0.0) -> Reception | None:
        while arrival := self._antenna.take():
            if arrival.crc_is_good:
                return arrival.reception
        return None

    def close(self) -> None:
        with self._air.lock:  # what it is sending goes on, as a real send would have ended
            self._air.antennas = [a for a in self._air.antennas if a is not self._antenna]


def _channel(profile: Profile) -> tuple[int, int, int]:
    return round(profile.frequency_hz / 1000), profile.spreading_factor, profile.bandwidth_khz
