"""Outlines and cover, from the pipeline into everything that a scan saves."""

import csv
import math

import cv2
import numpy as np
import pytest

from tests.support.command import failure, read_run, weedscout
from tests.support.pictures import draw_plants, soil, write_video
from weed_core.detection.portrait import outline_in
from weed_core.imaging.photos import read_photo, write_photo
from weed_core.runs.reading import read_description

DISC_PX = math.pi * 40**2
MIDDLES = [(90, 100), (240, 160), (390, 220)]  # crop, weed, crop


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    write_photo(folder / "=a, b.png", draw_plants(3))
    write_photo(folder / "bare.png", soil())
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory, photos, colour_model):
    run = tmp_path_factory.mktemp("run")
    weedscout("scan", photos, "--out", run, "--model", colour_model, "--masks")
    return run


def read_mask(run, index):
    return cv2.imread(str(run / "masks" / f"{index:06d}.png"), cv2.IMREAD_UNCHANGED)


def test_each_detection_has_its_area_and_outline(run):
    for plant, middle in zip(read_run(run)[0]["detections"], MIDDLES, strict=True):
        assert plant["area_px"] == pytest.approx(DISC_PX, rel=0.2)
        (outline,) = plant["outline"]
        assert np.hypot(*(np.reshape(outline, (-1, 2)) - middle).T) == pytest.approx(40, abs=6)


def test_masks_hold_each_pixels_role(run):
    mask = read_mask(run, 0)
    assert (mask.shape, mask.dtype) == ((480, 640), np.uint8)
    assert [mask[y, x] for x, y in MIDDLES] == [2, 1, 2]
    assert np.count_nonzero(mask) == pytest.approx(3 * DISC_PX, rel=0.2)
    assert not read_mask(run, 1).any()


def test_the_table_has_each_photos_counts_and_cover(run, photos):
    with (run / "photos.csv").open(encoding="utf-8-sig", newline="") as file:
        planted, bare = csv.DictReader(file)
    assert planted["file"] == str(photos / "=a, b.png")
    counts = [planted[title] for title in ("count", "weed_count", "count_Maize", "count_Fat_Hen")]
    assert counts == ["3", "1", "2", "1"]
    mask = read_mask(run, 0)
    for title, pixels in (("cover_percent", mask > 0), ("weed_cover_percent", mask == 1)):
        assert float(planted[title]) == pytest.approx(100 * pixels.mean(), rel=0.02)
    assert (bare["count"], float(bare["cover_percent_Maize"])) == ("0", 0)


def test_pictures_outline_a_plant_and_not_its_box(run):
    change = cv2.absdiff(read_photo(run / "annotated" / "000000.jpg"), draw_plants(3)).max(axis=2)
    x, y = MIDDLES[1]
    assert change[y + 22 : y + 35, x + 22 : x + 35].max() > 80
    assert change[y + 36 : y + 48, x + 36 : x + 48].max() < 40


def test_a_kept_photo_carries_its_outline(run):
    photo = min(run.glob("plants/*/*.jpg"))
    (outline,) = outline_in(photo)
    middle = np.divide(read_photo(photo).shape[:2], 2)
    assert np.hypot(*(outline - middle).T) == pytest.approx(40, abs=6)


@pytest.mark.parametrize(
    ("options", "kind", "value"), [([], "unknown", 3), (["--crop", "none"], "weed", 1)]
)
def test_without_a_model_no_species_is_claimed(tmp_path, photos, options, kind, value):
    weedscout("scan", photos, "--out", tmp_path, "--masks", "--keep-mb", 0, *options)
    plants = read_run(tmp_path)[0]["detections"]
    assert [(plant["label"], plant["role"]) for plant in plants] == [(kind, kind)] * 3
    assert np.unique(read_mask(tmp_path, 0)).tolist() == [0, value]


def test_a_drive_saves_each_plants_outline_once_and_no_table(tmp_path):
    video, run = write_video(tmp_path / "a.avi", [draw_plants(2)] * 8), tmp_path / "run"
    options = "--keep-mb", 0, "--sensitivity", 0.6, "--enhance", "none"
    weedscout("scan", video, "--out", run, *options)
    plants = [plant for frame in read_run(run) for plant in frame["detections"]]
    assert sorted(plant["id"] for plant in plants if "outline" in plant) == [0, 1]
    assert not (run / "photos.csv").exists()
    settings = read_description(run, [])["configuration"]
    assert (settings["sensitivity"], settings["enhance"]) == (0.6, "none")


def test_carried_frames_are_marked_and_a_scan_never_ends_on_one(tmp_path):
    video, run = write_video(tmp_path / "a.avi", [draw_plants(2)] * 20, fps=60), tmp_path / "run"
    weedscout("scan", video, "--out", run, "--frames", 8)
    carried = [frame["carried"] for frame in read_run(run)]
    assert (carried[0], carried[-2], carried[-1]) == (False, True, False)


@pytest.mark.parametrize("option", [("--sensitivity", 2), ("--enhance", "more")])
def test_a_wrong_setting_is_named(tmp_path, photos, option):
    assert option[0][2:] in failure("scan", photos, "--out", tmp_path, *option)
