"""Putting records into a station's database, and seeing what it holds."""

from itertools import count

import numpy as np
from sqlalchemy import select

from weed_core.hardware.radios.base import Reception
from weed_core.telemetry.records import Block, Fault, Status
from weed_core.telemetry.store import Delivery, ReplayWindow
from weed_station import schema
from weed_station.store import Database

ROBOT, TOP = "north", 2**32 - 1


class Station:
    def __init__(self, engine, now_s=1_780_000_000.0):
        self.engine, self.now_s, self._counters = engine, now_s, count()
        self.database = Database(engine, lambda: self.now_s)
        self.key = self.database.add_robot(ROBOT)

    def hear(self, *records, robot=ROBOT, session=TOP, missed=0, rssi_dbm=-90.0):
        window, reception = ReplayWindow(next(self._counters), 0), Reception(b"", rssi_dbm, 7.5)
        self.database.accept(Delivery(robot, session, window, missed, records, reception))

    def rows(self, table, *columns, **where):
        table = getattr(schema, table)
        columns = table.c[columns] if columns else table.c
        with self.engine.connect() as connection:
            return connection.execute(select(*columns).filter_by(**where).order_by(*columns)).all()

    def values(self, table, column, **where):
        return [value for (value,) in self.rows(table, column, **where)]

    def everything(self):
        return {name: self.rows(name) for name in schema.metadata.tables if hasattr(schema, name)}

    def totals(self):
        labels = {(run, kind): label for run, kind, label, _ in self.rows("species")}
        return sorted((labels[run, kind], count) for run, kind, count in self.rows("totals"))


def status(number, age_s=0, session=TOP, **values):
    return Status(session, number, age_s, 60, Fault(0), **values)


def block(run, column, row, revision, side, counts):
    """Wholly seen, if it is 16 m wide. `counts` are for each cell, by kind."""
    cells = np.ones((side, side), np.int64)
    by_kind = {kind: each * cells for kind, each in counts.items()}
    return Block(run, column, row, revision, cells * 128 // side, by_kind)
