"""A run that both the radio and an import have told of.

The import stands, and what the radio brings is held aside. Where that shows the imported copy to
end before the run did, it fills in the rest.
"""

from collections import Counter
from typing import Any

from sqlalchemy import Connection, Table, func, select

from weed_station import maps, schema
from weed_station.cells import SEEN
from weed_station.rows import merge
from weed_station.schema import BACKLOG_NUMBERS, HELD, alerts, backlogs, blocks, squares, totals

RunRow = dict[str, Any]
_GRID = ("latitude", "longitude", "block_m")
_BOUNDS = ("first_column", "last_column", "first_row", "last_row")


def hold_aside(connection: Connection, run: RunRow) -> None:
    """Before an import: empties the run's totals, alerts and map, and keeps the radio's."""
    moved = [totals] * (run["imported_s"] is None) + [blocks] * (not run["is_map_imported"])
    for table in moved:
        _move(connection, run["run"], table, HELD[table])
    if run["imported_s"] is None:
        _drop_backlogs(connection, run["run"])
        _move(connection, run["run"], alerts, HELD[alerts])
    if not run["is_map_imported"]:
        run |= {f"held_{name}": run[name] for name in _GRID}
    for table in (totals, alerts, blocks, squares):
        connection.execute(table.delete().where(table.c.run == run["run"]))
    run |= dict.fromkeys(_BOUNDS)


def fill_in(connection: Connection, run: RunRow) -> None:
    """After each change to an imported run, before its row is written."""
    number = run["run"]
    names = _names(connection, number)
    told, raised = (_rows(connection, HELD[table], number) for table in (totals, alerts))
    run["is_short"] = (
        (run["found_bytes"] or 0) > run["folder_bytes"]
        or (run["found"] is not None and sum(total["count"] for total in told) > run["found"])
        or any(alert["number"] > run["watched"] for alert in raised)
    )
    if not run["is_short"]:
        return
    connection.execute(totals.delete().where(totals.c.run == number, totals.c.kind > 0))
    copied = Counter(
        {names[row["kind"]]: row["count"] for row in _rows(connection, totals, number)}
    )
    for total in told:
        if total["kind"] in names and (more := total["count"] - copied[names[total["kind"]]]) > 0:
            connection.execute(totals.insert(), total | {"count": more})

    # The copy has the earliest plants, so those that it lacks are in the last alerts.
    lacking: Counter[object] = Counter()
    for alert in raised:
        lacking[names.get(alert["kind"])] += alert["count"]
    lacking.subtract(copied)
    for alert in sorted(raised, key=lambda alert: -alert["number"]):
        name, count = names.get(alert["kind"]), alert["count"]
        if alert["number"] <= run["watched"]:
            count = min(count, lacking[name]) if name else 0
        lacking[name] -= max(count, 0)
        is_it = alerts.c.run == number, alerts.c.number == alert["number"]
        connection.execute(alerts.delete().where(*is_it))
        if count > 0:
            connection.execute(alerts.insert(), alert | {"count": count})
    if run["is_map_imported"] and _radio_has_mapped_more(connection, run):
        for table in (blocks, squares):
            connection.execute(table.delete().where(table.c.run == number))
        _move(connection, number, HELD[blocks], blocks)
        run |= {name: run[f"held_{name}"] for name in _GRID} | dict.fromkeys(_BOUNDS)
        run["is_map_imported"] = False


def show_backlogs(connection: Connection, run: RunRow) -> None:
    """Watch-listed plants whose own alerts have yet to come stand as one wide alert."""
    if not (waiting := _rows(connection, backlogs, run["run"])):
        return
    _drop_backlogs(connection, run["run"])
    if run["imported_s"] is not None and not run["is_short"]:
        return
    names = _names(connection, run["run"])
    arrived: Counter[object] = Counter()
    for alert in _rows(connection, alerts, run["run"]):
        arrived[names.get(alert["kind"], alert["kind"])] += alert["count"]
    for backlog in waiting:
        kind = backlog["kind"]
        if (count := backlog["count"] - arrived[names.get(kind, kind)]) > 0:
            merge(
                connection, alerts, [backlog | {"number": BACKLOG_NUMBERS + kind, "count": count}]
            )


def _radio_has_mapped_more(connection: Connection, run: RunRow) -> bool:
    if run["held_block_m"] is None or not run["arrived_revision"]:
        return False
    if run["map_revision"] and run["arrived_revision"] >= run["map_revision"]:
        return True
    is_seen = squares.c.run == run["run"], squares.c.span == 1, squares.c.kind == SEEN
    copied_m2 = connection.scalar(select(func.sum(squares.c.amount)).where(*is_seen)) or 0
    held = maps.stored_blocks(connection, run["run"], HELD[blocks])
    seen = (next(cells.sums(run["held_block_m"], False))[1] for _, _, cells, _ in held)
    return not run["of_tiles"] and bool(sum(seen) > copied_m2)


def _drop_backlogs(connection: Connection, run: int) -> None:
    is_backlog = alerts.c.run == run, alerts.c.number >= BACKLOG_NUMBERS
    connection.execute(alerts.delete().where(*is_backlog))


def _names(connection: Connection, run: int) -> dict[int, tuple[str, str]]:
    found = _rows(connection, schema.species, run)
    return {row["kind"]: (row["label"], row["role"]) for row in found}


def _rows(connection: Connection, table: Table, run: int) -> list[dict[str, Any]]:
    return list(map(dict, connection.execute(select(table).where(table.c.run == run)).mappings()))


def _move(connection: Connection, run: int, source: Table, target: Table) -> None:
    rows = select(source).where(source.c.run == run)
    connection.execute(target.insert().from_select(source.c.keys(), rows))
    connection.execute(source.delete().where(source.c.run == run))
