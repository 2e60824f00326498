import json

import cv2
import numpy as np
import pytest

from tests.support.command import failure, weedscout
from tests.support.pictures import BLUE_GREEN, SOIL, YELLOW_GREEN, write_video
from weed_core.imaging.photos import write_photo
from weed_tools.datasets.outlines import read_outlined_frames
from weed_tools.evaluation.true_count import count_true_plants

WIDTH, HEIGHT, STEP, FRAMES, PLANTS = 320, 240, 40, 10, 6


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """Labelled frames that pass over six plants, each in several of them, and their video."""
    folder, length = tmp_path_factory.mktemp("drive"), HEIGHT + STEP * (FRAMES - 1)
    clods = np.random.default_rng(0).uniform(0.7, 1.3, (length // 4, WIDTH // 4))
    field = (cv2.resize(clods, (WIDTH, length))[..., None] * SOIL).astype(np.uint8)
    mask = np.zeros(field.shape[:2], np.uint8)
    for n in range(PLANTS):
        middle = 80 + 160 * (n % 2), 60 + 80 * n
        cv2.circle(field, middle, 18, (YELLOW_GREEN, BLUE_GREEN)[n % 2], -1)
        cv2.circle(mask, middle, 18, 2 - n % 2, -1)
    frames = []
    for n in range(FRAMES):
        rows = slice(n * STEP, n * STEP + HEIGHT)
        frames.append(field[rows])
        write_photo(folder / "set" / "images" / f"{n + 5}.png", field[rows])
        write_photo(folder / "set" / "masks" / f"{n + 5}.png", mask[rows])
    return folder / "set", write_video(folder / "a.avi", frames)


def evaluate(*arguments):
    return json.loads(weedscout("evaluate", *arguments, "--json").stdout)


def test_a_model_that_knows_the_field_hits_its_weeds_and_spares_its_crop(drive, colour_model):
    masks = evaluate(drive[0], "--model", colour_model)["masks"]
    assert (masks["weeds_hit"], masks["crop_harmed"]) == (1, 0)
    assert min(masks["vegetation_iou"], masks["mean_iou"]) > 0.7
    assert masks["cover"] == pytest.approx(masks["true_cover"], rel=0.3)


def test_taking_the_field_for_fallow_harms_the_crop(drive):
    result = evaluate(drive[0], "--crop", "none", "--drive")
    assert result["masks"]["crop_harmed"] > 0.7
    assert result["drive"] == {"plants": PLANTS, "true_plants": PLANTS, "count_error": 0}


def test_a_video_is_counted_against_its_labelled_frames(drive):
    assert (
        "6 plants counted, against 6" in weedscout("evaluate", drive[1], "--truth", drive[0]).stdout
    )
    assert "--truth names a folder" in failure("evaluate", drive[1])


def test_frames_that_share_no_ground_count_all_their_plants(drive):
    first, *_, last = read_outlined_frames(drive[0])
    assert count_true_plants([first, last], pytest.fail) == (5, 1)
    assert count_true_plants([first, first], pytest.fail) == (3, 0)
