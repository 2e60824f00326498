from dataclasses import replace

import numpy as np
import pytest

from tests.support import drives
from tests.support.surveys import START_STAMP, rows, scatter, survey
from weed_core.runs.reading import read_survey
from weed_tools.export.run_dates import run_dates

DAY_S = 86400
TODAY = "2027-01-04T12:00:00+00:00"


def drive(shift=lambda seconds: 0 * seconds, reading_shift=None):
    """A hundred seconds. `shift` says how wrong the clock is at each of them."""
    run = survey(rows(1, 100.6), scatter(50, 100, 1))
    seconds = np.arange(101.0)
    timeline = run.timeline.copy()
    timeline[:, 0] += shift(timeline[:, 1])
    return replace(
        run,
        description=run.description | {"started": TODAY},
        timeline=timeline,
        plants=run.plants._replace(stamp=run.plants.stamp + shift(run.plants.travel_m)),
        sensors={
            "humidity": np.c_[START_STAMP + seconds + (reading_shift or shift)(seconds), seconds]
        },
    )


@pytest.mark.parametrize(
    "run",
    [
        pytest.param(drive(), id="a bag scanned later"),
        pytest.param(drive(lambda s: (s < 40) * -238 * DAY_S), id="set ahead"),
        pytest.param(drive(lambda s: (s < 40) * -7200), id="set two hours ahead"),
        pytest.param(drive(lambda s: (s < 90) * 400 * DAY_S), id="set back"),
        pytest.param(drive(lambda s: (s < 40) * -START_STAMP), id="from 1970"),
        pytest.param(drive(lambda s: (s > 99.9) * DAY_S), id="a stray last stamp"),
        pytest.param(drive(reading_shift=lambda s: 238 * DAY_S), id="sensors on another clock"),
    ],
)
def test_a_run_has_its_true_date_and_length(run):
    dates = run_dates(run)
    assert dates.is_dated
    assert (dates.started_s, dates.ended_s) == pytest.approx(
        (START_STAMP, START_STAMP + 100), abs=1
    )
    assert dates.plant_times_s - START_STAMP == pytest.approx(run.plants.travel_m, abs=1)
    times_s, seconds = dates.readings["humidity"].T
    assert times_s - START_STAMP == pytest.approx(seconds, abs=1.01)


def test_a_video_is_dated_by_its_scan():
    dates = run_dates(drive(lambda s: 0 * s - START_STAMP))
    assert not dates.is_dated
    assert (dates.started_s, dates.ended_s) == pytest.approx(
        (dates.scanned_s, dates.scanned_s + 100), abs=0.01
    )


def test_a_long_stop_is_no_clock_error_and_standing_afterwards_is_no_driving():
    run = drive(lambda s: (s > 50) * 7200)
    readings = np.c_[START_STAMP + np.arange(0, DAY_S, 60.0), np.zeros(1440)]
    frames = run.timeline + (run.timeline[:, 1:2] > 50) * (0, 0, 72000)
    for stopped in (replace(run, sensors={"humidity": readings}), replace(run, timeline=frames)):
        dates = run_dates(stopped)
        assert [dates.started_s - START_STAMP, dates.ended_s - START_STAMP] == pytest.approx(
            [0, 7300], abs=0.01
        )


def test_a_mapper_whose_clock_is_set_on_the_way_records_the_true_date(tmp_path):
    robot = drives.Robot([], tmp_path)
    robot.stamp_ns -= 238 * DAY_S * 10**9
    robot.drive(4)
    robot.stamp_ns += 238 * DAY_S * 10**9
    robot.drive(4)
    robot.mapper.close()
    dates = run_dates(read_survey(tmp_path, description={"started": TODAY}))
    since_s = np.array([dates.started_s, dates.ended_s]) - drives.START_NS / 1e9
    assert since_s == pytest.approx([0, 8], abs=3.5)
