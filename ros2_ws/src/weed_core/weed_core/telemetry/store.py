"""What the receiving end needs of a database."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from weed_core.hardware.radios.base import Reception
from weed_core.telemetry.records import Record


class Refusal(Enum):
    FORGED = "forged"  # no robot's key opens it: damaged, cut, altered or a stranger's
    TRUNCATED = "truncated"  # too short to be a packet
    REPLAYED = "replayed"
    UNREADABLE = "unreadable"  # from a later weedscout
    OUTDATED = "outdated"  # sealed with a key that has been replaced


class ReplayWindow(NamedTuple):
    """The packets of one session that the station has stored."""

    counter: int  # the highest
    earlier: int  # 16 bits; bit 0 stands for the packet before it


class Delivery(NamedTuple):
    robot: str
    session: int  # 32 bits, new at each start of the robot
    window: ReplayWindow  # with this packet
    missed: int  # packets of this session that were lost just before it
    records: Sequence[Record]
    reception: Reception


class Store(Protocol):
    def keys(self) -> Mapping[str, bytes]:
        """By the robot's name."""

    def old_keys(self) -> Iterable[tuple[str, bytes]]:
        """Each with its robot's name. They only tell who sent a packet that is refused."""

    def window(self, robot: str, session: int) -> ReplayWindow | None: ...

    def accept(self, delivery: Delivery) -> None:
        """Stores the window and all records, or nothing; on disk when it returns."""

    def refuse(self, refusal: Refusal, robot: str | None) -> None:
        """Counts it."""
