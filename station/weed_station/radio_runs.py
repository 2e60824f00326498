"""Storing what the radio tells of a run, in whatever order it comes."""

from collections.abc import Sequence

from sqlalchemy import Connection, Table, bindparam, select

from weed_core.telemetry.records import (
    Alert,
    AlertBacklog,
    Block,
    Grid,
    Position,
    Run,
    RunRecord,
    RunState,
    Species,
    Total,
)
from weed_station import maps, trends
from weed_station.reconciling import RunRow, fill_in, show_backlogs
from weed_station.rows import merge
from weed_station.schema import (
    HELD,
    alerts,
    backlogs,
    blocks,
    plants,
    readings,
    runs,
    species,
    totals,
)

# A robot of version 1 does not say how long a run is. Totals that come so long after the last
# ones are left over from it.
_LEFT_OVER_S = 3600
_EARLY_S, _LATE_S = 30, 300
_RUN = select(runs).where(runs.c.run == bindparam("run"))


def run_row(connection: Connection, run: int) -> RunRow:
    found = connection.execute(_RUN, {"run": run}).mappings().first()
    return dict(found) if found else dict.fromkeys(runs.c.keys()) | {"run": run, "version": 0}


def store_records(
    connection: Connection, robot: int, run: int, records: Sequence[RunRecord], now_s: float
) -> None:
    before = run_row(connection, run)
    is_imported, is_map_held = before["imported_s"] is not None, before["is_map_imported"]
    after = before | {"robot": robot, "updated_s": now_s}
    changes: list[maps.Change] = []
    for record in records:
        match record:
            case Run() if after["announced_s"] is None:
                after["announced_s"] = now_s - record.age_s
                if not is_imported:
                    after |= {"started_s": after["announced_s"], "of_tiles": record.of_tiles}
            case RunState():
                for name in ("found_bytes", "map_revision"):
                    after[name] = max(after[name] or 0, getattr(record, name))
                if not is_imported or record.found_bytes > before["folder_bytes"]:
                    after["length_s"] = max(after["length_s"] or 0, record.length_s)
            case Species():
                merge(connection, species, [vars(record)])
            case Alert():
                _store_alert(connection, HELD[alerts] if is_imported else alerts, record, now_s)
            case AlertBacklog():
                _store_alert(connection, backlogs, record, now_s)
            case Grid():
                prefix = "held_" if is_map_held else ""
                if after[f"{prefix}block_m"] is None:
                    grid = place(record.origin) | {"block_m": record.block_m}
                    after |= {prefix + name: value for name, value in grid.items()}
            case Total():
                merge(
                    connection, HELD[totals] if is_imported else totals, [vars(record)], count="max"
                )
            case Block():
                new, risen = maps.put_block(
                    connection, record, HELD[blocks] if is_map_held else blocks
                )
                after["arrived_revision"] = (after["arrived_revision"] or 0) + risen
                changes += new
    if is_imported:
        after["started_s"] += _claim_import(connection, before, after)
    elif after["found_bytes"] is None and after["started_s"] is not None:
        length_s, has_totals = (
            now_s - after["started_s"],
            any(isinstance(r, Total) for r in records),
        )
        if has_totals and 0 < length_s - (after["length_s"] or 0) < _LEFT_OVER_S:
            after["length_s"] = length_s
    settle_run(connection, after, changes if _has_radio_map(before) else None)


def settle_run(connection: Connection, run: RunRow, changes: list[maps.Change] | None) -> None:
    """Writes its row, and what follows from it. With no `changes`, no block is summed up yet."""
    if run["imported_s"] is not None:
        fill_in(connection, run)
    show_backlogs(connection, run)
    if _has_radio_map(run):
        if changes is None:
            changes = maps.stored_blocks(connection, run["run"])
        bounds = maps.sum_up(connection, run["run"], run["block_m"], run["of_tiles"], changes)
        for name, new in bounds.items():
            outer = min if name.startswith("first") else max
            run[name] = new if run[name] is None else outer(run[name], new)
    run["version"] += 1
    merge(connection, runs, [run], **{name: "new" for name in run if name != "run"})


def place(position: Position | None) -> dict[str, float | None]:
    latitude, longitude = position or (None, None)
    return {"latitude": latitude, "longitude": longitude}


def clock_error_s(announced_s: float | None, started_s: float, length_s: float) -> float:
    """A robot with no network may not know the date. The radio announces a run while it lasts."""
    if announced_s is None or -_EARLY_S <= announced_s - started_s <= length_s + _LATE_S:
        return 0.0
    return announced_s - started_s


def _store_alert(
    connection: Connection, table: Table, alert: Alert | AlertBacklog, now_s: float
) -> None:
    row = vars(alert) | place(alert.position) | {"time_s": now_s - alert.age_s, "heard_s": now_s}
    key = {column.name: row[column.name] for column in table.primary_key}
    known = connection.scalar(select(table.c["count"]).filter_by(**key)) or 0
    if alert.count >= known:
        rules = dict.fromkeys(("count", "latitude", "longitude", "radius_m"), "known")
        rules |= {"heard_s": "new"} if alert.count > known else {}
        merge(
            connection, table, [{column.name: row.get(column.name) for column in table.c}], **rules
        )


def _has_radio_map(run: RunRow) -> bool:
    return None not in (run["block_m"], run["of_tiles"]) and not run["is_map_imported"]


def _claim_import(connection: Connection, before: RunRow, after: RunRow) -> float:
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
