"""Several cameras on one map, pausing, and another detector's boxes."""

from dataclasses import replace
from types import SimpleNamespace as Message

import numpy as np
import pytest
import shapely

from tests.support.drives import LEFT_M, MOUNTING, SIZE, SWATH_M, Robot, WideRobot, scatter
from weed_core.common.cameras import camera_names
from weed_core.common.errors import WeedscoutError
from weed_core.common.health import PAUSED
from weed_core.mapping.cover import CoverGrid
from weed_core.mapping.foreign import ForeignReader
from weed_core.runs.reading import read_survey
from weed_tools.export.merging import merge

# Some stand 9 cm apart, which is within the reach of a match between the cameras.
WIDE_FIELD = scatter(6, half_width_m=1.05, spacing_m=0.2) + 0.5j
WIDE_FIELD = np.r_[WIDE_FIELD, WIDE_FIELD[::3] + 0.09]


def mapped(robot, folder):
    robot.mapper.close()
    return merge([read_survey(folder, {})])


def is_seen(field, x, y):
    return shapely.intersects_xy(field.seen, x, y).any()


class CoveredRobot(WideRobot):
    def show(self, scene):
        weeds = CoverGrid([("Fat_Hen", "weed")], np.zeros((67, 119), np.uint16))
        super().show(scene._replace(cover=weeds))


@pytest.mark.parametrize("error_m", [0, 0.03], ids=["exact", "mounted 3 cm off"])
def test_what_two_cameras_share_counts_once(tmp_path, error_m):
    robot = CoveredRobot(WIDE_FIELD, tmp_path)
    off = replace(MOUNTING, camera_left_m=LEFT_M + error_m, camera_forward_m=0.5 + error_m)
    robot.mapper.mount(off, camera="left")
    robot.drive(7)
    field = mapped(robot, tmp_path)
    ids = {plant.id for plant in robot.published}
    assert len(ids) == len(robot.published) == len(field.plants.id) == len(WIDE_FIELD)
    assert field.seen_m2 == pytest.approx((7 + 0.72 - 0.1) * 1.8 * SWATH_M, rel=0.03)
    assert field.cover.area_m2.sum() == pytest.approx(field.seen_m2, rel=0.03)


def test_the_live_density_is_no_lower_where_cameras_overlap():
    robot = WideRobot(scatter(6, half_width_m=1.0) + 0.55j)
    robot.drive(7)
    window = robot.mapper.map_builder.density.window(0j)
    row, column = round(-window.origin_y_m), round(2 - window.origin_x_m)
    assert window.cells[row, column : column + 3] == pytest.approx(25, rel=0.05)


@pytest.mark.parametrize(("lost", "y"), [("", -0.3), ("left", 1.3)])
def test_a_camera_that_drops_out_leaves_its_strip_unseen(tmp_path, lost, y):
    plants = scatter(12, half_width_m=1.05) + 0.5j
    robot = WideRobot(plants, tmp_path)
    robot.drive(3)
    robot.working.remove(lost)
    robot.drive(6)
    assert robot.mapper.is_blind and "gives no frames" in robot.mapper.status
    robot.working.add(lost)
    robot.drive(4)
    assert not robot.mapper.is_blind
    field = mapped(robot, tmp_path)
    assert [is_seen(field, x, y) for x in (2, 4.5, 8.5, 11)] == [True, False, False, True]
    assert is_seen(field, 6, 0.5) and is_seen(field, 6, 1 - y)
    on_seen_ground = sum(is_seen(field, plant.real, plant.imag) for plant in plants)
    assert len(field.plants.id) == pytest.approx(on_seen_ground, rel=0.01)
    assert any("its strip is unseen" in note for note in field.notes)


def test_paused_ground_is_unseen_and_no_fault(tmp_path):
    robot = Robot(scatter(8), tmp_path)
    robot.drive(3)
    robot.drive(3, fault=PAUSED)
    assert (robot.mapper.is_blind, robot.mapper.status) == (False, "")
    robot.drive(3)
    field = mapped(robot, tmp_path)
    assert [is_seen(field, x, 0) for x in (2, 5, 8)] == [True, False, True]
    assert not [x for x in field.plants.position[:, 0] if 4 < x < 6]


