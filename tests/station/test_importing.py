from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from tests.station.stored import ROBOT, block, status
from tests.support import surveys
from tests.support.surveys import FAT_HEN, MAIZE, START_STAMP, SUSPECTED_RAGWEED, lopsided_field
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.plane import LocalPlane
from weed_core.telemetry.records import Alert, AlertBacklog, Grid, Run, RunState, Species, Total
from weed_station.cells import SEEN, unpack
from weed_station.importing.detail import Detail
from weed_station.importing.replacing import import_run

WARM = {"temperature": np.column_stack([START_STAMP + np.arange(100), np.full(100, 20.0)])}
FIELD_TOTALS = [("Fat Hen", 40), ("Maize", 12), ("Ragweed", 1), ("unknown", 2)]


@pytest.fixture(scope="module")
def detail():
    return Detail(lopsided_field(sensors=WARM), size=1000)


def load(station, survey, robot=None, size=1000):
    detail = survey if isinstance(survey, Detail) else Detail(survey, size)
    return import_run(station.engine, detail, robot, station.now_s)


def hear_run(station, run, ago_s=1000):
    """One status is from within the run, and one from after it."""
    station.hear(status(1, ago_s - 50, temperature_c=30.0, humidity=0.5), Total(run, 1, 38))
    station.hear(Alert(run, 1, 2, 1, ago_s, 0.5, None), block(run, 0, 0, 1, 2, {1: 9}))
    station.hear(Run(run, ago_s, False), Grid(run, (52.0, 9.0), 16), status(2, temperature_c=10.0))
    station.hear(Species(run, 1, *FAT_HEN), Species(run, 2, *SUSPECTED_RAGWEED))


def cells_of(station, label):
    """The longitude and latitude of each cell's middle, and its amount."""
    ((kind,),) = station.rows("species", "kind", label=label)
    ((*origin, block_m),) = station.rows("runs", "latitude", "longitude", "block_m")
    for column, row, side, packed in station.rows("blocks", "column", "row", "side", "cells"):
        cells = unpack(packed, side)
        for up, right in np.argwhere(cells.counts.get(kind, np.zeros((0, 0)))):
            middle = complex(column + (right + 0.5) / side, row + (up + 0.5) / side) * block_m
            yield LocalPlane(*origin).degrees(middle)[::-1], cells.counts[kind][up, right]


@pytest.mark.parametrize("clock_ahead_s", [0, 400 * 86400])
@pytest.mark.parametrize("order", ["radio import", "import radio", "radio import radio import"])
def test_an_import_replaces_what_the_radio_brings(station, detail, order, clock_ahead_s):
    started_s = START_STAMP + clock_ahead_s
    station.now_s = started_s + 1000
    for step in order.split():
        hear_run(station, detail.run) if step == "radio" else load(station, detail)

    assert station.totals() == FIELD_TOTALS
    assert station.rows("runs", "robot", "started_s", "block_m") == [(1, started_s, 8)]
    assert len(station.rows("plants")) == 55
    assert sum(station.values("squares", "amount", span=64, kind=SEEN)) == pytest.approx(51, 0.01)
    assert not station.rows("squares", kind=1)
    ((time_s, *place),) = station.rows("alerts", "time_s", "longitude", "latitude")
    assert place == pytest.approx(surveys.degrees([1.5, 7.5]), abs=1e-8)
    assert started_s < time_s == max(station.values("plants", "time_s")) < started_s + 100
    assert Counter(station.values("readings", "value")) == {20.0: 100, 10.0: 1, 0.5: 1}
    for step_s in (60, 86400):
        sums = station.rows("trends", "count", "total", quantity="temperature_c", step_s=step_s)
        assert np.sum(sums, axis=0).tolist() == [101, 2010]


@pytest.mark.parametrize("origin", [surveys.ARGENTINA, surveys.ANTIMERIDIAN])
def test_the_cells_lie_where_the_plants_do(station, origin):
    load(station, lopsided_field(origin))

    (((longitude, latitude), count),) = cells_of(station, "Ragweed")
    off_m = LocalPlane(latitude, longitude).position(*surveys.degrees([1.5, 7.5], origin)[::-1])
    assert (count, max(abs(off_m.real), abs(off_m.imag)) <= 0.5) == (1, True)
    assert sum(count for _, count in cells_of(station, "Fat Hen")) == 40


def test_a_longer_copy_replaces_a_shorter_one_and_never_the_reverse(station, detail):
    short = surveys.survey(surveys.rows(1, 12), [(1, 0.5, FAT_HEN)])
    hear_run(station, detail.run)
    assert "import it again" in load(station, short, size=10)[-1]
    station.hear(Alert(detail.run, 1, 2, 1, 0, 0.5, None))
    assert station.totals() == [("Fat Hen", 1), ("Fat Hen", 37)]
    assert station.values("alerts", "number") == [1]

    load(station, detail)
    station.hear(Alert(detail.run, 2, 2, 1, 0, 0.5, None))
    assert station.totals() == FIELD_TOTALS
    assert station.values("alerts", "number") == [-1, 2]

    before = station.everything()
    with pytest.raises(WeedscoutError, match="longer copy"):
        load(station, short, size=10)
    assert station.everything() == before


