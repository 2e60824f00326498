"""Storing what the radio tells of a run, in whatever order it comes."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, select

from weed_core.telemetry.records import Alert, Block, Grid, Position, Run, Species, Total
from weed_station import maps, trends
from weed_station.rows import merge
from weed_station.schema import alerts, plants, readings, runs, species, totals

RunRecord = Run | Grid | Species | Total | Alert | Block
_EARLY_S, _LATE_S = 30, 300
_RUN = select(runs).where(runs.c.run == bindparam("run"))


def run_row(connection: Connection, run: int) -> dict[str, Any]:
    found = connection.execute(_RUN, {"run": run}).mappings().first()
    return dict(found) if found else dict.fromkeys(runs.c.keys())


def store_records(
    connection: Connection, robot: int, run: int, records: Sequence[RunRecord], now_s: float
) -> None:
    before = run_row(connection, run)
    is_imported = before["imported_s"] is not None
    after: dict[str, Any] = before | {"run": run, "robot": robot, "updated_s": now_s}
    changes: list[maps.Change] = []
    for record in records:
        match record:
            case Run() if after["announced_s"] is None:
                after["announced_s"] = now_s - record.age_s
                if not is_imported:
                    after |= {"started_s": after["announced_s"], "of_tiles": record.of_tiles}
            case Species():
                merge(connection, species, [vars(record)])
            # Alerts count from 1 and hold a plant or more. So one that is numbered past a copy's
            # watch-listed plants came after that copy was made.
            case Alert() if not is_imported or record.number > before["watched"]:
                row = vars(record) | place(record.position) | {"time_s": now_s - record.age_s}
                merge(connection, alerts, [{c.name: row[c.name] for c in alerts.c}], count="max")
            case _ if is_imported:
                pass
            case Grid() if after["block_m"] is None:
                after |= place(record.origin) | {"block_m": record.block_m}
            case Total():
                merge(connection, totals, [vars(record)], count="max")
            case Block():
                changes += maps.put_block(connection, record)
    if is_imported:
        after["started_s"] += _claim_import(connection, before, after)
    merge(connection, runs, [after], **{name: "new" for name in after if name != "run"})
    if _has_scale(after) and not is_imported:
        if not _has_scale(before):
            changes = maps.stored_blocks(connection, run)
        maps.sum_up(connection, run, after["block_m"], after["of_tiles"], changes)


def place(position: Position | None) -> dict[str, float | None]:
    latitude, longitude = position or (None, None)
    return {"latitude": latitude, "longitude": longitude}


def clock_error_s(announced_s: float | None, started_s: float, length_s: float) -> float:
    """A robot with no network may not know the date. The radio announces a run while it lasts."""
    if announced_s is None or -_EARLY_S <= announced_s - started_s <= length_s + _LATE_S:
        return 0.0
    return announced_s - started_s


def _has_scale(run: dict[str, Any]) -> bool:
    return None not in (run["block_m"], run["of_tiles"])


def _claim_import(connection: Connection, before: dict[str, Any], after: dict[str, Any]) -> float:
    """The radio knows better whose run it is, and when it began. Returns how far that moved."""
    run = after["run"]
    if shift_s := clock_error_s(after["announced_s"], before["started_s"], before["length_s"]):
        for table in (plants, alerts):
            imported = table.update().where(table.c.run == run, table.c.kind < 0)
            connection.execute(imported.values(time_s=table.c.time_s + shift_s))
    if shift_s or before["robot"] != after["robot"]:
        moved = {"robot": after["robot"], "time_s": readings.c.time_s + shift_s}
        with trends.changing_readings(connection, run):
            connection.execute(readings.update().where(readings.c.run == run).values(moved))
    return shift_s
