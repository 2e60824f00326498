from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support.board_camera import THICKNESS_M, BoardCamera
from weed_core.common.errors import WeedscoutError
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting
from weed_tools.calibration.corners import find_corners
from weed_tools.calibration.lens import Lens
from weed_tools.calibration.solving import Placing, solve


def named(kind, photos):
    seen = {Path(f"{kind}{n}"): find_corners(photo) for n, photo in enumerate(photos)}
    return {path: corners for path, corners in seen.items() if corners}


def calibrate(camera, flat, tilted, lens=None, warn=pytest.fail):
    placing = Placing(camera.square_m, *camera.first_m, THICKNESS_M)
    return solve(flat, tilted, lens or camera.size, placing, warn)


@pytest.fixture(scope="module")
def shoot():
    camera = BoardCamera(Mounting(0.5, 0.55))
    flat, tilted = named("flat", camera.flat_photos()), named("tilted", camera.tilted_photos(12))
    return camera, flat, tilted, calibrate(camera, flat, tilted)


def assert_recovered(camera, found):
    height, tilt_deg = camera.errors(found.mounting)
    assert height < 0.01
    assert tilt_deg < 0.5
    misses_m = camera.misses_m(GroundProjector(found.lens.calibration, found.mounting))
    assert np.percentile(misses_m, 95) < 0.01 * camera.mounting.camera_height_m


def test_a_camera_that_looks_straight_down_is_recovered(shoot):
    assert_recovered(shoot[0], shoot[3])


@pytest.mark.parametrize(
    ("mounting", "lens", "paper"),
    [
        (Mounting(0.55, -0.3, 0.2, 4, 55, -25), "normal", "a3"),
        (Mounting(0.3, 0.4, 0, -2, 100, 3), "fisheye", "letter"),
    ],
)
def test_a_slanted_camera_is_recovered_with_its_own_angles(mounting, lens, paper):
    camera = BoardCamera(mounting, lens, paper=paper)
    flat, tilted = named("flat", camera.flat_photos()), named("tilted", camera.tilted_photos(12))
    assert_recovered(camera, found := calibrate(camera, flat, tilted))
    assert found.mounting.camera_pitch_deg == pytest.approx(mounting.camera_pitch_deg, abs=0.5)


def test_a_bowed_board_does_not_change_the_height():
    camera = BoardCamera(Mounting(0.5), bow_m=0.004)
    flat, tilted = named("flat", camera.flat_photos()), named("tilted", camera.tilted_photos(12))
    assert_recovered(camera, calibrate(camera, flat, tilted))


def test_photos_that_all_lie_flat_are_refused(shoot):
    camera, flat, _, _ = shoot
    again = named("again", camera.flat_photos()) | {Path("more"): flat[Path("flat1")]}
    with pytest.raises(WeedscoutError, match=r"0 photos show the board tilted.*20 to 45 degrees"):
        calibrate(camera, flat, again)


def test_a_lens_whose_rim_was_not_seen_is_refused(shoot):
    camera, flat, _, _ = shoot
    central = named("tilted", camera.tilted_photos(8, spread=0.02))
    with pytest.raises(WeedscoutError, match="board in each corner"):
        calibrate(camera, dict([*flat.items()][:1]), central)


def test_one_small_board_straight_below_does_not_give_the_tilt(shoot):
    camera = BoardCamera(Mounting(0.8))  # the same seed gives the same lens
    with pytest.raises(WeedscoutError, match=r"may be .* off .* add flat photos"):
        calibrate(camera, named("flat", camera.flat_photos(1)), {}, shoot[3].lens)


def test_a_bent_board_and_one_off_the_ground_are_named_and_left_out(shoot):
    camera, flat, tilted, _ = shoot
    rows, columns = np.indices(camera.size[::-1], np.float32)
    bent = cv2.remap(camera.lying(camera.first_m), columns + 2 * np.sin(rows / 25), rows, 1)
    raised = named("raised", [camera.lying(camera.first_m, 1, raised_m=0.02)])
    notes = []
    found = calibrate(camera, flat | raised, tilted | named("bent", [bent]), warn=notes.append)
    assert [note.split()[0] for note in notes] == ["bent0", "raised0"]
    assert_recovered(camera, found)
    with pytest.raises(WeedscoutError, match=r"raised0 .* level floor"):
        calibrate(camera, raised | flat, tilted)


def test_another_cameras_lens_is_refused(shoot):
    camera, flat, _, _ = shoot
    other = Lens(camera.size, "plumb_bob", np.array([400.0, 400, 320, 240, -0.3, 0.1, 0, 0]))
    with pytest.raises(WeedscoutError, match="--lens"):
        calibrate(camera, flat, {}, other, warn=lambda _: None)
