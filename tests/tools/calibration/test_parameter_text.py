import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import ROOT
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.rig import read_rig
from weed_tools.calibration.parameter_text import merged_parameters

VALUES = {"camera": {"camera_height_m": 0.8, "camera_left_m": -0.1}}


@pytest.mark.parametrize(
    "text",
    [
        "r1:\n camera:\n  ros__parameters:\n   antenna_left_m: 2\n   camera_height_m:\n",
        "\ufeff/**/camera:\r\n  ros__parameters:\r\n    antenna_left_m: 2",
        "camera: {ros__parameters: {antenna_left_m: 2, camera_left_m: 5}}",
        "camera:\n  ros__parameters:\n    fps: 5\n"
        "/**:\n  ros__parameters:\n    camera_height_m: 3\n    antenna_left_m: 2\n",
        "/**:\n  ros__parameters:\n    antenna_left_m: 2 # no newline",
    ],
)
def test_values_reach_the_camera_and_others_stay(tmp_path, text):
    (path := tmp_path / "robot.yaml").write_bytes(text.encode())
    path.write_text(merged_parameters(path, VALUES))
    mounting = read_rig(path).mounting
    assert (mounting.camera_height_m, mounting.camera_left_m) == (0.8, -0.1)
    assert mounting.antenna_left_m == 2


def test_only_the_values_lines_change():
    path = ROOT / "ros2_ws/src/weed_bringup/config/robot.yaml"
    before, after = path.read_text().splitlines(), merged_parameters(path, VALUES).splitlines()
    changed = [new.strip() for old, new in zip(before, after, strict=True) if old != new]
    assert changed == ["camera_height_m: 0.8", "camera_left_m: -0.1"]


@pytest.mark.parametrize(
    "text",
    ["{bridge: {ros__parameters: {radio: none}}}", "a: {ros__parameters: {x: 1}}\n...\n", "[]"],
)
def test_a_file_that_cannot_be_added_to_is_refused(tmp_path, text):
    (path := tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(WeedscoutError, match="cannot use the parameter file"):
        merged_parameters(path, VALUES)


@given(st.text(st.characters(codec="utf-8")))
def test_a_path_stays_text(path):
    document = yaml.safe_load(merged_parameters(None, {"camera": {"calibration": path}}))
    assert document == {"/**/camera": {"ros__parameters": {"calibration": path}}}
