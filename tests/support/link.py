"""Robots and a station on one simulated channel, under a clock that the caller advances.

Benchmarks use it too.
"""

import cmath
import json
import math
import random
from collections import Counter
from functools import partial

import numpy as np
from sqlalchemy import select

from tests.support import drives
from weed_core.common.run_files import RUN_FILE, SURVEY_FILE
from weed_core.geometry.plane import LocalPlane
from weed_core.hardware.radios.opening import plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.runs.folders import run_id
from weed_core.telemetry.database import Clocks
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.receiver import Receiver
from weed_core.telemetry.records import Status
from weed_core.telemetry.sender import Sender
from weed_core.telemetry.transceiver import Transceiver
from weed_sim.radio.air import Air, AirRadio
from weed_station import schema
from weed_station.database import open_database
from weed_station.store import Database

PLANE = LocalPlane(52.1, 5.6)
WEEDS = {"Fat_hen": 0.4, "Chickweed": 0.3, "Black-grass": 0.2, "Cleavers": 0.1}
WATCHED = "Ragweed"
OUTLINE = [[0.3, 0.5], [-0.3, 0.5], [-0.3, -0.5], [0.3, -0.5]]
TICK_S = 0.25


class _NamingRobot(drives.Robot):
    """`names` has the prediction for each plant that is no ordinary weed, by its place."""

    def _look(self, **looks):
        found = super()._look(**looks)
        found.names[:] = [self.names.get(place, drives.WEED) for place in self._ids]
        return found


class RunFolder:
    """Written as the mapper writes it."""

    def __init__(self, folder, name="run"):
        folder.mkdir(parents=True)
        description = {"format_version": 2, "id": name, "configuration": {"watch": "ragweed"}}
        (folder / RUN_FILE).write_text(json.dumps(description))
        self.folder, self.id, self.totals = folder, run_id(description), Counter()
        self.write([{"type": "outline", "corners": OUTLINE}])

    def write(self, lines):
        with (self.folder / SURVEY_FILE).open("a") as file:
            file.writelines(json.dumps(line) + "\n" for line in lines)

    def driven(self, plants, site, start_s):
        """By the real mapper, from now on."""
        (self.folder / SURVEY_FILE).unlink()
        driver = _NamingRobot(plants, self.folder, site)
        driver.stamp_ns, driver.names = round(start_s * 1e9), {}
        return driver

    def plant(self, label, position=None, role="weed"):
        self.totals[label, role] += 1
        where = {} if position is None else {"earth": PLANE.degrees(position)}
        return {"type": "plant", "label": label, "role": role, "score": 0.93, **where}

    def view(self, position, heading, follows=True):
        return {"type": "view", "follows": follows, "earth": [*PLANE.degrees(position), heading]}


class Rows:
    """Up and down a field at 1 m/s with a swath of 1 m, over weeds that stand in patches."""

    def __init__(self, run, row_m=170, heading_deg=20, weeds_per_m2=20, alerts_per_h=10, seed=0):
        self.run, self.seconds, self.alert_seconds, self._totals = run, 0, [], []
        self._row_m, self._turn = row_m, cmath.rect(1, math.radians(heading_deg))
        self._weeds_per_m2, self._alert_chance = weeds_per_m2, alerts_per_h / 3600
        self._random = np.random.default_rng(seed)

    def drive_a_second(self):
        run, random = self.run, self._random
        row, step = divmod(self.seconds, self._row_m)
        along = self._row_m - step if row % 2 else step
        patchiness = 1 + 0.8 * math.sin(along / 9) * math.cos(row / 7)
        labels = random.choice(
            list(WEEDS), random.poisson(self._weeds_per_m2 * patchiness), p=list(WEEDS.values())
        ).tolist()
        if random.random() < self._alert_chance:
            labels.append(WATCHED)
            self.alert_seconds.append(self.seconds + 1)
        way = self._turn * (-1 if row % 2 else 1)
        start = complex(along, row) * self._turn
        offsets = random.random(len(labels)) + 1j * (random.random(len(labels)) - 0.5)
        lines = [] if step else [run.view(start + 0.3 * way, cmath.phase(way), follows=False)]
        lines.append(run.view(start + 0.7 * way, cmath.phase(way)))
        lines += map(run.plant, labels, (start + offsets * way).tolist())
        run.write(lines)
        self.seconds += 1
        self._totals.append(run.totals.total())

    def found_s(self):
        """When each plant was found."""
        return np.repeat(np.arange(self.seconds) + 1, np.diff([0, *self._totals]))


