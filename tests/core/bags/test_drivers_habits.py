"""Bags from real drivers: other clocks, binned sensors, rectified images and missing transforms."""

import math

import numpy as np
import pytest

from tests.support.drives import WEED
from tests.support.foreign_bags import (
    OPTICAL,
    START_NS,
    STEP_NS,
    entry,
    header,
    image,
    link,
    odometry,
    transforms,
    write_bag,
)
from weed_core.common.topics import stamp_ns_of
from weed_core.detection.detections import Detections
from weed_core.geometry.plane import LocalPlane
from weed_core.geometry.rig import Rig
from weed_core.runs.scanning import FrameMapper
from weed_core.sources.bag import Bag

PLANE = LocalPlane(52, 5)
DOWN = link("base_link", OPTICAL, (0, 0, 1), (math.sqrt(0.5), -math.sqrt(0.5), 0, 0))
# The frames are 64x48, and a pixel is a centimetre.
LENS = {"width": 64, "height": 48, "k": [100, 0, 31.5, 0, 100, 23.5, 0, 0, 1]}
PLANT = 2 + 0.12j


def write_drive(folder, lens=LENS, mount=DOWN, errors_s=(0, 0, 0), name="image_raw", extra=()):
    """Three metres to the east. The errors are of the images', odometry's and fixes' stamps."""
    entries = [transforms(mount), *extra]
    for index in range(30):
        time_ns, x_m = START_NS + index * STEP_NS, index / 10
        latitude, longitude = PLANE.degrees(complex(x_m))
        fix = {"latitude": latitude, "longitude": longitude, "position_covariance_type": 2}
        sent = (
            image(f"/cam/{name}", time_ns, np.zeros((48, 64, 3), np.uint8)),
            odometry("/odom", time_ns, x_m),
            entry("/fix", "NavSatFix", time_ns, position_covariance=[1e-4] * 9, **fix),
        )
        for (*about, fields), error_s in zip(sent, errors_s, strict=True):
            stamped = header(time_ns + round(error_s * 1e9), fields["header"]["frame_id"])
            entries.append((*about, fields | stamped))
        entries.append(entry("/cam/camera_info", "CameraInfo", time_ns, OPTICAL, **lens))
    return Bag(write_bag(folder / "bag", entries))


def scan(bag):
    published = []
    mapper = FrameMapper(Rig().or_else(bag.mounting, bag.mounting_fault), publish=published.append)
    for frame in iter(bag.read, None):
        row = 24 - round(100 * PLANT.real - 10 * frame.index)
        boxes = np.int32([[20 - 3, row - 3, 6, 6]] * (3 < row < 45)).reshape(-1, 4)
        mapper.add(frame, Detections(np.arange(len(boxes)), boxes, [WEED] * len(boxes)))
    mapper.close()
    return mapper, [PLANE.position(plant.latitude, plant.longitude) for plant in published]


@pytest.mark.parametrize("error_s", [2, -2, -1e9])
@pytest.mark.parametrize("topic", range(3), ids=["images", "odometry", "fixes"])
def test_a_topic_on_another_clock_is_corrected_and_named(tmp_path, topic, error_s):
    mapper, found = scan(write_drive(tmp_path, errors_s=error_s * np.eye(3)[topic]))
    assert found == [pytest.approx(PLANT, abs=0.003)]
    assert f"stamps were {abs(error_s):.1f} s" in mapper.summary()


def test_images_that_the_user_made_lag_are_left_so(tmp_path):
    offset = ("/camera/image_raw/stamp_offset", "std_msgs/msg/Float64", START_NS, {})
    bag = write_drive(tmp_path, errors_s=(-1.5, 0, 0), extra=[offset])
    poses = [dict(frame.messages).get("odom") for frame in iter(bag.read, None)]
    assert stamp_ns_of(poses[10].header) - START_NS in (10 * STEP_NS, 11 * STEP_NS)


BINNED = {"binning_x": 2, "binning_y": 2}
CUT = {"x_offset": 40, "y_offset": 10, "width": 128, "height": 96}
SENSOR = {"width": 200, "height": 150, "k": [200, 0, 103.5, 0, 200, 57.5, 0, 0, 1]}


@pytest.mark.parametrize(
    ("lens", "name"),
    [
        ({"width": 128, "height": 96, "k": [200, 0, 63.5, 0, 200, 47.5, 0, 0, 1]} | BINNED, "raw"),
        (SENSOR | BINNED | {"roi": CUT}, "raw"),
        (LENS | BINNED, "raw"),
        (
            LENS
            | {"k": [70, 0, 20, 0, 70, 20, 0, 0, 1], "d": [-0.3, 0, 0, 0, 0]}
            | {"p": [100, 0, 31.5, 0, 0, 100, 23.5, 0, 0, 0, 1, 0]},
            "rect_color",
        ),
    ],
    ids=["binned", "cut and binned", "already allowed for", "rectified"],
)
def test_all_of_camera_info_is_honoured(tmp_path, lens, name):
    _, found = scan(write_drive(tmp_path, lens, name=f"image_{name}"))
    assert found == [pytest.approx(PLANT, abs=0.001)]


def test_a_missing_transform_is_named(tmp_path):
    mapper, _ = scan(write_drive(tmp_path, mount=link("camera_link", OPTICAL)))
    assert f"no transform from 'base_link' to the images' '{OPTICAL}'" in mapper.status
