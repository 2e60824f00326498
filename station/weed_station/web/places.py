"""The fields that a period's runs lie in, so that the map can open on one of them."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from weed_core.geometry.plane import LocalPlane
from weed_station.cells import SEEN
from weed_station.schema import runs, squares
from weed_station.web.period import Period, Run

MAX_MAPPED_RUNS = 100
MAX_PLACES = 50
_APART_M = 300
_SPAN, _SQUARES_IN_PATCH, _MAX_PATCHES = 4, 8, 2000
_NEEDED = ("latitude", "block_m", "of_tiles", "first_column")
IS_MAPPED = [runs.c[name].is_not(None) for name in _NEEDED]


def is_mapped(run: Run) -> bool:
    return all(getattr(run, name) is not None for name in _NEEDED)


def plane_of(run: Run) -> LocalPlane:
    return LocalPlane(run.latitude, run.longitude)


@dataclass
class _Place:
    run: Run  # the newest
    low: complex  # corners, on that run's plane
    high: complex

    def take(self, run: Run, low: complex, high: complex) -> bool:
        """Grows around the patch if that is near."""
        ours, theirs = plane_of(self.run), plane_of(run)
        reach = (high - low) / 2
        middle = ours.position(*theirs.degrees(low + reach))
        low, high = middle - reach, middle + reach
        gaps = low - self.high, self.low - high
        if run.of_tiles != self.run.of_tiles or max(max(g.real, g.imag) for g in gaps) > _APART_M:
            return False
        self.low = complex(min(low.real, self.low.real), min(low.imag, self.low.imag))
        self.high = complex(max(high.real, self.high.real), max(high.imag, self.high.imag))
        return True

    def describe(self) -> dict[str, Any]:
        latitude, longitude = plane_of(self.run).degrees((self.low + self.high) / 2)
        size = self.high - self.low
        return {
            "latitude": latitude,
            "longitude": longitude,
            "width_m": size.real,
            "height_m": size.imag,
            "of_tiles": self.run.of_tiles,
        }


def find_places(connection: Connection, period: Period) -> list[dict[str, Any]]:
    """That of the newest run is first. Runs of tiles have places of their own."""
    found = connection.execute(period.runs.where(*IS_MAPPED).limit(MAX_MAPPED_RUNS)).all()
    column, row = squares.c.column, squares.c.row
    patches = (
        select(func.min(column), func.min(row), func.max(column), func.max(row))
        .where(squares.c.span == _SPAN, squares.c.kind == SEEN, squares.c.amount > 0)
        .group_by(column // _SQUARES_IN_PATCH, row // _SQUARES_IN_PATCH)
        .order_by(func.sum(squares.c.amount).desc())
        .limit(_MAX_PATCHES // max(len(found), 1))
    )
    places: list[_Place] = []
    for run in found:
        for west, south, east, north in connection.execute(patches.where(squares.c.run == run.run)):
            first = complex(max(west * _SPAN, run.first_column), max(south * _SPAN, run.first_row))
            beyond = complex(
                min((east + 1) * _SPAN, run.last_column + 1),
                min((north + 1) * _SPAN, run.last_row + 1),
            )
            patch = run, first * run.block_m, beyond * run.block_m
            if len(places) < MAX_PLACES:
                places.append(_Place(*patch))
                _join_last(places)
    return [place.describe() for place in places]


def _join_last(places: list[_Place]) -> None:
    """A patch can bridge two places, which then become one."""
    grown = len(places) - 1
    for other in reversed(range(grown)):
        if places[other].take(places[grown].run, places[grown].low, places[grown].high):
            del places[grown]
            grown = other