def test_an_import_that_fails_changes_nothing(station, detail, monkeypatch):
    hear_run(station, detail.run)
    before = station.everything()
    monkeypatch.setattr(detail, "alerts", lambda _: (["no_such_column"], [(1,)]))
    with pytest.raises(WeedscoutError, match="no_such_column"):
        load(station, detail)
    assert station.everything() == before


def test_the_robot_can_be_named_and_corrected_but_not_against_the_radio(station, detail):
    def plotted():
        return station.rows("trends", "robot", "count", quantity="temperature_c", step_s=86400)

    station.database.add_robot("south")
    station.hear(status(1, temperature_c=30.0))
    assert "--robot" in load(station, detail)[-1]
    assert plotted() == [(1, 1)]
    load(station, detail, ROBOT)
    assert plotted() == [(1, 100)]
    load(station, detail, "south")
    assert plotted() == [(1, 1), (2, 100)]

    station.hear(Run(detail.run, 0, False))
    assert plotted() == [(1, 100)]
    for name, message in (("south", "another robot"), ("west", "there are 'north', 'south'")):
        with pytest.raises(WeedscoutError, match=message):
            load(station, detail, name)


def test_a_watched_plant_is_one_alert_whichever_pass_saw_it(station):
    there_and_back = [[(0, 0), (10, 0)], [(10, 0), (0, 0)]]
    run = surveys.survey(
        there_and_back,
        [(2, 0, FAT_HEN), (6, 0, FAT_HEN), (4, 0, MAIZE)],
        watch="fat_hen",
        unplaced={FAT_HEN: 3},
    )
    missed_at_first = np.arange(6) != 0
    load(station, replace(run, plants=run.plants._make(c[missed_at_first] for c in run.plants)))

    assert station.values("alerts", "count") == [1, 1, 3]
    assert station.totals() == [("Fat Hen", 5), ("Maize", 1)]


def test_tiles_become_shares_of_the_ground(station):
    tiles = [(x / 2 + 0.25, y, MAIZE) for x in range(8) for y in (0.25, 0.75)]
    tiles[:4] = [(x, y, SUSPECTED_RAGWEED) for x, y, _ in tiles[:4]]
    load(station, surveys.survey(surveys.rows(1, 4), tiles=tiles))

    assert station.values("runs", "of_tiles") == [True]
    assert station.totals() == [("Maize", 12), ("Ragweed", 4)]
    seen = sum(station.values("squares", "amount", span=1, kind=SEEN))
    assert sum(area for _, area in cells_of(station, "Ragweed")) / seen == pytest.approx(0.25, 0.03)
    assert sum(station.values("alerts", "count")) == 4


def test_a_run_without_gnss_keeps_its_plants_off_the_map(station):
    load(station, lopsided_field(origin=None))

    assert station.totals() == FIELD_TOTALS
    assert (1.5, 7.5, None) in station.rows("plants", "x_m", "y_m", "latitude")
    assert station.rows("alerts", "count", "latitude") == [(1, None)]
    assert station.rows("blocks") == []


@pytest.mark.parametrize("jump_s", [5 * 365 * 86400, -5 * 365 * 86400])
def test_a_run_whose_clock_jumped_is_imported_whole(station, jump_s):
    readings = WARM["temperature"].copy()
    readings[50:, 0] += jump_s
    load(station, lopsided_field(sensors={"temperature": readings}), robot=ROBOT)
    assert station.totals() == FIELD_TOTALS
    assert len(station.rows("readings")) == 100


@pytest.mark.parametrize("is_imported_first", [False, True])
def test_an_early_copy_loses_nothing_that_the_radio_knows(station, detail, is_imported_first):
    short = surveys.survey(surveys.rows(1, 12), [(1, 0.5, FAT_HEN), (2, 0.5, SUSPECTED_RAGWEED)])
    is_imported_first and load(station, short, size=10)
    hear_run(station, run := detail.run)
    station.hear(RunState(run, 900, 1000, 1), Total(run, 2, 9), Alert(run, 2, 2, 3, 0, 0.5, None))
    station.hear(AlertBacklog(run, 2, 9, 0, (52.0, 9.0), 40))
    is_imported_first or load(station, short, size=10)

    assert station.totals() == [("Fat Hen", 1), ("Fat Hen", 37), ("Ragweed", 1), ("Ragweed", 8)]
    assert station.values("alerts", "count") == [1, 3, 5]
    assert station.values("squares", "amount", span=64, kind=1) == [36]
    assert station.rows("runs", "length_s", "is_short") == [(900, True)]
    load(station, lopsided_field(unplaced={SUSPECTED_RAGWEED: 8}))
    assert dict(station.totals()) == dict(FIELD_TOTALS) | {"Ragweed": 9}
    assert station.values("alerts", "number") == [-2, -1]
    assert station.values("runs", "is_short") == [False]


@pytest.mark.parametrize("readings_after_s", [0, 238 * 86400])
def test_readings_by_another_clock_do_not_lengthen_a_run(station, readings_after_s):
    readings = WARM["temperature"][:40] + np.array([readings_after_s, 0])
    load(station, lopsided_field(sensors={"temperature": readings}), robot=ROBOT)
    ((started_s, length_s),) = station.rows("runs", "started_s", "length_s")
    assert (started_s, 40 < length_s < 100) == (START_STAMP, True)
    assert max(station.values("readings", "time_s")) < START_STAMP + 100
