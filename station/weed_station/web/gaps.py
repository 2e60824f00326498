"""What a period's figures and map lack, in plain words."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, func, or_, select

from weed_core.common.roles import CROP
from weed_core.telemetry.records import LEAVES, Fault
from weed_station.cells import SEEN
from weed_station.schema import SQUARE_SPANS, robots, species, squares, statuses, totals
from weed_station.web.health import IS_CURRENT_STATUS
from weed_station.web.period import Period, Run, describe
from weed_station.web.places import MAX_MAPPED_RUNS, is_mapped

# A drive's first plants come before its heading is known.
_MAPPED_ENOUGH = 0.95


def find_gaps(connection: Connection, period: Period, found: list[Run]) -> list[dict[str, Any]]:
    numbers = [run.run for run in found]

    def but_crops(table: Any, column: str, *conditions: Any) -> dict[int, float]:
        is_its_kind = (species.c.run == table.c.run) & (species.c.kind == table.c.kind)
        query = (
            select(table.c.run, func.sum(table.c[column]))
            .outerjoin(species, is_its_kind)
            .where(table.c.run.in_(numbers), *conditions)
            .where(
                or_(
                    species.c.role.is_(None), (species.c.role != CROP) & (species.c.label != LEAVES)
                )
            )
            .group_by(table.c.run)
        )
        return {run: float(amount) for run, amount in connection.execute(query)}

    counted = but_crops(totals, "count")
    is_plant = squares.c.span == SQUARE_SPANS[-1], squares.c.kind != SEEN
    mapped = but_crops(squares, "amount", *is_plant)
    last_heard = select(*robots.c["id", "heard_s"], statuses.c.faults).outerjoin(
        statuses, IS_CURRENT_STATUS
    )
    cut_off = {
        (robot.id, robot.heard_s)
        for robot in connection.execute(last_heard)
        if not (robot.faults or 0) & Fault.STOPPED
    }
    described = []
    for run in found:
        gaps = list(_gaps(run, period, counted.get(run.run, 0), mapped.get(run.run, 0)))
        if not gaps and run.imported_s is None and (run.robot, run.updated_s) in cut_off:
            gaps = ["More may follow: it was still being sent when its robot was last heard."]
        if gaps:
            described.append(describe(run) | {"gaps": gaps})
    if period.run is None:
        note = "It went on into this period, but counts in the one in which it began."
        earlier = connection.execute(period.earlier_runs.limit(MAX_MAPPED_RUNS))
        described += [describe(run) | {"gaps": [note]} for run in earlier]
    return described


def _gaps(run: Run, period: Period, counted: float, mapped: float) -> Iterator[str]:
    if run.is_short:
        yield (
            "The imported copy is incomplete, so the radio fills in the rest. "
            "Import the finished run."
        )
    elif run.is_cut_short:
        yield "It may be incomplete: it was copied before it ended, or lost its power."
    if not run.is_map_imported and (run.arrived_revision or 0) < (run.map_revision or 0):
        percent = 100 * (run.arrived_revision or 0) // run.map_revision
        yield (
            f"Its map is incomplete: {percent}% has arrived. Leave the robot on, or import the run."
        )
    elif is_mapped(run) and not run.of_tiles and mapped < _MAPPED_ENOUGH * counted:
        yield f"Its map is incomplete: it has {mapped:.0f} of {counted:.0f} plants, crops aside."
    if period.run is None and run.end_s > period.to_s:
        yield "It went on after this period, and counts whole here."
