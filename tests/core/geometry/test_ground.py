from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.calibration import CALIBRATION_YAML
from tests.support.drives import LENS
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.rig import read_rig


@pytest.mark.parametrize(
    ("mounting", "pixel", "expected"),
    [
        (Mounting(2.0, 0.5, 0.1), (640, 360), 0.5 + 0.1j),
        (Mounting(2.0), (740, 260), 0.2 - 0.2j),
        (Mounting(1.0, camera_pitch_deg=45), (640, 360), 1),
        (Mounting(1.0, camera_pitch_deg=45, camera_yaw_deg=90), (640, 360), 1j),
        (Mounting(1.0, camera_roll_deg=90), (640, 260), -0.1j),
    ],
)
def test_pixels_land_where_the_mounting_says(mounting, pixel, expected):
    assert GroundProjector(LENS, mounting).project(np.array([pixel]))[0] == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize(
    ("model", "d", "distort"),
    [
        ("plumb_bob", [-0.3, 0.1, 0.002, -0.001, 0], cv2.projectPoints),
        ("rational_polynomial", [0.4, 0.1, 0, 0, 0, 0.7, 0.1, 0], cv2.projectPoints),
        ("equidistant", [0.05, -0.01, 0, 0], cv2.fisheye.projectPoints),
    ],
)
@given(x=st.floats(-0.6, 0.6), y=st.floats(-0.35, 0.35))
def test_the_lenss_distortion_is_undone(model, d, distort, x, y):
    k, still = np.reshape(LENS.k, (3, 3)), np.zeros(3)
    pixel = distort(np.array([[[x, y, 1.0]]]), still, still, k, np.array(d, float))[0][0] + 0.5
    ground = GroundProjector(replace(LENS, distortion_model=model, d=d), Mounting(1.0))
    assert ground.project(pixel)[0] == pytest.approx(complex(-y, -x), abs=1e-4)


def test_a_camera_that_sees_the_sky_maps_only_the_near_ground():
    ground = GroundProjector(LENS, Mounting(1.0, camera_pitch_deg=15))
    assert ground.outline.real.max() == pytest.approx(3)
    points = ground.project(np.array([[640, 700], [640, 200], [640, 0]]))
    assert ground.shows(points).tolist() == [True, False, False]


@pytest.mark.parametrize(
    "text",
    [
        "/**/camera:\n  ros__parameters:\n    camera_height_m: 1\n    fps: 5\n",
        "\ufeffleft:\r\n  camera:\r\n    ros__parameters:\r\n      camera_height_m: 1.0\r\n",
        "/**:\n  ros__parameters: {camera_height_m: 1}\nother:\n  ros__parameters: {camera_x: 2}",
    ],
)
def test_the_mounting_is_read_from_the_robots_parameter_file(tmp_path, text):
    (tmp_path / "robot.yaml").write_bytes(text.encode())
    assert read_rig(tmp_path / "robot.yaml").mounting == Mounting(1.0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("camera:\n  ros__parameters:\n    camera_heigth_m: 1", "did you mean camera_height_m"),
        ("camera:\n  ros__parameters:\n    camera_height_m: 80 cm", "must be a number"),
        (CALIBRATION_YAML, "no ros__parameters"),
    ],
)
def test_a_wrong_parameter_file_is_refused(tmp_path, text, cause):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(WeedscoutError, match=cause):
        read_rig(tmp_path / "robot.yaml")
