"""Putting a run's full detail in the place of whatever the database had of it."""

from sqlalchemy import Connection, Engine

from weed_core.common.errors import WeedscoutError
from weed_station import maps, schema, trends
from weed_station.database import writing
from weed_station.importing.detail import Detail
from weed_station.importing.layout import BLOCK_M
from weed_station.radio_runs import clock_error_s, place, run_row, settle_run
from weed_station.reconciling import hold_aside
from weed_station.rows import load
from weed_station.schema import alerts, outlines, plants, readings, species, totals
from weed_station.store import robot_id


def import_run(engine: Engine, detail: Detail, robot_name: str | None, now_s: float) -> list[str]:
    """All of it or nothing. Returns what the user must be told."""
    number, field, folder = detail.run, detail.field, detail.survey.folder
    with writing(engine) as connection:
        run = run_row(connection, number)
        if (run["folder_bytes"] or 0) > detail.size:
            raise WeedscoutError(
                f"{folder} was not imported: a longer copy of it, {run['folder']}, already is"
            )
        robot = run["robot"] if robot_name is None else robot_id(connection, robot_name)
        if run["announced_s"] is not None and robot != run["robot"]:
            raise WeedscoutError(f"another robot than {robot_name} sent {folder}; omit --robot")
        started_s, length_s = detail.started_s, detail.length_s
        if (run["found_bytes"] or 0) > detail.size:
            length_s = max(length_s, run["length_s"])
        started_s += clock_error_s(run["announced_s"], started_s, length_s)
        notes = list(field.notes)
        if robot is None and detail.survey.sensors:
            notes.append("its sensor readings are plotted once it is imported with --robot")

        hold_aside(connection, run)
        with trends.changing_readings(connection, number):
            for table in (plants, readings, outlines):
                connection.execute(table.delete().where(table.c.run == number))
            load(connection, readings, *detail.readings(started_s, robot))
        connection.execute(species.delete().where(species.c.run == number, species.c.kind < 0))
        _add_counts(connection, detail)
        run |= _add_map(connection, detail)
        load(connection, plants, *detail.plants(started_s))
        load(connection, alerts, *detail.alerts(started_s))
        connection.execute(alerts.update().where(alerts.c.run == number).values(heard_s=now_s))

        run |= {"robot": robot, "of_tiles": field.of_tiles, **place(detail.origin)}
        run |= {"started_s": started_s, "length_s": length_s, "scanned_s": detail.scanned_s}
        run |= {"imported_s": now_s, "updated_s": now_s, "notes": "\n".join(notes)}
        run |= {"block_m": BLOCK_M if detail.origin else None, "is_map_imported": True}
        run |= {"folder": str(folder.resolve()), "folder_bytes": detail.size}
        run |= {"found": detail.found, "watched": detail.watched}
        run |= {"is_cut_short": detail.survey.is_cut_short}
        settle_run(connection, run, None)
    if run["is_short"]:
        notes.append(
            "this copy ends before the run did, so the radio fills in the rest; "
            "import it again from the robot"
        )
    return notes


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


def _add_map(connection: Connection, detail: Detail) -> dict[str, int]:
    """Returns its bounds."""
    blocks = (
        (detail.run, column, row, 0, len(cells.seen), cells.pack())
        for column, row, cells, _ in detail.blocks
    )
    load(connection, schema.blocks, schema.blocks.c.keys(), blocks)
    if detail.origin:
        connection.execute(
            outlines.insert(), {"run": detail.run, "packed": detail.outline().pack()}
        )
    return maps.sum_up(connection, detail.run, BLOCK_M, detail.field.of_tiles, detail.blocks)
