import cmath
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.drives import CAMERA, LENS, MOUNTING, START_NS, WEED, Robot, odometry
from weed_core.geometry.calibration import Calibration
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.mapping.cover import CoverGrid
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.reading import read_survey
from weed_core.runs.scanning import FrameMapper
from weed_sim.earth import FieldSite
from weed_sim.soil import draw_soil

KINDS = [("soil", "soil"), WEED[:2], ("unknown", "unknown")]
VIEW_M, SWATH_M = 0.72, 1.28
PIXELS = np.stack(np.meshgrid(np.arange(5, 1280, 10.0), np.arange(5, 720, 10.0)), axis=-1)


def field(points):
    """A closed mat of weeds from 3 m to 5 m, and an unknown stripe on the left from 6 m to 8 m."""
    x, y = points.real, points.imag
    return ((x > 3) & (x < 5)) + 2 * ((x > 6) & (x < 8) & (y > 0.1) & (y < 0.4))


def robot_over_field(folder, site=None, mounting=MOUNTING):
    """It detects no single plant."""
    robot, offsets = Robot([], folder, site), GroundProjector(LENS, mounting).project(PIXELS)
    robot.mapper.mount(mounting)
    see = robot.mapper.see

    def see_with_cover(scene):
        cells = field(robot.position + offsets * cmath.rect(1, robot.yaw))
        see(scene._replace(cover=CoverGrid(KINDS, cells.astype(np.uint16))))

    robot.mapper.see = see_with_cover
    return robot


def finish(robot):
    robot.mapper.close()
    return read_survey(robot.mapper.log.folder, description={}).cover


def area_m2(cover, role):
    return cover.area_m2[cover.role == role].sum()


def stop_and_go(robot):
    robot.drive(3.5)
    for _ in range(30):
        robot.step(0, 0)
    robot.drive(5.5)


def back_and_forth(robot):
    for metres in (4, -1, 6):
        robot.drive(metres)


def spoilt_frames(robot):
    robot.drive(3.4)
    robot.drive(0.3, fault="blurred")
    robot.drive(5.3)


@pytest.mark.parametrize(
    "route",
    [
        lambda robot: robot.drive(9, 0.3),
        lambda robot: robot.drive(9, 3),
        stop_and_go,
        back_and_forth,
        spoilt_frames,
    ],
    ids=["slow", "fast", "stop and go", "back and forth", "spoilt frames"],
)
def test_each_piece_of_ground_is_measured_once(tmp_path, route):
    route(robot := robot_over_field(tmp_path))
    cover = finish(robot)
    # A view adds about 18 rows of samples, give or take one.
    assert area_m2(cover, "weed") == pytest.approx(2 * SWATH_M, rel=0.06)
    assert area_m2(cover, "unknown") == pytest.approx(2 * 0.3, rel=0.06)
    assert cover.area_m2.sum() == pytest.approx((9 + VIEW_M) * SWATH_M, rel=0.07)
    x, y = cover.position.T
    assert set(cover.role[(x > 3.2) & (x < 4.8)]) == {"weed"}
    assert (abs(y[cover.role == "unknown"] - 0.25) < 0.3).all()


def test_a_slanting_camera_weighs_each_pixel_by_its_ground(tmp_path):
    mounting = replace(MOUNTING, camera_pitch_deg=50)
    (robot := robot_over_field(tmp_path, mounting=mounting)).drive(9)
    assert area_m2(finish(robot), "unknown") == pytest.approx(2 * 0.3, rel=0.06)


def test_cover_is_placed_on_the_earth(tmp_path):
    (robot := robot_over_field(tmp_path, site := FieldSite(52, 5.6, 30))).drive(9)
    cover = finish(robot)
    mat = cover.role == "weed"
    middle = np.average(cover.position[mat], axis=0, weights=cover.area_m2[mat])
    assert middle[::-1] == pytest.approx(site.degrees(4, CAMERA.imag), abs=5e-7, rel=0)


def test_the_live_map_shows_a_mat_as_the_worst_and_unknown_plants_not_as_clean():
    (robot := robot_over_field(None)).drive(9)
    window = robot.mapper.map_builder.density.window(0j)
    row = window.cells[-int(window.origin_y_m), -int(window.origin_x_m) :]
    assert (row[1], row[3] >= window.full_scale, np.isnan(row[7])) == (0, True, True)


@pytest.mark.slow
def test_a_mat_that_is_never_seen_whole_is_measured_from_its_pictures(tmp_path):
    """4 m of ground at 4 mm a pixel, whose middle 2 m are closed leaves."""
    random = np.random.default_rng(0)
    grain = cv2.resize(random.uniform(0.8, 1.2, (500, 160)), (320, 1000))[..., None]
    ground = (draw_soil(4, 1000, random)[:, :320] * grain).astype(np.uint8)
    for x, y, angle, shade in random.uniform((0, 260, 0, 0.6), (320, 740, 180, 1.2), (4000, 4)):
        colour = (shade * np.array([50, 150, 70])).tolist()
        cv2.ellipse(ground, ((x, y), (28, 14), angle), colour, -1)
    lens = Calibration(320, 180, "plumb_bob", [], [250, 0, 159.5, 0, 250, 89.5, 0, 0, 1], [], [])
    mapper, pipeline = FrameMapper(Rig(MOUNTING, lens)), Pipeline(PipelineSettings(crop="none"))
    mapper.log.open(tmp_path)
    for index, top in enumerate(range(820, -1, -41)):
        stamp_ns = START_NS + index * 200_000_000
        messages = (("odom", odometry(stamp_ns, index * 0.164 + 0j, 0)),)
        frame = Frame(ground[top : top + 180], index, stamp_ns, messages=messages)
        mapper.add(frame, pipeline.process(frame))
    mapper.close()
    cover = read_survey(tmp_path, description={}).cover
    assert area_m2(cover, "weed") == pytest.approx(2 * SWATH_M, rel=0.15)
    assert area_m2(cover, "soil") == pytest.approx(2 * SWATH_M, rel=0.15)
