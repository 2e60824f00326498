import json
import os
import time

import cv2
import numpy as np
import pytest

from tests.support.calibration import CALIBRATION_YAML
from tests.support.webcam import Webcam
from weed_core.config.settings import fields_of
from weed_core.imaging.drawn_field import draw_field
from weed_core.robot.node_settings import SETTINGS
from weed_sim.terminal import Terminal
from weed_tools.doctor import camera
from weed_tools.doctor.examination import Check, run_together
from weed_tools.doctor.parameters import read_robot

NOBODY = 65534


class Clinic:
    """A robot whose files, and whose /sys, /proc and /run, are in a folder."""

    def __init__(self, folder):
        self.folder, self.parameters = folder, {}

    def put(self, name, text=""):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def program(self, name, script, monkeypatch):
        self.put(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        monkeypatch.setenv("PATH", str(self.folder / "bin"), prepend=":")

    def robot(self, **parameters):
        given, sections = self.parameters | parameters, {}
        for node, kinds in SETTINGS.items():
            names = [about.name for kind in kinds for about in fields_of(kind)]
            if section := {name: given[name] for name in names if name in given}:
                sections[f"/**/{node}"] = {"ros__parameters": section}
        file = self.put("robot.yaml", json.dumps(sections, default=str)) if sections else None
        robot = read_robot(file, {})
        robot.root, robot.photo = self.folder, self.folder / "frame.jpg"
        return robot

    def run(self, *checks, limit_s=60, **parameters):
        robot = self.robot(**parameters)
        for check in checks:
            robot.findings += list(run_together([Check("check", check, limit_s, "Replug")], robot))
        return robot.findings


def said(findings, status, cause, remedy=""):
    """The finding that has this status, cause and remedy."""
    found = [
        f for f in findings if f.status == status and cause in f.message and remedy in f.remedy
    ]
    assert found, "\n".join(map(str, findings))
    return found[0]


def unprivileged(check):
    """Permissions do not hold for root. A check has a process of its own, which can give it up."""

    def run(robot):
        if os.getuid() == 0:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        return check(robot)

    return run


class FieldCamera(Webcam):
    """It stands over the drawn field, and has one size."""

    def __init__(self, folder, node):
        super().__init__(folder)
        self.node, self.interval_s, self.is_busy = node, 0.0, False
        self.picture = draw_field(640, 480).pixels[:480]
        self._random = np.random.default_rng(0)

    def isOpened(self):  # noqa: N802
        return self.opened and not self.is_busy

    def get(self, control):
        size = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480}
        return size.get(control) or super().get(control)

    def grab(self):
        time.sleep(self.interval_s)
        return super().grab()

    def retrieve(self):
        noise = self._random.integers(0, 4, (480, 640, 1), np.uint8)
        return True, cv2.add(self.picture, noise.repeat(3, axis=2))


@pytest.fixture
def clinic(tmp_path):
    return Clinic(tmp_path)


@pytest.fixture
def webcam(clinic, monkeypatch):
    """A pseudo-terminal is its device file."""
    monkeypatch.setattr(camera, "SETTLING_S", 0)
    monkeypatch.setattr(camera, "WATCHING_S", 0)
    with Terminal(clinic.folder / "node") as terminal:
        webcam = FieldCamera(clinic.folder, terminal.path.resolve())
        monkeypatch.setattr(cv2, "VideoCapture", webcam.open)
        lens = clinic.put("lens.yaml", CALIBRATION_YAML)
        clinic.parameters |= {"source": webcam.node, "width": 640, "height": 480, "fps": 1}
        clinic.parameters |= {"calibration": lens, "camera_height_m": 0.8}
        yield webcam
