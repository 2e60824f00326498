import random
from dataclasses import replace

import pytest

from tests.station.stored import ROBOT, TOP, block, status
from weed_core.common.errors import WeedscoutError
from weed_core.hardware.radios.base import Reception
from weed_core.telemetry.records import OTHER_KIND, Alert, Grid, Run, Species, Total
from weed_core.telemetry.store import Delivery, Refusal, ReplayWindow
from weed_station.cells import SEEN, unpack
from weed_station.database import open_database
from weed_station.store import Database


def records_of(run):
    alert = Alert(run, 1, 2, 1, 40, 0.5, (52.1, 9.9))
    return [
        Run(run, 100, False),
        Grid(run, (52.0, 9.0), 16),
        Species(run, 1, "Fat Hen", "weed"),
        Total(run, 1, 7),
        Total(run, 1, TOP),
        alert,
        replace(alert, count=3),
        block(run, -1, 0, 1, 8, {1: 1, 2: 1}),
        block(run, -1, 0, 2, 1, {1: 100}),
        block(run, -1, 0, 2, 2, {1: 25}),
        block(run, -2, 3, 1, 1, {OTHER_KIND: 4, 2: 5}),
    ]


def test_records_are_stored_once_in_any_order_and_however_often(station):
    for seed in range(8):
        run, chance = TOP - seed, random.Random(seed)
        records = records_of(run) * 2
        chance.shuffle(records)
        while records:
            station.hear(*records[: (taken := chance.randint(1, 4))])
            del records[:taken]

        assert station.rows("totals", "kind", "count", run=run) == [(1, TOP)]
        assert station.rows("alerts", run=run) == [
            (run, 1, 2, 3, station.now_s - 40, 0.5, 52.1, 9.9, station.now_s, None)
        ]
        assert station.values("runs", "started_s", run=run) == [station.now_s - 100]
        bounds = "first_column", "last_column", "first_row", "last_row"
        assert station.rows("runs", *bounds, run=run) == [(-2, -1, 0, 3)]
        ((side, packed),) = station.rows("blocks", "side", "cells", run=run, column=-1)
        assert {kind: c.tolist() for kind, c in unpack(packed, side).counts.items()} == {
            1: [[25, 25], [25, 25]]
        }
        for span in (4, 64):
            assert station.rows("squares", "kind", "amount", "mixed", run=run, span=span) == [
                (SEEN, 512, 0),
                (OTHER_KIND, 4, 256),
                (1, 100, 0),
                (2, 5, 256),
            ]


def test_a_status_that_comes_again_adds_no_point_and_a_missing_sensor_none_at_all(station):
    station.hear(status(1, age_s=10, temperature_c=0.0), status(2, temperature_c=21.0))
    station.now_s += 5
    station.hear(status(1, age_s=16, temperature_c=0.0), missed=3, rssi_dbm=-100)

    assert station.rows("readings", "time_s", "value") == [
        (station.now_s - 15, 0.0),
        (station.now_s - 5, 21.0),
    ]
    assert station.rows("trends", "quantity", "count", "total", "low", "high", step_s=86400) == [
        ("missed", 2, 3, 0, 3),
        ("rssi_dbm", 2, -190, -100, -90),
        ("snr_db", 2, 15, 7.5, 7.5),
        ("temperature_c", 2, 21, 0, 21),
    ]
    assert station.rows("robots", "packets", "missed", "heard_s") == [(2, 3, station.now_s)]


def test_the_current_status_follows_numbers_and_sessions_and_no_clock(station):
    def current():
        return station.rows("robots", "session", "status_number")

    station.hear(status(9, age_s=500))
    station.hear(status(8))
    assert current() == [(TOP, 9)]
    station.now_s -= 86400
    station.hear(status(10), session=5)
    assert current() == [(5, None)]
    station.hear(status(0, session=5), status(11), session=5)
    assert current() == [(5, 0)]


def test_a_packet_is_stored_whole_or_not_at_all(station):
    def deliver(counter, *records):
        window, reception = ReplayWindow(counter, 0xFFFF), Reception(b"", 0, 0)
        station.database.accept(Delivery(ROBOT, TOP, window, 0, records, reception))

    deliver(TOP - 1)
    before = station.everything()
    with pytest.raises(WeedscoutError):
        deliver(TOP, status(1, humidity=0.5), Total(1, 1, 5), Total(1, 2, None))

    assert station.everything() == before
    assert station.database.window(ROBOT, TOP) == (TOP - 1, 0xFFFF)
    assert station.database.window(ROBOT, 0) is None


def test_any_text_is_a_name(station):
    odd = "'; DROP TABLE robots; -- %s :name 雑草\0\udcff"
    key = station.database.add_robot(odd)
    (name,) = (name for name, its in station.database.keys().items() if its == key)
    station.hear(Species(1, 1, odd, "\0"), robot=name)

    assert station.values("species", "label") == [name] == [odd[:-2] + "\ufffdÿ"]
    for bad in (" ", "x" * 101, odd):
        with pytest.raises(WeedscoutError, match="robot"):
            station.database.add_robot(bad)


def test_keys_follow_what_another_program_does(station, location):
    assert station.database.keys() == {ROBOT: station.key}
    other = Database(engine := open_database(location))
    key = other.add_robot("south")
    other.set_key(ROBOT, None)
    engine.dispose()

    assert station.database.keys() == {"south": key}


def test_a_flood_of_junk_is_counted_in_a_few_writes(station):
    def counts():
        return station.rows("refusals", "robot", "reason", "count")

    for _ in range(1000):
        station.database.refuse(Refusal.FORGED, None)
    assert counts() == [(0, "forged", 1)]
    station.now_s += 5
    station.database.refuse(Refusal.REPLAYED, ROBOT)
    station.database.save_refusals()
    assert counts() == [(0, "forged", 1000), (1, "replayed", 1)]
