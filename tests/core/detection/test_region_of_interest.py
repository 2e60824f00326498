from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from tests.support.command import failure, read_run, weedscout
from tests.support.models import write_colour_model
from tests.support.pictures import YELLOW_GREEN, draw_plants, soil
from weed_core.common.errors import WeedscoutError
from weed_core.detection.region_of_interest import RegionOfInterest, clear_window
from weed_core.geometry.rig import Rig
from weed_core.imaging.drawn_field import WEEDS, draw_field, draw_plant
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import read_photo, write_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.sources.bag import Bag
from weed_sim.truth import TRUTH_FILE
from weed_tools.calibration.parts import find_parts
from weed_tools.evaluation.drive import map_frames, score_drive
from weed_tools.evaluation.truth import read_truth

MAGENTA = (255, 0, 255)


def with_robot(pixels, paint=None):
    """A green mudguard on the left quarter, and a striped bar along the top fifth."""
    pixels, (height, width) = pixels.copy(), pixels.shape[:2]
    pixels[: height // 5] = paint or 60 + 150 * (np.arange(width) // 9 % 2)[:, None]
    pixels[height // 3 :, : width // 4] = paint or YELLOW_GREEN
    return pixels


def write_mask(path, width=640, height=480):
    write_photo(path, with_robot(np.full((height, width, 3), 255, np.uint8), (0, 0, 0)))
    return str(path)


@given(arrays(bool, (4, 6)))
def test_the_window_is_the_largest_clear_rectangle(parts):
    largest = max(
        (bottom - top) * (right - left) * (not parts[top:bottom, left:right].any())
        for top, bottom in combinations(range(5), 2)
        for left, right in combinations(range(7), 2)
    )
    if largest < 0.2 * parts.size:
        with pytest.raises(WeedscoutError, match="black on white"):
            clear_window(parts)
    else:
        x, y, width, height = clear_window(parts)
        assert (~parts[y : y + height, x : x + width]).sum() == width * height == largest


def test_a_mask_may_be_painted_on_a_photo_and_saved_as_jpeg(tmp_path):
    write_photo(tmp_path / "painted.jpg", with_robot(draw_plants(3), MAGENTA), 75)
    write_photo(tmp_path / "photo.png", draw_plants(3))
    assert RegionOfInterest(str(tmp_path / "painted.jpg")).window == pytest.approx(
        (160, 96, 480, 384), abs=2
    )
    with pytest.raises(WeedscoutError, match="magenta on a photo"):
        RegionOfInterest(str(tmp_path / "photo.png"))


def test_a_mask_from_a_drive_keeps_the_mudguard_out_of_a_scan(tmp_path, colour_model):
    field, random = draw_field(640, 480).pixels, np.random.default_rng(0)
    for number in range(12):
        pixels = with_robot(field[100 * number :][:480]) * random.uniform(0.7, 1.1)
        pixels = np.roll(pixels, number % 2, axis=1) + random.normal(0, 3, (480, 640, 1))
        write_photo(tmp_path / "drive" / f"{number}.jpg", cv2.convertScaleAbs(pixels))
    weedscout("calibrate", "mask", tmp_path / "drive", "--out", mask := tmp_path / "mask.png")
    x, y, width, height = RegionOfInterest(str(mask)).window
    assert (160 <= x < 180, 96 <= y < 116, x + width, y + height) == (True, True, 640, 480)
    assert read_photo(tmp_path / "mask-preview.png").shape == (480, 640, 3)

    pixels, centres = soil(), [(90, 100), (240, 160), (390, 220)]  # the robot hides the first
    for centre in centres:
        draw_plant(pixels, centre, 40, WEEDS[1], random)
    write_photo(photo := tmp_path / "photo.png", with_robot(pixels))
    (params := tmp_path / "robot.yaml").write_text(
        f"classifier:\n ros__parameters:\n  mask: {mask}"
    )
    weedscout("scan", photo, "--out", tmp_path / "run", "--model", colour_model, "--params", params)
    boxes = np.array([plant["box"] for plant in read_run(tmp_path / "run")[0]["detections"]])
    assert np.abs(boxes[:, :2] + boxes[:, 2:] / 2 - centres[1:]).max() < 5

    write_photo(photo, soil(800, 600))
    message = failure(
        "scan", photo, "--out", tmp_path / "r", "--model", colour_model, "--mask", mask
    )
    assert "is 640x480 and the frame is 800x600" in message


def test_a_parked_robot_gives_no_mask():
    random, parked = np.random.default_rng(0), with_robot(soil())
    frames = (cv2.add(parked, random.integers(0, 8, parked.shape, np.uint8)) for _ in range(10))
    with pytest.raises(WeedscoutError, match="drive a few metres"):
        find_parts(frames)


def test_masked_ground_is_not_seen_and_plants_count_once(drive_bag, colour_model, tmp_path):
    bag, mask = Bag(drive_bag), write_mask(tmp_path / "mask.png", 1280, 720)
    frames, settings = list(iter(bag.read, None)), PipelineSettings(str(colour_model), threads=1)
    (whole,) = map_frames(frames, [Pipeline(settings)], Rig(bag.mounting))
    frames = (replace(frame, pixels=with_robot(frame.pixels)) for frame in frames)
    (masked,) = map_frames(frames, [Pipeline(replace(settings, mask=mask))], Rig(bag.mounting))
    assert masked.field.seen_m2 / whole.field.seen_m2 == pytest.approx(0.72, abs=0.03)
    truth = read_truth(drive_bag / TRUTH_FILE)
    score, unmasked = (score_drive(drive, truth, 0.05) for drive in (masked, whole))
    on_seen_ground = score["true_plants"] - score["on_unseen_ground"]
    assert score["matched"] == pytest.approx(on_seen_ground, rel=0.06)
    assert len(masked.published) - score["matched"] <= len(whole.published) - unmasked["matched"]


def test_parts_neither_freeze_nor_darken_the_picture(tmp_path, colour_model):
    field, cover = soil(640, 600), np.zeros((480, 640, 3), np.uint8)
    cover[:, 480:] = 255
    write_photo(tmp_path / "mask.png", cover)
    frames = [Frame(field[30 * n :][:480] & cover, n, n * 10**8) for n in range(4)]
    frames[0].pixels[300:] = 0  # a deep shadow

    def look(mask):
        results = list(
            map(Pipeline(PipelineSettings(str(colour_model), mask=mask)).process, frames)
        )
        return results[3].is_still, results[0].fault == "dark"

    assert look("") == (True, True)
    assert look(str(tmp_path / "mask.png")) == (False, False)


def test_tiles_cover_the_window_alone(tmp_path):
    model = write_colour_model(tmp_path / "tiles.onnx", subject="tiles")
    pipeline = Pipeline(PipelineSettings(str(model), mask=write_mask(tmp_path / "mask.png")))
    pixels = with_robot(soil(), MAGENTA)
    tiles = [pipeline.cut(pixels, box) for box in pipeline(pixels).boxes.tolist()]
    assert sum(tile.size for tile in tiles) == 480 * 384 * 3
    assert not any((tile == MAGENTA).all(axis=2).any() for tile in tiles)
