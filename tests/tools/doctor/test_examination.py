import json
import os
import signal
from datetime import datetime

import cv2
import pytest

from tests.support.command import json_lines, weedscout
from tests.support.data import ROOT
from tests.tools.doctor.conftest import said
from weed_core import RELEASE_DATE
from weed_core.telemetry.keys import key_text, new_key
from weed_sim.board import SimulatedBoard
from weed_sim.radio.air import Air
from weed_sim.radio.rak3172 import Rak3172
from weed_tools.doctor import computer, examination
from weed_tools.doctor.examination import Check, examine, run_together
from weed_tools.doctor.findings import Finding
from weed_tools.doctor.parameters import read_robot


def test_a_healthy_robot_passes_and_nothing_is_sent(clinic, webcam, colour_model, monkeypatch):
    class Clock(datetime):
        now = classmethod(lambda cls, zone: datetime.fromisoformat(RELEASE_DATE))

    monkeypatch.setattr(computer, "datetime", Clock)
    monkeypatch.setattr(computer, "_kernel_clock_state", lambda: 0)
    for name in [name for name in os.environ if name.startswith(("ROS_", "RMW_", "FASTRTPS_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(folder := clinic.folder))
    clinic.put("share/ament_index/resource_index/rmw_typesupport/rmw_fastrtps_cpp")
    clinic.put("proc/sys/net/core/rmem_default", "8388608\n")
    clinic.put("sys/class/thermal/thermal_zone0/type", "cpu-thermal\n")
    clinic.put("sys/class/thermal/thermal_zone0/temp", "51000\n")
    clinic.put("sys/class/rtc/rtc0/name")
    clinic.put("dev/shm/file")
    webcam.interval_s = 0.1
    (key := clinic.put("key", key_text(new_key()))).chmod(0o600)
    robot = clinic.robot(
        model=colour_model,
        crop="Maize",
        save_pictures=False,
        run_dir=folder / "runs" / "drive",
        outbox_dir=folder / "outbox",
        nearly_full_mb=0,
        board_port=folder / "board",
        radio="rak3172",
        radio_port=folder / "modem",
        region="EU868",
        key_file=key,
    )
    with (
        SimulatedBoard(ROOT / "firmware", folder / "board", speed=5),
        Rak3172(air := Air(), folder / "modem"),
    ):
        findings = list(examine(robot))

    others = [f for f in findings if f.status != "ok" and f.check != "back end"]
    assert [(f.check, f.status) for f in others] == [("mask", "not set up")], others
    checked = {finding.check for finding in findings}
    assert checked >= {"focus", "mounting", "model", "board", "radio", "clock", "disk", "heat"}
    said(findings, "ok", "21.0 °C, 55% humidity")
    assert air.log == []
    assert not (folder / "runs").exists()


def examine_cameras(clinic, monkeypatch, first, left):
    for stage in ("_DEVICES", "_COMPUTER"):
        monkeypatch.setattr(examination, stage, getattr(examination, stage)[:1])
    sections = {"camera": first, "mapper": {"extra_cameras": "left"}, "/**/left/camera": left}
    nodes = {name: {"ros__parameters": values} for name, values in sections.items()}
    robot = read_robot(clinic.put("robot.yaml", json.dumps(nodes, default=str)), {})
    robot.photo = clinic.folder / "frame.jpg"
    findings = list(examine(robot))
    return ([f for f in findings if f.camera == name] for name in ("", "left"))


@pytest.mark.parametrize(
    ("own", "cause", "remedy"),
    [
        ({"source": "absent.mp4"}, "absent.mp4 does not exist", "for the camera left, set source"),
        ({}, "two cameras have the source", "a source of its own"),
        ({"source": "simulated", "width": 320}, "frames are 320x480", "calibrate again"),
    ],
)
def test_a_fault_of_the_second_camera_is_named(clinic, webcam, monkeypatch, own, cause, remedy):
    first, left = examine_cameras(clinic, monkeypatch, clinic.parameters, {"fps": 30, **own})
    said(left, "failure", cause, remedy)
    said(first, "ok", "640x480, as the frames are")
    assert "failure" not in {finding.status for finding in first}


def test_each_camera_of_a_bag_is_checked(clinic, two_camera_bag, monkeypatch):
    first, left = examine_cameras(clinic, monkeypatch, {"source": two_camera_bag}, {})
    sides_m = [
        said(own, "ok", "at 8.0 fps").values["recorded_mounting"]["camera_left_m"]
        for own in (first, left)
    ]
    assert sides_m[1] > sides_m[0] + 0.5
    said(left, "ok", "in view")
    assert (clinic.folder / "frame.jpg").read_bytes() != (
        clinic.folder / "frame-left.jpg"
    ).read_bytes()


def test_the_command_names_five_faults_at_once(clinic, colour_model, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "300")
    monkeypatch.delenv("RMW_IMPLEMENTATION", raising=False)
    folder = clinic.folder
    file = clinic.put(
        "robot.yaml",
        f"""\
/**/camera:
  ros__parameters:
    camera_heigth_m: 0.8
/**/classifier:
  ros__parameters:
    crop: "Maze"
    run_dir: "{folder}/robot.yaml/drive"
/**/bridge:
  ros__parameters:
    board_port: "{folder}/gone"
""",
    )
    arguments = "doctor", "--params", file, "--source", "topic:/image", "--model", colour_model
    findings = [Finding(**f) for f in json_lines(weedscout(*arguments, "--json", status=1).stdout)]

    said(findings, "failure", "did you mean camera_height_m?", "line 3")
    said(findings, "failure", "no class is called Maze; the classes are Maize", "crop")
    said(findings, "failure", "Not a directory", "set run_dir")
    said(findings, "failure", "gone is not connected", "ls /dev/serial/by-id")
    said(findings, "failure", "'300' is not from 0 to 232", "export ROS_DOMAIN_ID=")
    said(findings, "not checked", "cannot be read without ROS", "ros2 topic hz /image")
    said(findings, "not set up", "no radio")


def test_warnings_and_missing_parts_are_no_failure(clinic, drive_bag, colour_model, monkeypatch):
    monkeypatch.setenv("HOME", str(clinic.folder))
    theirs = clinic.put("frame.jpg", "the user's")
    arguments = "--source", drive_bag, "--model", colour_model, "--frame", theirs
    shown = weedscout("doctor", *arguments).stdout
    assert "gives 1280x720 at 10.0 fps" in shown
    assert "0.8 m high and 84° down, with 0.60 m² in view" in shown
    assert "frame-2.jpg" in shown
    assert theirs.read_text() == "the user's"
    assert cv2.imread(str(clinic.folder / "frame-2.jpg")).shape == (720, 1280, 3)


def test_checks_that_hang_crash_or_break_do_not_stop_the_others(clinic):
    def hang(robot):
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.pause()

    def crash(robot):
        yield Finding("crash", "ok", "so far")
        os.kill(os.getpid(), signal.SIGKILL)

    checks = [
        Check("crash", crash, 60),
        Check("break", lambda robot: 1 / 0, 60),
        Check("hang", hang, 1, "Replug"),
        Check("work", lambda robot: [Finding("work", "ok", "done")], 60),
    ]
    findings = list(run_together(checks, clinic.robot()))
    assert [f.status for f in findings] == ["ok", "failure", "failure", "failure", "ok"]
    said(findings, "failure", "crashed")
    said(findings, "failure", "ZeroDivisionError")
    said(findings, "failure", "stuck for 1 s", "Replug")