class Robot:
    def __init__(self, world, name):
        self.name, self.key, self.folder = name, world.store.add_robot(name), world.folder / name
        self.drive, self.run, self.sender, self.statuses = None, None, None, 0
        self._world, self.temperature_c = world, 21.5
        self.start()

    def start(self):
        world = self._world
        self.outbox = Outbox(self.folder, world.clocks)
        self.transceiver = world.transceiver(self.name)
        self.sender = Sender(self.transceiver, self.outbox, self.key, self._vitals, world.chance)
        if self.run:
            self.sender.follow(self.run.folder)

    def begin_run(self, name="run"):
        self.run = RunFolder(self.folder / name, self.name + name)
        self.sender.follow(self.run.folder)
        return self.run

    def shut_down(self):
        receive, world = self.transceiver.receive, self._world

        def wait_and_receive(_):
            world.now_s += TICK_S
            world.receiver.step(0)
            return receive(0)

        self.transceiver.receive = wait_and_receive
        self.sender.part(2.5)
        self.kill()

    def kill(self):
        """All that is not on disk is gone."""
        self.outbox.close()
        self.transceiver.close()
        self.sender = None

    def _vitals(self):
        self.statuses += 1
        return Status(0, 0, 0, 0, 0, (52.1, 5.6), self.temperature_c, 0.55, 80_000.0, 60.0, 20_000)


class World:
    def __init__(self, folder, engine=None, settings=None, seed=0, start_s=0.0, **faults):
        self.folder, self.wall_offset_s = folder, 0.0
        self.now_s, self.booted_s = float(start_s), start_s - 30.0
        self.clocks = Clocks(
            lambda: self.now_s - self.booted_s, lambda: self.now_s + self.wall_offset_s
        )
        self.plan = plan_for(RadioSettings(**{"region": "EU868", **(settings or {})}))
        self.air = Air(seed=seed, clock_s=lambda: self.now_s, **faults)
        self.chance = random.Random(seed)
        self.engine = engine or open_database(folder / "station.db")
        self.robots, self.deliveries = [], []
        self.start_station()

    def start_station(self):
        self.store = Database(self.engine, lambda: self.now_s)
        accept = self.store.accept

        def accept_and_note(delivery):
            accept(delivery)
            self.deliveries.append((self.now_s, delivery))

        self.store.accept = accept_and_note
        self._transceiver = self.transceiver("station")
        self.receiver = Receiver(self._transceiver, self.store)

    def kill_station(self):
        self._transceiver.close()
        self.receiver = None

    def transceiver(self, name):
        radio = partial(AirRadio, self.air, self.plan.profile, name)
        return Transceiver(self.plan, radio, self.folder / name, self.clocks)

    def add_robot(self, name="robot"):
        self.robots.append(Robot(self, name))
        return self.robots[-1]

    def run_for(self, duration_s, until=lambda: False):
        end_s = self.now_s + duration_s
        while self.now_s < end_s and not until():
            self.now_s += TICK_S
            for robot in self.robots:
                if robot.drive and self.now_s % 1 == 0:
                    robot.drive.drive_a_second()
                if robot.sender:
                    robot.sender.step(0)
            if self.receiver:
                self.receiver.step(0)

    def rows(self, table, **where):
        with self.engine.connect() as connection:
            return connection.execute(select(table).filter_by(**where)).all()

    def totals(self, run):
        return station_totals(self.engine, run.id)

    def received(self, kind):
        """With the time of each."""
        return [(s, r) for s, each in self.deliveries for r in each.records if isinstance(r, kind)]

    def busiest_hour_s(self, sender):
        sent = [each for each in self.air.log if each.sender == sender]
        starts, ends = np.array([[each.start_s, each.end_s] for each in sent]).T
        return max(
            (np.clip(ends, start, start + 3600) - np.clip(starts, start, start + 3600)).sum()
            for start in starts
        )


def station_totals(engine, run):
    species, totals = schema.species, schema.totals
    is_named = (species.c.run == totals.c.run) & (species.c.kind == totals.c.kind)
    query = select(species.c.label, species.c.role, totals.c["count"]).join(totals, is_named)
    with engine.connect() as connection:
        rows = connection.execute(query.where(totals.c.run == run))
        return {(label, role): count for label, role, count in rows}


def lags_s(arrivals, happened_s):
    """`arrivals` are times and the count known by then; the nth thing happened at happened_s[n]."""
    times_s, counts = np.array([*arrivals, (math.inf, math.inf)]).T
    return times_s[np.searchsorted(counts, np.arange(len(happened_s)) + 1)] - happened_s


def counts_over_time(received, key):
    latest = {}
    for time_s, record in received:
        latest[key(record)] = max(record.count, latest.get(key(record), 0))
        yield time_s, sum(latest.values())
