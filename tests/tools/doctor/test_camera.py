import grp
import os
import subprocess

import cv2
import numpy as np
import pytest

from tests.support.data import DATA
from tests.tools.doctor.conftest import said, unprivileged
from weed_core.imaging.photos import find_photos, read_photo, write_photo
from weed_tools.doctor.camera import check_camera
from weed_tools.doctor.geometry import check_geometry
from weed_tools.doctor.parameters import read_robot
from weed_tools.doctor.picture import SHARP_FROM, focus_score


@pytest.mark.parametrize(
    ("spoil", "status", "cause", "remedy"),
    [
        (lambda p: cv2.GaussianBlur(p, (0, 0), 4), "warning", "blurred", "Clean the lens"),
        (lambda p: p // 20, "failure", "too dark", "Uncover the lens"),
        (lambda p: p | 240, "failure", "too bright", "Shade the ground"),
        (lambda p: p[..., [1, 1, 1]].copy(), "failure", "grey", "colour camera"),
        (lambda p: np.full_like(p, (60, 90, 120)), "not checked", "plain ground", "gravel"),
    ],
)
def test_a_poor_picture_is_named(clinic, webcam, spoil, status, cause, remedy):
    webcam.picture = spoil(webcam.picture)
    said(clinic.run(check_camera), status, cause, remedy)


def test_the_real_size_and_rate_are_set_against_those_asked_for(clinic, webcam):
    webcam.interval_s = 0.1
    findings = clinic.run(check_camera, width=1280, height=720, fps=30)
    said(findings, "warning", "1280x720 (it gives 640x480)", "--list-formats-ext")
    said(findings, "warning", "slower than 30 fps", "max_exposure_ms")


def test_a_stuck_camera_is_given_up(clinic, webcam):
    webcam.interval_s = 1000
    findings = clinic.run(check_camera, check_geometry, limit_s=1)
    said(findings, "failure", "stuck")
    assert "calibration" not in {f.check for f in findings if f.status == "ok"}


def test_the_program_that_has_the_camera_is_named(clinic, webcam):
    webcam.is_busy = True
    node = os.open(webcam.node, os.O_RDONLY | os.O_NOCTTY)
    with subprocess.Popen(["sleep", "100"], stdin=node) as other:
        findings = clinic.run(check_camera)
        other.kill()
    os.close(node)
    said(findings, "failure", "in use by sleep", f"kill {other.pid}")


def test_the_group_that_may_use_the_camera_is_named(clinic, webcam):
    group = grp.getgrgid(os.getgid()) if os.getuid() else grp.getgrnam("video")
    os.chown(webcam.node, -1, group.gr_gid)
    webcam.node.chmod(0o060)
    findings = clinic.run(unprivileged(check_camera))
    said(findings, "failure", "no permission", f"sudo usermod -aG {group.gr_name} $USER")


def test_a_calibration_mask_or_mounting_that_does_not_fit_is_named(clinic, webcam):
    findings = clinic.run(check_camera, check_geometry, camera_pitch_deg=-60)
    said(findings, "failure", "does not look at the ground", "weedscout calibrate")

    lens = clinic.parameters["calibration"]
    lens.write_text(lens.read_text().replace("640", "800"))
    write_photo(mask := clinic.folder / "mask.png", np.full((60, 80, 3), 255, np.uint8))
    findings = clinic.run(check_camera, check_geometry, mask=mask)
    said(findings, "failure", "for 800x480 and frames are 640x480", "width: 800")
    said(findings, "failure", "is 80x60 and the frame is 640x480", "weedscout calibrate")


def test_a_mask_that_only_the_enhancer_has_is_tried_too(clinic):
    file = clinic.put("r.yaml", "enhancer:\n  ros__parameters:\n    mask: moved.png")
    said(list(check_geometry(read_robot(file, {}))), "failure", "moved.png", "weedscout calibrate")


@pytest.mark.data
@pytest.mark.parametrize("name", ["carrot", "sesame"])
def test_noise_darkness_and_movement_do_not_fool_the_focus_score(name):
    # Demosaicing and compression leave noise that is coarser than a pixel.
    grain = np.random.default_rng(0).standard_normal((1000, 1300, 3), np.float32)
    grain = cv2.GaussianBlur(grain, (0, 0), 0.7)
    grain /= grain.std()

    def score(pixels, light, noise, move=0):
        height, width = len(pixels) - move, pixels.shape[1]
        frames = []
        for top, at in ((0, 0), (move, 17)):
            noisy = light * pixels[top : top + height] + noise * grain[at : at + height, :width]
            jpeg = cv2.imencode(".jpg", noisy.clip(0, 255).astype("u1"), [1, 80])[1]
            frames.append(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        return focus_score(*frames)

    for path in find_photos(DATA / name / "train" / "images")[:: {"carrot": 9, "sesame": 20}[name]]:
        sharp = read_photo(path)[:720, :1280].astype(np.float32)
        blurred = cv2.GaussianBlur(sharp, (0, 0), len(sharp) / 140)
        assert min(score(sharp, 1, 2), score(sharp, 0.3, 6), score(sharp, 1, 2, 31)) > SHARP_FROM
        assert score(blurred, 1, 4) < SHARP_FROM
        assert (score(blurred, 1, 12) or 0) < SHARP_FROM
        assert (score(blurred, 0.3, 6) or 0) < SHARP_FROM
        assert score(blurred, 0.05, 10) is None
