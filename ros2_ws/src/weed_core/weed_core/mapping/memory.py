"""Recognising a plant by where it stands, in a fixed amount of memory."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from weed_core.geometry.cells import Cell, cell_of

_CELL_M = 0.5
MAX_REACH_M = _CELL_M / 2


@dataclass(slots=True, eq=False)
class Remembered:
    position: complex
    label: str
    size_m: float
    travel_m: float
    first_ns: int
    last_ns: int
    camera: str
    twins: tuple["Remembered", ...] = ()  # what other cameras saw of the same plant
    is_on_earth: bool = False
    is_taken: bool = False  # by a later sighting, which stands in for it


class Memory:
    """Holds the latest plants only."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._order: deque[Remembered] = deque()
        self._cells: dict[Cell, list[Remembered]] = {}

    def swap(self, plant: Remembered, reach_m: Callable[[Remembered], float]) -> Remembered | None:
        """Remembers it. Returns the one whose place it takes, if it is within that one's reach."""
        corner = plant.position - complex(MAX_REACH_M, MAX_REACH_M)
        column, row = cell_of(corner, _CELL_M)
        near = [
            (distance_m, other)
            for cell in ((column, row), (column + 1, row), (column, row + 1), (column + 1, row + 1))
            for other in self._cells.get(cell, ())
            if (distance_m := abs(other.position - plant.position)) < MAX_REACH_M
            and not other.is_taken
            and distance_m < reach_m(other)
        ]
        same = min(near, key=lambda pair: pair[0])[1] if near else None
        if same:
            same.is_taken = True
        self._order.append(plant)
        self._cells.setdefault(cell_of(plant.position, _CELL_M), []).append(plant)
        if len(self._order) > self._capacity:
            cell = cell_of(self._order.popleft().position, _CELL_M)
            del self._cells[cell][0]
            if not self._cells[cell]:
                del self._cells[cell]
        return same
