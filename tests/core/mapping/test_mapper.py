import math
from dataclasses import replace

import numpy as np
import pytest
from pyproj import Geod

from tests.support.drives import LENS, MOUNTING, SIZE, Robot, fix, odometry, scatter
from weed_core.detection.detections import Detections
from weed_core.geometry.mounting import Mounting
from weed_core.inference.decision_policy import Prediction
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.mapper import Mapper
from weed_core.runs.reading import read_survey
from weed_sim.earth import FieldSite
from weed_tools.export.merging import merge

SITE = FieldSite(52, 5.6, 30)
SWATH_M = 1.28


def finish(robot):
    robot.mapper.close()
    return read_survey(robot.mapper.log.folder, description={})


def errors_m(robot, longitudes, latitudes):
    """From each to the nearest true plant."""
    true = np.array([robot.site.degrees(p.real, p.imag) for p in robot.plants])
    pairs = np.broadcast_arrays(np.c_[longitudes], np.c_[latitudes], true[:, 1], true[:, 0])
    return Geod(ellps="WGS84").inv(*pairs)[2].min(axis=1)


def test_each_plant_is_published_once_where_it_stands_while_still_ahead_of_the_robot():
    plants, found = scatter(5), []
    robot = Robot(plants, publish=lambda plant: found.append((plant, robot.position.real)))
    robot.drive(6)
    assert len(found) == len(plants)
    for plant, robot_x in found:
        assert np.abs(plants - complex(plant.x, plant.y)).min() < 0.002
        assert plant.x > robot_x + 0.2
        assert plant.size_m == pytest.approx(0.06, abs=0.002)
        assert math.isnan(plant.latitude)


@pytest.mark.parametrize(
    "site",
    [
        FieldSite(52, 5.6, 0),
        FieldSite(-33.9, 151, 90),
        FieldSite(40, -98, 200),
        FieldSite(-17, 179.99999, 100),
    ],
)
def test_gnss_puts_plants_on_the_earth_although_the_tracks_slip(tmp_path, site):
    robot = Robot(scatter(8), tmp_path, site, slip=0.08, drift_rad_m=0.005)
    robot.drive(9)
    plants = finish(robot).plants
    errors = errors_m(robot, *plants.position.T)
    assert len(errors) == len(robot.plants)
    assert np.median(errors) < 0.008
    assert errors.max() < 0.03
    assert (errors < 2 * plants.uncertainty_m).all()
    live = [plant for plant in robot.published if plant.x > 3]
    assert errors_m(robot, [p.longitude for p in live], [p.latitude for p in live]).max() < 0.04


def test_a_gap_in_the_fixes_is_bridged_from_both_ends_and_is_less_certain(tmp_path):
    robot = Robot(np.arange(2, 48, 2.0), tmp_path, SITE, slip=0.03, drift_rad_m=0.003)
    robot.drive(10)
    robot.site = None
    robot.drive(30)
    assert "fix is lost" in robot.mapper.status
    robot.site = SITE
    robot.drive(10)
    plants = finish(robot).plants
    assert errors_m(robot, *plants.position.T).max() < 0.05  # the odometry alone is 1.6 m off
    assert plants.uncertainty_m[11] > 4 * plants.uncertainty_m[2]


@pytest.mark.parametrize("sigma_m", [0.01, 5.0], ids=["claimed good", "said to be poor"])
def test_stray_fixes_hardly_move_the_map(tmp_path, sigma_m):
    robot = Robot(np.arange(1, 10, 0.5), tmp_path, SITE)
    robot.drive(5)
    robot.fix_error_m, robot.fix_sigma_m = 4j, sigma_m
    robot.drive(0.6)
    robot.fix_error_m, robot.fix_sigma_m = 0j, 0.01
    robot.drive(5)
    assert errors_m(robot, *finish(robot).plants.position.T).max() < 0.05


@pytest.mark.parametrize("place", [(0.0, 0.0, 2), (math.nan, 5.0, 2), (52.0, 5.0, -1)])
def test_a_receiver_without_a_fix_leaves_the_map_in_the_odometrys_frame(tmp_path, place):
    robot = Robot(scatter(3), tmp_path)
    for _ in range(40):
        robot.mapper.receive("gps/fix", fix(robot.stamp_ns, *place[:2], status=place[2]))
        robot.step(0.1, 0)
    assert "no GNSS fix" in robot.mapper.status
    survey = finish(robot)
    assert not survey.on_earth
    assert survey.plants.position[:, 0].min() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("back_m", [0.3, 0.8, 1.5, 3])
