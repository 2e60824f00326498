"""What a robot tells the station.

Any record may arrive more than once, and before those that it refers to. Each says what makes it
the same as another, and which of two is the newer, so no clock is needed to order them.
An `age_s` is how long before the packet was sent the thing happened.
"""

from dataclasses import dataclass
from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

Position = tuple[float, float]  # latitude and longitude
# In a block, the sum of the kinds that had no room of their own.
OTHER_KIND = 0
# A closed mat is few plants. Kinds with this label count pieces of ground under leaves instead.
LEAVES, LEAVES_M2 = "(leaves)", 1 / 16


class Fault(IntFlag):
    BLIND = 1  # no frames, or none that show the ground
    OVERHEATED = 2
    NEARLY_FULL = 4
    NOT_MAPPING = 8  # plants are counted, but not placed on the earth
    NO_SENSORS = 16  # a board is set up, and some reading is missing
    NOT_COUNTING = 32  # the classifier or mapper is silent, or the run is not being saved
    STOPPED = 64  # the robot's last word as it was shut down
    FAILED = 128  # instead of that, where one of its nodes has failed


@dataclass(frozen=True)
class Status:
    """The same by `session` and `number`, which rises."""

    session: int
    number: int
    age_s: int
    interval_s: int  # a working robot sends at least this often
    faults: Fault
    position: Position | None = None
    temperature_c: float | None = None
    humidity: float | None = None  # 0 to 1
    illuminance_lx: float | None = None
    processor_c: float | None = None
    free_mb: int | None = None
    is_armed: bool | None = None  # None without a sprayer


@dataclass(frozen=True)
class Run:
    """The same by `run`, which is `runs.folders.run_id` of the run's description."""

    run: int
    age_s: int
    of_tiles: bool  # counts are of tiles, and the map shows shares of the ground


@dataclass(frozen=True)
class RunState:
    """How far a run has come. The same by `run`; no field ever falls."""

    run: int
    length_s: int  # from its first finding to its last, so that no clock can stretch it
    found_bytes: int  # a copy of its survey.jsonl that is shorter lacks some findings
    map_revision: int  # the sum of its blocks' revisions


@dataclass(frozen=True)
class Grid:
    """Where a run's blocks lie: on `geometry.plane.LocalPlane(*origin)`. One for each run."""

    run: int
    origin: Position
    block_m: int


@dataclass(frozen=True)
class Species:
    """The same by `run` and `kind`. A kind means nothing outside its run."""

    run: int
    kind: int
    label: str
    role: str


@dataclass(frozen=True)
class Total:
    """The same by `run` and `kind`; the larger count is the newer."""

    run: int
    kind: int
    count: int


@dataclass(frozen=True)
class Alert:
    """A patch of watch-listed plants. The same by `run` and `number`; the larger count is newer.

    The number, age, position and score are those of the first plant; a run numbers its watch-listed
    plants from 1. A position may follow later, or be corrected.
    """

    run: int
    number: int
    kind: int
    count: int
    age_s: int
    score: float
    position: Position | None


@dataclass(frozen=True)
class AlertBacklog:
    """Goes ahead of a long queue of alerts. The same by `run` and `kind`."""

    run: int
    kind: int
    count: int  # in all of the run's alerts of this kind, sent or not
    age_s: int
    position: Position | None  # the unsent ones lie within `radius_m` of this
    radius_m: int


@dataclass(frozen=True, eq=False)
class Block:
    """A square of the map, whose south-west corner is `block_m * (column + row * 1j)`.

    The same by `run`, `column` and `row`; the larger `(revision, side)` replaces the other whole.
    Arrays are [row, column] from the south-west. Crops are left out. A kind that is absent has no
    plants here, unless OTHER_KIND is present: then its count is not known.
    """

    run: int
    column: int
    row: int
    revision: int
    seen: NDArray[np.int64]  # see `seen_unit`; 0 is unseen
    counts: dict[int, NDArray[np.int64]]

    @property
    def side(self) -> int:
        """Cells along an edge: 1, 2, 4 or 8."""
        return len(self.seen)


def seen_unit(cell_m: float, of_tiles: bool) -> float:
    """Square metres or tiles for each step of `Block.seen`.

    So `counts / (seen * unit)` is plants per square metre, or the share of the ground. A second
    pass adds to both.
    """
    return 1.0 if of_tiles else cell_m / 8


def grid_origin(latitude: float, longitude: float) -> Position:
    """Round, so that the cells of most runs in one field coincide."""
    return round(latitude, 2), round(longitude, 2)


RunRecord = Run | Grid | Species | Total | Alert | Block | RunState | AlertBacklog
Record = Status | RunRecord
