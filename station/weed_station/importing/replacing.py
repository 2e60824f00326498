"""Putting a run's full detail in the place of whatever the database had of it."""

from sqlalchemy import Connection, Engine, func, select

from weed_core.common.errors import WeedscoutError
from weed_station import maps, schema, trends
from weed_station.database import writing
from weed_station.importing.detail import Detail
from weed_station.importing.layout import BLOCK_M
from weed_station.radio_runs import clock_error_s, place, run_row
from weed_station.rows import load
from weed_station.schema import alerts, runs, species, totals
from weed_station.store import robot_id

_REPLACED_WHOLE = ("runs", "totals", "blocks", "squares", "plants", "readings")


def import_run(engine: Engine, detail: Detail, robot_name: str | None, now_s: float) -> list[str]:
    """All of it or nothing. Returns what the user must be told."""
    run, field, folder = detail.run, detail.field, detail.survey.folder
    with writing(engine) as connection:
        old = run_row(connection, run)
        if (old["folder_bytes"] or 0) > detail.size:
            raise WeedscoutError(
                f"{folder} was not imported: a longer copy of it, {old['folder']}, already is"
            )
        robot = old["robot"] if robot_name is None else robot_id(connection, robot_name)
        if old["announced_s"] is not None and robot != old["robot"]:
            raise WeedscoutError(f"another robot than {robot_name} sent {folder}; omit --robot")
        notes = [*field.notes, *_notes(connection, detail, robot)]
        started_s = detail.started_s
        started_s += clock_error_s(old["announced_s"], started_s, detail.length_s)

        with trends.changing_readings(connection, run):
            _clear(connection, detail)
            load(connection, schema.readings, *detail.readings(started_s, robot))
        row = {"run": run, "robot": robot, "of_tiles": field.of_tiles, **place(detail.origin)}
        row |= {"started_s": started_s, "announced_s": old["announced_s"]}
        row |= {"imported_s": now_s, "updated_s": now_s, "length_s": detail.length_s}
        row |= {"block_m": BLOCK_M if detail.origin else None, "watched": detail.watched}
        row |= {"folder": str(folder.resolve()), "folder_bytes": detail.size}
        connection.execute(runs.insert(), row | {"notes": "\n".join(notes)})
        _add_counts(connection, detail)
        _add_map(connection, detail)
        load(connection, schema.plants, *detail.plants(started_s))
        load(connection, alerts, *detail.alerts(started_s))
    return notes


def _notes(connection: Connection, detail: Detail, robot: int | None) -> list[str]:
    notes = []
    told = connection.scalar(select(func.sum(totals.c.count)).where(totals.c.run == detail.run))
    if told and told > detail.found:
        notes.append(
            f"the radio counted {told} and this copy has {detail.found}; "
            "if it was copied before the run ended, import it again from the robot"
        )
    if robot is None and detail.survey.sensors:
        notes.append("its sensor readings are plotted once it is imported with --robot")
    return notes


def _clear(connection: Connection, detail: Detail) -> None:
    for table in (schema.metadata.tables[name] for name in _REPLACED_WHOLE):
        connection.execute(table.delete().where(table.c.run == detail.run))
    connection.execute(species.delete().where(species.c.run == detail.run, species.c.kind < 0))
    is_in_copy = alerts.c.number <= detail.watched
    connection.execute(alerts.delete().where(alerts.c.run == detail.run, is_in_copy))


def _add_counts(connection: Connection, detail: Detail) -> None:
    names = [
        {"run": detail.run, "kind": number, "label": label, "role": role}
        for (label, role), number in detail.kinds.items()
    ]
    connection.execute(species.insert(), names)
    counts = (
        (detail.run, detail.kinds[total.label, total.role], count)
        for total in detail.field.totals
        if (count := total.placed + total.unplaced)
    )
    load(connection, totals, ["run", "kind", "count"], counts)


def _add_map(connection: Connection, detail: Detail) -> None:
    blocks = (
        (detail.run, column, row, 0, len(cells.seen), cells.pack())
        for column, row, cells, _ in detail.blocks
    )
    load(connection, schema.blocks, schema.blocks.c.keys(), blocks)
    maps.sum_up(connection, detail.run, BLOCK_M, detail.field.of_tiles, detail.blocks)
