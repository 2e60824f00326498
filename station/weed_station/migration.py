"""From the database's format 1 to 2, which only adds tables and columns."""

from sqlalchemy import Connection, func, inspect, select
from sqlalchemy.schema import CreateColumn

from weed_station import schema
from weed_station.schema import blocks, runs, statuses

# A run is announced within this of a status from the same start of its robot.
_STATUS_WITHIN_S = 900


def migrate(connection: Connection) -> None:
    schema.metadata.create_all(connection)
    for table in schema.metadata.tables.values():
        present = {column["name"] for column in inspect(connection).get_columns(table.name)}
        for column in table.c:
            if column.name not in present:
                definition = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
    connection.execute(runs.update().values(is_map_imported=runs.c.imported_s.is_not(None)))
    arrived = select(func.sum(blocks.c.revision)).where(blocks.c.run == runs.c.run)
    connection.execute(runs.update().values(arrived_revision=arrived.scalar_subquery()))
    by_radio = select(runs).where(runs.c.imported_s.is_(None), runs.c.started_s.is_not(None))
    for run in connection.execute(by_radio).all():
        ended_s = min(run.updated_s, _shutdown_s(connection, run.robot, run.started_s))
        length_s = max(0, ended_s - run.started_s)
        connection.execute(runs.update().where(runs.c.run == run.run).values(length_s=length_s))
    connection.execute(schema.station.update().values(format_version=schema.FORMAT_VERSION))


def _shutdown_s(connection: Connection, robot: int, on_at_s: float) -> float:
    """Format 1 let a run last until its last record came, which may be days after it ended."""
    gap_s, is_its = func.abs(statuses.c.time_s - on_at_s), statuses.c.robot == robot
    is_near = statuses.c.time_s.between(on_at_s - _STATUS_WITHIN_S, on_at_s + _STATUS_WITHIN_S)
    nearest = select(statuses.c.session).where(is_its, is_near).order_by(gap_s).limit(1)
    last = select(func.max(statuses.c.time_s))
    session = connection.scalar(nearest)
    return connection.scalar(last.where(is_its, statuses.c.session == session)) or on_at_s