def test_reversing_counts_nothing_twice(tmp_path, back_m):
    robot = Robot(scatter(7), tmp_path, SITE, slip=0.03)
    for metres in (5, -back_m, back_m + 3):
        robot.drive(metres)
    assert len(merge([finish(robot)]).plants.id) == len(robot.plants)
    assert len(robot.published) == len(robot.plants)


@pytest.mark.parametrize("error_m", [0, 0.1], ids=["exact", "a poor fix"])
def test_a_second_pass_does_not_double_the_density(tmp_path, error_m):
    robot = Robot(scatter(7, half_width_m=0.4), tmp_path, SITE)
    robot.drive(8)
    robot.fix_error_m, robot.fix_sigma_m = error_m, error_m or 0.01
    robot.turn(180)
    robot.drive(8)
    window = robot.mapper.map_builder.density.window(0j)
    assert len(merge([finish(robot)]).plants.id) == len(robot.plants)
    assert np.nanmean(window.cells[:, 42:46]) == pytest.approx(20 / SWATH_M, rel=0.05)


def test_nothing_is_mapped_during_a_pivot(tmp_path):
    robot = Robot([0.1 + 0.8j], tmp_path)
    robot.drive(0.2)
    robot.turn(170)
    assert not len(finish(robot).plants.id)


@pytest.mark.parametrize(
    ("looks", "word"),
    [
        ({"fault": "dark"}, "dark"),
        ({"fault": "blurred"}, "blurred"),
        ({"is_still": True}, "frozen"),
    ],
)
def test_blind_frames_add_no_ground_and_are_reported(tmp_path, looks, word):
    robot = Robot([], tmp_path)
    robot.drive(2)
    robot.drive(3, **looks)
    assert word in robot.mapper.status
    robot.drive(2)
    survey = finish(robot)
    assert merge([survey]).seen_m2 == pytest.approx(2 * 2.6 * SWATH_M, rel=0.03)
    assert any(word in note for note in survey.notes)


def test_a_parked_robot_is_not_frozen_and_counts_what_it_sees():
    robot = Robot([0.5 + 0.2j], site=SITE)
    for _ in range(50):
        robot.step(0, 0, is_still=True)
    assert (robot.mapper.status, len(robot.published)) == ("", 1)


def test_ground_between_distant_frames_is_unseen(tmp_path):
    robot = Robot([], tmp_path)
    robot.drive(20, speed_m_s=10)
    assert merge([finish(robot)]).seen_m2 == pytest.approx(19 * 0.72 * SWATH_M, rel=0.01)


def test_plants_beside_the_swath_do_not_raise_its_density():
    robot = Robot([2 + 0.62j, 3 + 0.655j, 4 - 0.62j, 5 - 0.655j])
    robot.drive(6)
    assert [round(plant.x) for plant in robot.published] == [2, 4]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda robot: setattr(robot, "has_odometry", False), "no odometry"),
        (lambda robot: robot.mapper.mount(Mounting()), "camera_height_m is not set"),
        (lambda robot: robot.mapper.calibrate(replace(LENS, k=[0] * 9)), "no calibration"),
        (lambda robot: robot.mapper.calibrate(replace(LENS, width=640)), "another size"),
        (
            lambda robot: robot.mapper.mount(replace(MOUNTING, camera_pitch_deg=-90)),
            "does not look at the ground",
        ),
    ],
)
def test_without_geometry_plants_are_counted_and_the_cause_is_given(tmp_path, spoil, cause):
    robot = Robot(scatter(3), tmp_path)
    spoil(robot)
    robot.drive(4)
    assert cause in robot.mapper.status
    field = merge([finish(robot)])
    assert field.unplaced.total() == len(robot.published) == len(robot.plants)
    assert all(math.isnan(plant.x) for plant in robot.published)
    assert field.totals[0].per_m2 is None
    assert any(cause in note for note in field.notes)


def test_plants_in_view_when_the_odometry_starts_are_placed(tmp_path):
    robot = Robot([0.5], tmp_path)
    for robot.has_odometry in [False] * 30 + [True] * 10:
        robot.step(0, 0)
    survey = finish(robot)
    assert (len(robot.published), len(survey.plants.id), survey.unplaced) == (1, 1, {})


