"""No single fix, clock or claim is trusted against the rest, and the uncertainty is honest."""

import cmath
import math
from types import SimpleNamespace as Message

import numpy as np
import pytest

from tests.support.drives import fix
from tests.support.faulty_drives import PLANE, FaultyRobot, during
from weed_core.mapping.locator import fix_of
from weed_tools.export.merging import merge

# Two rows of 12 m take 29 s, with the headland from 12 to 17 s.
PLANTS = [x + 1j * row + 0.2j * math.sin(7 * x) for row in (0, 1) for x in np.arange(1, 11.1, 0.5)]
END_S = 99


@pytest.fixture
def robot(tmp_path):
    return FaultyRobot(PLANTS, tmp_path)


def shifted(start_s, end_s, offset):
    return during(start_s, end_s, lambda _, position: position + offset)


def share_within(robot, survey, limit_m):
    assert len(survey.plants.id) >= 0.95 * len(PLANTS)
    return (robot.errors_m(survey) <= limit_m).mean()


def assert_honest(robot, survey):
    assert share_within(robot, survey, 3 * survey.plants.uncertainty_m) >= 0.9


def test_good_fixes_are_sure_and_raise_no_note(robot):
    survey = robot.survey_rows(2, 12)
    assert share_within(robot, survey, 0.05) >= 0.95
    assert survey.plants.uncertainty_m.max() < 0.04
    assert not survey.notes


FALSE_FIXES = {
    "the first": shifted(0, 0.1, 2j),
    "the first, a little": shifted(0, 0.1, 0.4j),
    "the first, abroad": shifted(0, 0.1, -3e6j),
    "the first seconds": shifted(0, 5, 2 - 1j),
    "the last seconds": shifted(23, END_S, -2),
    "in a row": shifted(3, 9, 0.25j),
    "backwards": shifted(3, 9, -0.25),
    "through the headland": shifted(9, 20, 1 + 1j),
    "into a pivot": shifted(4, 13, 1000),
    "two stretches": lambda s, at: at + 3 * (2 < s < 6) - 1j * (19 < s < 24),
    "one in seven": lambda s, at: at + cmath.rect(2, 50 * s) * (round(10 * s - 0.5) % 7 == 0),
    "scattered": during(4, 8, lambda s, at: at + cmath.rect(3, 1000 * s * s)),
    "frozen": during(4, 8, lambda s, at: 3.6 + 0.3j),
    "drifting off": during(4, 8, lambda s, at: at + 0.5j * s),
    "drifting off and back": during(4, 8, lambda s, at: at + 1j * min(s, 4 - s)),
}


@pytest.mark.parametrize("which", FALSE_FIXES)
def test_the_good_fixes_win(robot, which):
    robot.false_fix = FALSE_FIXES[which]
    survey = robot.survey_rows(2, 12)
    assert share_within(robot, survey, 0.05) >= 0.9
    assert_honest(robot, survey)
    assert "GNSS fixes" in " ".join(survey.notes)


@pytest.mark.parametrize("which", ["the first", "the first, abroad", "in a row", "scattered"])
def test_false_fixes_do_not_move_the_published_plants(robot, which):
    robot.false_fix = FALSE_FIXES[which]
    robot.survey_rows(2, 12)
    placed = [plant for plant in robot.published if not math.isnan(plant.latitude)]
    errors_m = [abs(PLANE.position(p.latitude, p.longitude) - robot.truth[p.id]) for p in placed]
    assert len(placed) >= len(PLANTS) - 3
    assert np.mean(errors_m < 3 * np.array([plant.uncertainty_m for plant in placed])) >= 0.9
    assert np.median(errors_m) < 0.05


@pytest.mark.parametrize("jump_m", [0.5j, 1000])
@pytest.mark.parametrize("second", [6, 14, 22])
def test_a_jump_that_lasts_loses_no_plant_and_is_named(robot, second, jump_m):
    robot.false_fix = shifted(second, END_S, jump_m)
    survey = robot.survey_rows(2, 12)
    assert len(merge([survey]).plants.id) == len(PLANTS)
    assert_honest(robot, survey)
    assert "did not come back" in " ".join(survey.notes)
    assert "GNSS fixes jumped by" in robot.mapper.summary()


@pytest.mark.parametrize(("shift", "turn"), [(1, 0), (-0.7j, 0), (0, 0.8), (20, 2)])
def test_the_fixes_win_over_odometry_that_jumps(robot, shift, turn):
    def jump():
        robot.believed, robot.believed_yaw = robot.believed + shift, robot.believed_yaw + turn

    robot.events[6] = jump
    survey = robot.survey_rows(2, 12)
    assert share_within(robot, survey, 0.05) >= 0.9
    assert np.median(survey.plants.uncertainty_m) < 0.04


