"""A simulated working day by radio, in EU868's 1% band: python -m benchmarks.link [HOURS]."""

import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.link import Rows, World, counts_over_time, lags_s
from weed_core.telemetry.records import Alert, Block, Total

_AFTERWARDS_S = 3600


def day(folder: Path, hours: float, spreading_factor: int, loss: float, **field: Any) -> str:
    world = World(folder, settings={"spreading_factor": spreading_factor}, loss=loss)
    robot = world.add_robot()
    rows = robot.drive = Rows(robot.begin_run(), **field)
    world.run_for(hours * 3600)
    robot.drive, end_s = None, world.now_s
    world.run_for(_AFTERWARDS_S)
    if world.totals(robot.run) != robot.run.totals:
        raise SystemExit("the station's totals are not the robot's")
    totals_s = lags_s(counts_over_time(world.received(Total), lambda r: r.kind), rows.found_s())
    alerts = counts_over_time(world.received(Alert), lambda r: r.number)
    alerts_s = lags_s(alerts, rows.alert_seconds)
    block_m = robot.sender.budget.block_m
    columns = [
        f"SF{spreading_factor}, {loss:.0%} loss, {field['row_m']} m rows",
        f"{world.busiest_hour_s('robot'):.1f} s",
        f"{np.median(totals_s):.0f} / {totals_s.max():.0f} s",
        f"{np.median(alerts_s):.0f} / {alerts_s.max():.0f} s",
        _resolutions(world, end_s, block_m),
        _resolutions(world, world.now_s, block_m),
        _minutes_until_whole(world, end_s, block_m),
    ]
    return f"| {' | '.join(columns)} |"


def _resolutions(world: Any, time_s: float, block_m: int) -> str:
    """Of the weeds, the share that the station has in cells of each size."""
    known = {(b.column, b.row): b for at_s, b in world.received(Block) if at_s <= time_s}
    weeds: Counter[int] = Counter()
    for block in known.values():
        weeds[block_m // block.side] += sum(int(counts.sum()) for counts in block.counts.values())
    found = world.robots[0].run.totals.total()
    return ", ".join(f"{cell_m} m {weeds[cell_m] / found:.1%}" for cell_m in sorted(+weeds))


def _minutes_until_whole(world: Any, end_s: float, block_m: int) -> str:
    """From the end of the drive until the last block has arrived in the coarsest size left."""
    latest = {(b.column, b.row): b for _, b in world.received(Block)}
    side = min(min(block.side for block in latest.values()), block_m // 2)
    whole_s: dict[tuple[int, int], float] = {}
    for at_s, b in world.received(Block):
        if b.revision == latest[b.column, b.row].revision and b.side >= side:
            whole_s.setdefault((b.column, b.row), at_s)
    return f"{block_m // side} m after {(max(whole_s.values()) - end_s) / 60:.0f} min"


def main(hours: float = 8) -> None:
    print("| Link | Busiest hour | Totals' lag | Alerts' lag | Map at the end | +1 h | All in |")
    print("|---|---|---|---|---|---|---|")
    for factor, loss, row_m in (
        (7, 0, 170),
        (7, 0, 600),
        (7, 0.3, 170),
        (10, 0, 170),
        (10, 0.3, 170),
    ):
        with tempfile.TemporaryDirectory() as folder:
            print(day(Path(folder), hours, factor, loss, row_m=row_m), flush=True)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