def test_a_reset_of_the_odometry_does_not_break_a_map_with_gnss(tmp_path):
    robot = Robot(scatter(4).tolist() + scatter(10, start_m=7).tolist(), tmp_path, SITE)
    robot.drive(5)
    robot.believed, robot.believed_yaw = 0j, 2.0
    robot.drive(6)
    errors = errors_m(robot, *finish(robot).plants.position.T)
    assert len(errors) == len(robot.plants)
    assert errors.max() < 0.01


@pytest.mark.parametrize("lag_frames", [-9, 9, 25])
def test_the_order_of_arrival_changes_nothing(lag_frames):
    robot, scenes, messages = Robot(scatter(5)), [], []
    robot.drive(2)
    see, receive = robot.mapper.see, robot.mapper.receive
    robot.mapper.see = scenes.append
    robot.mapper.receive = lambda *message: messages.append(message)
    robot.drive(4)
    jobs = [(n, 1, see, [scene]) for n, scene in enumerate(scenes)]
    jobs += [(n + lag_frames, 0, receive, message) for n, message in enumerate(messages)]
    for _, _, handle, arguments in sorted(jobs, key=lambda job: job[:2]):
        handle(*arguments)
    in_step = Robot(scatter(5))
    in_step.drive(6)
    assert [p[:7] for p in robot.published] == [p[:7] for p in in_step.published]


def test_tiles_give_a_share_of_the_ground_and_no_plants(tmp_path):
    published = []
    mapper = Mapper(published.append)
    mapper.mount(MOUNTING)
    mapper.calibrate(LENS)
    mapper.log.open(tmp_path)
    boxes = np.int32([[0, 0, 320, 720], [320, 0, 960, 720]])
    names = [Prediction("Lantana", "weed", 0.9), Prediction("Grass", "crop", 0.9)]
    for n in range(30):
        mapper.receive("odom", odometry(n * 10**8, 0.1 * n + 0j, 0))
        mapper.see(
            FrameDetections(n * 10**8, SIZE, Detections(np.arange(2), boxes, names, are_tiles=True))
        )
    mapper.close()
    survey = read_survey(tmp_path, description={})
    lantana = next(total for total in merge([survey]).totals if total.label == "Lantana")
    assert (lantana.share, lantana.per_m2, published) == (pytest.approx(0.25), None, [])
    assert survey.tiles.corners[survey.tiles.label == "Lantana", :, 1].min() > 0.3  # on the left


@pytest.mark.parametrize(("speed_m_s", "every", "late"), [(0.8, 10, 0), (2, 1, 3), (1, 5, 7)])
def test_rare_or_late_fixes_are_used(tmp_path, speed_m_s, every, late):
    robot, fixes = Robot(np.arange(2, 20.0), tmp_path, SITE, slip=0.05, drift_rad_m=0.004), []
    receive = robot.mapper.receive

    def hold_fixes(topic, message):
        if topic == "odom":
            return receive(topic, message)
        fixes.append(message)
        if len(fixes) > late and len(fixes) % every == 0:
            receive(topic, fixes[-1 - late])

    receive("gps/fix", fix(robot.stamp_ns + 10**12, 52.0, 5.6))  # a wrong stamp holds up nothing
    robot.mapper.receive = hold_fixes
    robot.drive(22, speed_m_s)
    assert errors_m(robot, *finish(robot).plants.position.T).max() < 0.04


@pytest.mark.parametrize("site", [SITE, None], ids=["GNSS", "no GNSS"])
def test_odometry_that_restarts_after_a_silence_hides_no_plants(tmp_path, site):
    robot = Robot([*np.arange(1.2, 4), *np.arange(7.2, 12)], tmp_path, site)
    robot.drive(5)
    robot.has_odometry = False
    for _ in range(30):
        robot.step(0, 0)
    robot.has_odometry, robot.believed = True, 0j
    robot.drive(8)
    assert len(merge([finish(robot)]).plants.id) == len(robot.plants)


def test_a_parked_robot_whose_heading_creeps_is_not_frozen():
    robot = Robot([], site=SITE)
    for _ in range(400):
        robot.believed_yaw += 0.0002
        robot.step(0, 0, is_still=True)
    assert robot.mapper.status == ""


def test_a_plant_that_is_lost_from_sight_is_published_as_it_passes_the_lens():
    found = []
    robot = Robot([2], publish=lambda plant: found.append(plant.x - robot.position.real - 0.5))
    robot.drive(1.4)
    robot.plants = robot.plants[:0]
    robot.drive(1)
    assert found == [pytest.approx(-0.15, abs=0.06)]  # a frame's stride, and its wait for a pose