@pytest.mark.parametrize("names", ["left, left", "2nd", "a/b", "camera", "a b c d e f g h"])
def test_unusable_camera_names_are_refused(names):
    with pytest.raises(WeedscoutError, match="extra_cameras"):
        camera_names(names)


def box_message(x, y, width, height, *guesses, turn=0.0):
    centre = Message(position=Message(x=x + width / 2, y=y + height / 2), theta=turn)
    results = [Message(hypothesis=Message(class_id=c, score=score)) for c, score in guesses]
    return Message(bbox=Message(center=centre, size_x=width, size_y=height), results=results)


class ForeignRobot(WideRobot):
    """Its detector gives no ids, misses a tenth of the plants, and mistakes another tenth."""

    reader, random = ForeignReader(["maize"]), np.random.default_rng(0)

    def show(self, scene):
        luck = self.random.random(len(scene.detections))
        boxes = [
            box_message(*box, ("Maize" if chance < 0.2 else "thistle", 0.4 + chance / 2))
            for box, chance in zip(scene.detections.boxes.tolist(), luck, strict=True)
            if chance > 0.1
        ]
        detections = self.reader.read(Message(detections=boxes), SIZE)
        super().show(scene._replace(detections=detections, is_tracked=False))


@pytest.mark.parametrize("speed_m_s", [0.5, 1.5, 3.0])
def test_another_detectors_boxes_count_once_without_ids(tmp_path, speed_m_s):
    robot = ForeignRobot(WIDE_FIELD, tmp_path)
    robot.drive(7, speed_m_s)
    field = mapped(robot, tmp_path)
    assert len(field.plants.id) == pytest.approx(len(WIDE_FIELD), rel=0.05)
    assert (field.plants.role == "weed").mean() > 0.85


def test_another_detector_without_odometry_counts_nothing_and_says_why():
    robot = ForeignRobot(WIDE_FIELD)
    robot.has_odometry = False
    robot.drive(3)
    assert not robot.published
    assert "no odometry, so another detector's plants cannot be counted" in robot.mapper.status


@pytest.mark.parametrize(
    ("crops", "roles"),
    [([], ["unknown", "unknown"]), (["MAIZE"], ["crop", "weed"]), (["none"], ["weed", "weed"])],
)
def test_another_detectors_class_is_a_weed_only_once_the_crop_is_named(crops, roles):
    boxes = [
        box_message(10, 20, 30, 40, ("dock", 0.2), ("Maize", 0.7)),
        box_message(-10, 700, 30, 40, ("dock", 0.9)),
        box_message(100, 100, 40, 20, turn=np.pi / 2),
        box_message(10, 20, 30, 40, ("soil", 0.9)),
        box_message(np.nan, 0, np.inf, -5, ("dock", 0.9)),
        box_message(5000, 0, 10, 10, ("dock", 0.9)),
    ]
    detections = ForeignReader(crops).read(Message(detections=boxes), SIZE)
    assert detections.boxes.tolist() == [[10, 20, 30, 40], [0, 700, 20, 20], [110, 90, 20, 40]]
    assert [name.role for name in detections.names] == [*roles, "unknown"]


def roles_of(reader, *labels):
    boxes = [box_message(0, 0, 9, 9, (label, 0.9)) for label in labels]
    return {name.role for name in reader.read(Message(detections=boxes), SIZE).names}


@pytest.mark.parametrize("crops", [["maiz"], ["beet", "maiz"]])
def test_a_misspelt_crop_makes_no_weeds_and_is_reported(crops):
    reader = ForeignReader(crops)
    assert "weed" not in roles_of(reader, *["maize", "beet", "dock"] * 100)
    assert "until the crop maiz is detected; the classes are maize, beet, dock" in reader.warning


def test_the_other_classes_are_weeds_from_the_first_detection_of_the_crop():
    reader = ForeignReader(["maize"])
    assert roles_of(reader, *["dock"] * 300) == {"unknown"}
    assert roles_of(reader, "dock", "Maize") == {"weed", "crop"}
    assert roles_of(reader, "dock") == {"weed"}
    assert not reader.warning
