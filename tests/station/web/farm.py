"""A station with its page, and robots that report to it."""

from itertools import count

import numpy as np

from tests.support.surveys import GERMANY, START_STAMP
from weed_core.geometry.plane import LocalPlane
from weed_core.hardware.radios.base import Reception
from weed_core.telemetry.records import (
    Alert,
    Block,
    Fault,
    Grid,
    Run,
    Species,
    Status,
    Total,
    seen_unit,
)
from weed_core.telemetry.store import Delivery, ReplayWindow
from weed_station.importing.detail import Detail
from weed_station.importing.replacing import import_run
from weed_station.store import Database
from weed_station.web.app import create_app

ORIGIN = GERMANY[::-1]
BLOCK_M = 16
FAT_HEN, CHARLOCK, MAIZE, UNKNOWN, RAGWEED = range(1, 6)
KINDS = {
    FAT_HEN: ("Fat Hen", "weed"),
    CHARLOCK: ("Charlock", "weed"),
    MAIZE: ("Maize", "crop"),
    UNKNOWN: ("unknown", "unknown"),
    RAGWEED: ("Ragweed", "suspected"),
}
NO_FAULT = Fault(0)


def at(east_m, north_m, origin=ORIGIN):
    return LocalPlane(*origin).degrees(complex(east_m, north_m))


def begin(run, origin=ORIGIN, of_tiles=False, kinds=KINDS, age_s=0):
    names = [Species(run, kind, *name) for kind, name in kinds.items()]
    return [Run(run, age_s, of_tiles), *names, *([Grid(run, origin, BLOCK_M)] if origin else [])]


def block(run, column, row, counts, side=1, seen=None, revision=1):
    """Seen whole, unless `seen` says otherwise. A single number stands for every cell."""

    def cells(values):
        return np.broadcast_to(values, (side, side)).astype(np.int64)

    cell_m = BLOCK_M / side
    seen = cell_m**2 / seen_unit(cell_m, False) if seen is None else seen
    return Block(run, column, row, revision, cells(seen), {k: cells(v) for k, v in counts.items()})


class Farm:
    def __init__(self, engine, robots=("Ant",)):
        self.engine, self.now_s, self.receiver_fault = engine, START_STAMP, ""
        self.database = Database(engine, lambda: self.now_s)
        self.keys = [self.database.add_robot(name) for name in robots]
        self._first, self._numbers = robots[0], count()

    def app(self, password=None):
        return create_app(
            self.engine,
            password=password,
            receiver_fault=lambda: self.receiver_fault,
            clock_s=lambda: self.now_s,
        )

    def hear(self, *records, robot=None, session=1, missed=0, signal=(-90, 7)):
        window, reception = ReplayWindow(next(self._numbers), 0), Reception(b"", *signal)
        self.database.accept(
            Delivery(robot or self._first, session, window, missed, records, reception)
        )

    def status(self, faults=NO_FAULT, age_s=0, session=1, **readings):
        return Status(session, next(self._numbers), age_s, 60, faults, **readings)

    def take(self, folder_survey, robot=None):
        """Imports it, and returns its run."""
        detail = Detail(folder_survey, 1)
        import_run(self.engine, detail, robot, self.now_s)
        return detail.run

    def drive(self, run, blocks_across, robot=None, origin=ORIGIN, side=8, share=1.0):
        """A square field with patches of weeds, of which the southern `share` is done."""
        random = np.random.default_rng(run)
        cell_m, across = BLOCK_M / side, blocks_across * side
        north, east = np.indices((across, across)) * cell_m
        is_seen = north < share * across * cell_m - cell_m * (east > across * cell_m / 2)
        counts = {}
        for kind, most in ((FAT_HEN, 30), (CHARLOCK, 12), (UNKNOWN, 1)):
            density = np.full(north.shape, most / 300)
            for x, y, width in random.uniform(0, across * cell_m, (5, 3)):
                reach = (east - x) ** 2 / 3 + (north - y) ** 2
                density += most * np.exp(-reach / (4 + width / 16) ** 2)
            counts[kind] = random.poisson(density * cell_m**2) * is_seen
        records = begin(run, origin)
        records += [Total(run, kind, int(each.sum())) for kind, each in counts.items()]
        records.append(Total(run, MAIZE, int(9 * is_seen.sum() * cell_m**2)))
        for column, row in np.ndindex(blocks_across, blocks_across):
            part = np.s_[row * side : (row + 1) * side, column * side : (column + 1) * side]
            if is_seen[part].any():
                within = {kind: each[part] for kind, each in counts.items()}
                records.append(block(run, column, row, within, side, is_seen[part] * 8 * cell_m))
        for number, (x, y) in enumerate(random.uniform(0, across * cell_m, (4, 2))):
            records.append(Alert(run, number, RAGWEED, 1, 0, 0.8, at(x, y * share, origin)))
        self.hear(*records, Total(run, RAGWEED, 4), robot=robot)
