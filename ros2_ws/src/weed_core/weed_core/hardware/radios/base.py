"""What every radio offers, and how it is to be used."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from weed_core.common.errors import WeedscoutError


class RadioError(WeedscoutError):
    """The radio is absent or does not answer. Opening it again may work."""


@dataclass(frozen=True)
class Profile:
    """Coding rate 4/5, an explicit header and a CRC are always used."""

    frequency_hz: int
    spreading_factor: int
    bandwidth_khz: int
    power_dbm: int
    preamble: int = 8
    added_bytes: int = 0  # what the modem itself puts on the air with each payload

    @property
    def symbol_s(self) -> float:
        return float(2**self.spreading_factor / (1000 * self.bandwidth_khz))

    @property
    def optimises_low_rate(self) -> bool:
        return self.symbol_s > 0.016

    def airtime_s(self, payload_bytes: int) -> float:
        bits = 8 * (payload_bytes + self.added_bytes) - 4 * self.spreading_factor + 28 + 16
        bits_in_a_block = 4 * (self.spreading_factor - 2 * self.optimises_low_rate)
        symbols = 8 + 5 * max(0, -(-bits // bits_in_a_block))
        return (self.preamble + 4.25 + symbols) * self.symbol_s


@dataclass(frozen=True)
class RadioPlan:
    """A profile that the region and the radio both allow, with their limits."""

    profile: Profile
    duty_cycle: float  # the share of any hour that one transmitter may use
    max_payload: int  # bytes; within the radio's limit and the region's dwell time

    def check_length(self, payload: bytes) -> None:
        if not 0 < len(payload) <= self.max_payload:
            raise ValueError(f"a packet holds 1 to {self.max_payload} bytes, not {len(payload)}")


class Reception(NamedTuple):
    payload: bytes
    rssi_dbm: float
    snr_db: float


class Radio(Protocol):
    """Half duplex: it listens whenever it is not sending. For one thread; raises RadioError."""

    def send(self, payload: bytes) -> None:
        """Returns when the packet has left the antenna."""

    def receive(self, timeout_s: float) -> Reception | None:
        """The oldest packet that has not been taken yet."""

    def close(self) -> None: ...