def test_the_fixes_win_over_tracks_that_spin(robot):
    robot.drive(5)
    for _ in range(30):
        robot.believed += cmath.rect(0.1, robot.believed_yaw)
        robot.step(0, 0, is_still=True)
    robot.drive(7)
    assert np.percentile(robot.errors_m(robot.finish()), 90) < 0.05


CLOCK_ERRORS = {
    **{f"{s} s": lambda _, s=s: s for s in (2, -2, 0.2, -0.2, -0.5, 18, -3600, 4e8, -1.6e9)},
    "drifting": lambda s: 1 + 0.005 * s,
    "set right": lambda s: 2 * (s < 8),
}


@pytest.mark.parametrize("error", CLOCK_ERRORS)
def test_fixes_on_another_clock_are_corrected(robot, error):
    robot.clock_errors_s["gps/fix"] = CLOCK_ERRORS[error]
    survey = robot.survey_rows(2, 12)
    assert share_within(robot, survey, 0.06) >= 0.9
    assert_honest(robot, survey)


@pytest.mark.parametrize("error_s", [2, -2, 0.5, -0.5, -1.6e9])
def test_odometry_on_another_clock_is_corrected(robot, error_s):
    robot.clock_errors_s["odom"] = lambda _: error_s
    survey = robot.survey_rows(2, 12)
    assert share_within(robot, survey, 0.06) >= 0.9
    assert "the images' stamps were" in " ".join(survey.notes)


@pytest.mark.parametrize("latency_s", [0.1, 0.7, 2])
def test_fixes_that_are_only_late_keep_their_stamps(robot, latency_s):
    robot.fix_latency_s = latency_s
    assert share_within(robot, robot.survey_rows(2, 12), 0.05) >= 0.9


@pytest.mark.parametrize(("latency_s", "error_s"), [(0.7, 0), (0, -0.2)])
def test_a_straight_drive_cannot_tell_latency_from_a_clock_and_says_so(robot, latency_s, error_s):
    robot.fix_latency_s, robot.clock_errors_s["gps/fix"] = latency_s, lambda _: error_s
    survey = robot.survey_rows(1, 12)
    assert (robot.errors_m(survey) < 3 * survey.plants.uncertainty_m).all()


@pytest.mark.parametrize(
    ("noise_m", "status", "variance", "kind"),
    [(1, 1, 0.07**2, 1), (1, 2, 0.015**2, 2), (0.2, 2, 0.015**2, 3), (3, 0, 3, 2), (2, 0, 0, 0)],
    ids=["nmea_navsat_driver", "claims RTK", "RTK float", "gpsd_client", "no covariance"],
)
def test_the_uncertainty_covers_a_receiver_that_claims_too_much(
    tmp_path, noise_m, status, variance, kind
):
    robot = FaultyRobot(PLANTS, tmp_path, noise_m=noise_m)
    robot.claim = {"position_covariance": [variance] * 9, "position_covariance_type": kind}
    robot.claim["status"] = Message(status=status)
    survey = robot.survey_rows(2, 12)
    assert_honest(robot, survey)
    assert 0.7 * noise_m < np.median(survey.plants.uncertainty_m) < 2.5 * noise_m


def test_a_guessed_covariance_and_metres_in_place_of_one_are_not_taken_at_their_word():
    sbas, gpsd = fix(0, 52, 5, 0.07, status=1), fix(0, 52, 5, math.sqrt(16), status=0)
    sbas.position_covariance_type = 1
    assert (fix_of(sbas)[2], fix_of(gpsd)[2]) == (1, 8)


@pytest.mark.parametrize(
    ("claim", "cause", "is_used"),
    [
        ({"status": Message(status=-2)}, "status.status unset, at -2", True),
        ({"status": Message(status=-1)}, "reports no fix", False),
        ({"latitude": math.nan}, "no latitude", False),
        ({"position_covariance": [1e4] * 9}, "more than 25 m", False),
        ({"latitude": 52.0, "longitude": 5.6}, "do not move as its odometry does", False),
    ],
)
def test_the_map_says_what_is_wrong_with_the_fixes(robot, claim, cause, is_used):
    robot.claim = claim
    survey = robot.survey_rows(1, 4)
    assert (survey.on_earth, cause in " ".join(survey.notes)) == (is_used, True)
    assert "longitude" in claim or cause in robot.mapper.summary()
