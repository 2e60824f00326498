"""Ground that several runs saw counts once."""

import pytest

from tests.station.web.farm import FAT_HEN, MAIZE, ORIGIN, RAGWEED, at, begin, block
from tests.support import surveys
from weed_core.telemetry.records import Alert, RunState, Total
from weed_tools.export.merging import merge

DAY_S = 86400


@pytest.fixture
def totals(ask):
    return lambda **period: {k["label"]: k["total"] for k in ask("overview", **period)["totals"]}


@pytest.mark.parametrize("origin", [surveys.GERMANY, surveys.ANTIMERIDIAN])
def test_imported_runs_count_as_in_a_map(farm, totals, client, origin):
    kinds = surveys.FAT_HEN, surveys.MAIZE, surveys.FAT_HEN, surveys.SUSPECTED_RAGWEED
    runs = [
        surveys.survey(
            surveys.rows(rows, 9, spacing_m),
            surveys.scatter(150, 9, 6, kinds, seed=day % 2),
            origin=origin,
            start_s=day * DAY_S,
        )
        for day, rows, spacing_m in [(2, 2, 1.7), (0, 6, 1), (1, 3, 1.3)]
    ]
    for run in runs:
        farm.take(run)
    for period, held in [({}, runs), ({"to_s": farm.now_s + 1.5 * DAY_S}, runs[1:])]:
        field = merge(held)
        assert totals(**period) == {t.label: t.placed for t in field.totals if t.placed}
        lines = client.get("/download/plants.csv", params=period).text.splitlines()
        assert len(lines) - 1 == len(field.plants.id) < sum(len(run.plants.id) for run in held)


def test_the_radios_newest_run_stands_and_no_watched_plant_is_dropped(farm, totals):
    farm.hear(*begin(1), *(block(1, column, 0, {FAT_HEN: 10}, side=2) for column in (0, 1)))
    farm.hear(Total(1, FAT_HEN, 80), Total(1, MAIZE, 200), Total(1, RAGWEED, 2))
    farm.hear(*(Alert(1, n, RAGWEED, 1, 0, 0.7, at(5 * n, 3)) for n in (1, 2)))
    farm.now_s += DAY_S
    farm.hear(*begin(2), block(2, 0, 0, {FAT_HEN: 7}), Alert(2, 1, RAGWEED, 1, 0, 0.7, at(5.2, 3)))
    farm.hear(Total(2, FAT_HEN, 7), Total(2, MAIZE, 101), Total(2, RAGWEED, 1))
    assert totals() == {"Fat Hen": 47, "Maize": 201, "Ragweed": 2}
    assert totals(run=1)["Fat Hen"] == 80


def test_robots_that_share_a_cell_out_both_count(farm, totals):
    for run, robot in ((1, "Ant"), (2, "Beetle")):
        half = block(run, 0, 0, {FAT_HEN: 10}, seen=64)
        farm.hear(*begin(run), half, Total(run, FAT_HEN, 10), RunState(run, 60, 9, 1), robot=robot)
    assert totals() == {"Fat Hen": 20}


def test_the_radio_replaces_an_older_import(farm, totals):
    farm.take(surveys.lopsided_field(start_s=-DAY_S))
    farm.hear(*begin(1, ORIGIN), block(1, 0, 0, {FAT_HEN: 9}), Total(1, FAT_HEN, 9))
    assert totals() == {"Fat Hen": 9, "Ragweed": 1}
