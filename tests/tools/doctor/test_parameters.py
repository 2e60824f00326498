import os
from pathlib import Path

import pytest

from tests.support.data import ROOT
from tests.tools.doctor.conftest import said
from weed_tools.doctor.examination import examine
from weed_tools.doctor.parameters import read_robot

HEAD = "/**/camera:\n  ros__parameters:\n"


@pytest.mark.parametrize(
    ("text", "status", "cause", "remedy"),
    [
        (HEAD + "    fps: 500", "failure", "from 1.0 to 240.0", "line 3"),
        (HEAD + "    widht: 640", "failure", "did you mean width?", "line 3"),
        (HEAD + '    width: "640"', "failure", "quotes", "take them away"),
        (HEAD + "    calibration:", "failure", "has no value", 'calibration: ""'),
        (HEAD + "    calibration: no", "failure", "not as text", "quotes"),
        (HEAD + "    width: 640\n  fps: 5", "failure", "outside ros__parameters", "line 4"),
        (HEAD + "    model: a.onnx", "warning", "no effect under camera", "/**/classifier"),
        (
            HEAD + "    fps: 5\nbrige:\n  ros__parameters: {radio: none}",
            "warning",
            "brige",
            "bridge",
        ),
        ("camera:\n  ros_parameters:\n    fps: 5", "failure", "no ros__parameters", ""),
        (HEAD + "    camera_pitch_deg: 075", "failure", "octal", "first 0"),
        (HEAD + "    width: &w 640\n    height: *w", "failure", "no alias", "line 4"),
        ("[1, 2", "failure", "not YAML", ""),
    ],
)
def test_what_ros_would_refuse_or_pass_over_is_named(clinic, text, status, cause, remedy):
    findings = read_robot(clinic.put("robot.yaml", text), {}).findings
    said(findings, status, cause, remedy)
    assert len(findings) == 1


def test_the_shipped_file_passes_beside_another_programs_node(clinic):
    text = (ROOT / "ros2_ws/src/weed_bringup/config/robot.yaml").read_text()
    text += "gnss:\n  ros__parameters:\n    speed: fast\n    port: 3\n"
    assert [f.status for f in read_robot(clinic.put("r.yaml", text), {}).findings] == ["ok"]


def test_defaults_do_not_stand_in_for_a_file_that_cannot_be_read(tmp_path):
    findings = list(examine(read_robot(tmp_path / "missing.yaml", {}), with_speed=True))
    unchecked = {finding.check for finding in findings if finding.status == "not checked"}
    assert unchecked >= {"camera", "board", "radio", "calibration", "model", "disk", "speed"}


def test_a_pipe_is_read_like_a_file():
    readable, writable = os.pipe()
    with os.fdopen(writable, "w") as pipe:
        pipe.write(HEAD + "    widht: 640")
    said(read_robot(Path(f"/dev/fd/{readable}"), {}).findings, "failure", "did you mean width?")
    os.close(readable)
