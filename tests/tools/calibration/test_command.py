import re

import cv2
import numpy as np
import pytest
import yaml

from tests.support.board_camera import THICKNESS_M, BoardCamera
from tests.support.command import failure, weedscout
from tests.support.pictures import soil, write_video
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.rig import read_rig
from weed_core.imaging.photos import read_photo, write_photo
from weed_tools.calibration.board import board_pdf, draw_page
from weed_tools.calibration.corners import find_corners

MINE = "/**/camera:\n  ros__parameters:\n    antenna_left_m: 0.25  # by tape\n"


@pytest.fixture(scope="module")
def camera():
    return BoardCamera(Mounting(0.42, 0.55, -0.05, 2, 78, 4), "wide")


@pytest.mark.parametrize(
    ("paper", "points", "square_mm"),
    [("a4", (595.3, 841.9), 30), ("a3", (841.9, 1190.6), 42), ("letter", (612, 792), 30)],
)
def test_the_board_is_at_true_scale(paper, points, square_mm):
    box = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) ", board_pdf(paper))
    assert [float(side) for side in box.groups()] == pytest.approx(points, abs=0.1)
    corners = find_corners(np.asarray(draw_page(paper).convert("RGB")))
    across_mm = np.ptp(corners.pixels[:, 0]) / draw_page(paper).width * points[0] * 25.4 / 72
    assert (len(corners.pixels), across_mm) == (35, pytest.approx(4 * square_mm, abs=0.1))


def test_photos_become_files_that_the_robot_loads(camera, tmp_path):
    strays = [soil(), cv2.resize(camera.lying(camera.first_m), (800, 600))]
    for name, photos in ("flat", camera.flat_photos()), ("tilt", strays + camera.tilted_photos(12)):
        for number, photo in enumerate(photos):
            write_photo(tmp_path / name / f"{number}.jpg", photo)
    (mine := tmp_path / "robot.yaml").write_text(MINE)
    write_photo(mask := tmp_path / "mask.png", np.full((480, 640), 255, np.uint8))
    command = ["calibrate", "camera", "--flat", tmp_path / "flat", "--params", mine]
    command += ["--square-mm", 1000 * camera.square_m, "--thickness-mm", 1000 * THICKNESS_M]
    command += ["--forward-m", camera.first_m[0], "--left-m", camera.first_m[1]]
    out, tilted = tmp_path / "out", ["--tilted", tmp_path / "tilt"]

    notes = weedscout(*command, *tilted, "--mask", mask, "--out", out).stderr
    assert "0.jpg shows too little of the board" in notes
    assert "1.jpg is 800x600 and the others are 640x480" in notes
    weedscout(*command, "--lens", out / "camera.yaml", "--out", tmp_path / "again")
    for folder in out, tmp_path / "again":
        rig = read_rig(folder / "robot.yaml")
        assert np.less(camera.errors(rig.mounting), (0.01, 0.5)).all()
        assert camera.misses_m(GroundProjector(rig.calibration, rig.mounting)).max() < 0.005
        assert rig.mounting.antenna_left_m == 0.25
    assert read_rig(out / "robot.yaml").mask == str(mask)
    written = yaml.safe_load((out / "robot.yaml").read_text())
    assert written["/**/camera"]["ros__parameters"]["width"] == 640

    assert "--overwrite" in failure(*command, *tilted, "--out", out)
    assert "would be replaced" in failure(*command, *tilted, "--out", tmp_path, "--overwrite")
    assert mine.read_text() == MINE


def test_only_sharp_resting_and_new_frames_become_photos(camera, tmp_path):
    first, passing, smeared, last = camera.flat_photos(4)
    smeared = cv2.blur(smeared, (1, 7))
    frames = [first] * 5 + [passing] + [smeared] * 3 + [last] * 3
    video, out = write_video(tmp_path / "v.avi", frames, fps=4), tmp_path / "photos"
    write_photo(out / "001.png", soil())
    weedscout("calibrate", "photos", video, "--out", out)
    kept = [read_photo(path) for path in sorted(out.iterdir())]
    for photo, expected in zip(kept, [soil(), first, last], strict=True):
        assert cv2.absdiff(photo, expected).mean() < 6
