"""Which runs and times the page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from fastapi import HTTPException, Query
from sqlalchemy import ColumnElement, Connection, func, select

from weed_station.schema import robots, runs
from weed_tools.export.field_map import Indices
from weed_tools.export.overlap import visit_ranks

LAST_S = 2.0**35
Time = Annotated[float, Query(ge=-LAST_S, le=LAST_S, allow_inf_nan=False)]
Number = Annotated[int | None, Query(ge=-(2**63), lt=2**63)]
Run = Any  # a row of RUNS
Selection = Any  # SQLAlchemy 2.0 and 2.1 spell the type of a select in different ways

# A run whose start has not arrived yet stands where it was last heard of.
START_S = func.coalesce(runs.c.started_s, runs.c.updated_s, runs.c.imported_s)
END_S = START_S + func.coalesce(runs.c.length_s, 0)
RUNS = (
    select(runs, START_S.label("start_s"), END_S.label("end_s"), robots.c.name.label("robot_name"))
    .outerjoin(robots, robots.c.id == runs.c.robot)
    .order_by(START_S.desc(), runs.c.run)
)


@dataclass(frozen=True)
class Period:
    """One run, or all that began between two times.

    The radio's counts and cells have no times, so a run cannot be split between two periods.
    """

    from_s: Time = -LAST_S
    to_s: Time = LAST_S
    run: Number = None

    def __post_init__(self) -> None:
        if self.from_s >= self.to_s:
            raise HTTPException(422, "from_s must be before to_s")

    @property
    def holds_run(self) -> ColumnElement[bool]:
        if self.run is not None:
            return runs.c.run == self.run
        return (self.to_s > START_S) & (self.from_s <= START_S)

    @property
    def runs(self) -> Selection:
        """The newest first."""
        return RUNS.where(self.holds_run)

    @property
    def earlier_runs(self) -> Selection:
        """Those that began before it, and went on within it."""
        return RUNS.where(self.from_s > START_S, self.from_s <= END_S)

    def times_s(self, connection: Connection) -> tuple[float, float]:
        if self.run is None:
            return self.from_s, self.to_s
        run = self.chosen_run(connection)
        return run.start_s, run.end_s + 1

    def chosen_run(self, connection: Connection) -> Run:
        if (run := connection.execute(self.runs).first()) is None:
            raise HTTPException(404, f"there is no run {self.run}")
        return run


def ranks_of(found: Sequence[Run]) -> Indices:
    """Where runs saw the same ground, the highest stands."""
    times_s = [(run.start_s, run.end_s, run.scanned_s or run.start_s) for run in found]
    return visit_ranks(*np.reshape(times_s, (-1, 3)).T)


def describe(run: Run) -> dict[str, Any]:
    # As text, since JavaScript's numbers have only 53 bits.
    return {
        "run": str(run.run),
        "robot": run.robot_name,
        "start_s": run.start_s,
        "is_imported": run.imported_s is not None,
        "is_map_imported": bool(run.is_map_imported),
    }
