"""The one interface behind which all valves stand."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The board's firmware has the same two numbers.
SLOT_NS, SLOTS = 2_000_000, 50
SLOT_S = SLOT_NS / 1e9
TICK_NS = 20_000_000  # from one schedule to the next

Slots = NDArray[np.bool_]  # [nozzle, slot]


class Schedule(NamedTuple):
    """When each valve is switched on, for the next 100 ms. It replaces the one before.

    Past its end every valve is off, so valves close by themselves when no other follows.
    """

    stamp_ns: int
    is_on: Slots

    @staticmethod
    def closed(stamp_ns: int, nozzles: int) -> "Schedule":
        return Schedule(stamp_ns, np.zeros((nozzles, SLOTS), bool))

    def slots_until(self, stamp_ns: int) -> int:
        return min(max(0, (stamp_ns - self.stamp_ns) // SLOT_NS), SLOTS)


class Valves(ABC):
    @property
    def fault(self) -> str:
        """Why commands may not reach the valves."""
        return ""

    @abstractmethod
    def command(self, schedule: Schedule) -> None:
        """Also called while there is a fault, with every valve off."""

    def close(self) -> None:  # noqa: B027
        """Lets go of the device."""


def pulses_in(slots: Slots) -> list[tuple[int, int, int]]:
    """Each run of true slots: its nozzle, its first slot, and the slot after its last."""
    padded = np.zeros((len(slots), slots.shape[1] + 2), bool)
    padded[:, 1:-1] = slots
    nozzles, edges = np.nonzero(padded[:, 1:] != padded[:, :-1])
    return list(zip(nozzles[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True))
