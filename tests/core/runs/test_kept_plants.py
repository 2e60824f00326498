import json

import numpy as np
import pytest

from tests.support.command import failure, read_run, weedscout
from tests.support.models import colour_head, write_colour_model
from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, disc, soil, write_video
from weed_core.common.labels import as_file_name
from weed_core.common.run_files import RUN_FILE
from weed_core.detection.main_plant import MainPlantFinder
from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.photos import read_photo, write_photo
from weed_core.runs.contact_sheet import contact_sheet
from weed_core.runs.reservoir import Reservoir
from weed_tools.datasets.reading import read_dataset


def kept(run):
    return sorted(run.glob("plants/*/*.jpg"))


def write_discs(folder, colours):
    for i, colour in enumerate(colours):
        frame = soil(256, 256)
        frame[64:192, 64:192] = disc(colour, seed=i, size=128)
        # Bites of other shapes, so that no disc repeats another.
        for y, x in np.random.default_rng(i).integers(92, 146, (5, 2)):
            frame[y : y + 18, x : x + 18] = 60
        write_photo(folder / f"{i}.png", frame)
    return folder


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    """The run of a drive over 50 drawn plants, each of which shows in many frames."""
    folder, field = tmp_path_factory.mktemp("drive"), draw_field(960, 540)
    frames = [field.pixels[top : top + 540] for top in range(0, 3 * 540 + 1, 27)]
    result = weedscout("scan", write_video(folder / "a.avi", frames), "--out", folder / "run")
    return folder / "run", field, result.stderr


def test_a_drive_keeps_each_plant_about_once(drive):
    run, field, _ = drive
    assert sum(len(line["detections"]) for line in read_run(run)) > 10 * len(field.species)
    assert 0.7 * len(field.species) <= len(kept(run)) <= 1.2 * len(field.species)


def test_like_plants_share_a_folder_with_a_contact_sheet(drive):
    run, field, _ = drive
    species = {}
    for line in read_run(run):
        for plant in line["detections"]:
            x, y, width, height = plant["box"]
            middle = x + width / 2, 27 * line["frame"] + y + height / 2
            species[f"{line['frame']:06d}-{plant['id']}"] = field.species_at(*middle)
    folders = sorted((run / "plants").iterdir())
    assert all(len({species[photo.stem] for photo in f.iterdir()}) == 1 for f in folders)
    assert len(folders) <= 12
    assert sorted(p.stem for p in (run / "contact-sheets").iterdir()) == [f.name for f in folders]


def test_a_model_that_does_not_know_the_field_says_so(drive):
    assert "most plants are unknown" in drive[2]
    assert "weedscout teach" in drive[2]


def test_a_sample_of_sure_plants_is_kept_apart_and_no_advice_is_given(tmp_path, colour_model):
    photos = write_discs(tmp_path / "photos", [YELLOW_GREEN] * 25)
    result = weedscout("scan", photos, "--model", colour_model, "--out", tmp_path / "run")
    assert {photo.parent.name for photo in kept(tmp_path / "run")} == {"unchecked-Maize"}
    assert len(kept(tmp_path / "run")) == 11
    assert "unknown" not in result.stderr


@pytest.mark.parametrize("budget_mb", [0, 0.1])
def test_the_budget_holds(tmp_path, budget_mb):
    photos, run = write_discs(tmp_path / "photos", [BLUE_GREEN] * 30), tmp_path / "run"
    weedscout("scan", photos, "--out", run, "--keep-mb", budget_mb, "--no-pictures")
    assert sum(path.stat().st_size for path in run.rglob("*.jpg")) <= 1e6 * budget_mb
    assert bool(kept(run)) == bool(budget_mb)


def test_a_full_shelf_holds_files_from_the_whole_drive(tmp_path):
    reservoir = Reservoir(50 * 8192)
    for i in range(1000):
        reservoir.sample(tmp_path / str(i), b"photo")
    numbers = [int(path.name) for path in tmp_path.iterdir()]
    assert len(numbers) == 50
    assert 15 <= sum(number >= 500 for number in numbers) <= 35


def test_a_suspect_comes_with_its_photo_even_when_nothing_else_is_kept(tmp_path):
    alike = colour_head([YELLOW_GREEN, YELLOW_GREEN])
    model = write_colour_model(tmp_path / "m.onnx", labels=["Maize", "../Ragwort"], head=alike)
    photos, run = write_discs(tmp_path / "photos", [YELLOW_GREEN] * 2), tmp_path / "run"
    options = ["--model", model, "--watch", "../ragwort", "--keep-mb", 0]
    assert "Ragwort, suspected" in weedscout("scan", photos, "--out", run, *options).stderr
    plants = [plant for line in read_run(run) for plant in line["detections"]]
    assert [(plant["label"], plant["role"]) for plant in plants] == [
        ("../Ragwort", "suspected")
    ] * 2
    assert {run / plant["photo"] for plant in plants} == set((run / "suspected").iterdir())
    assert read_photo(run / plants[0]["photo"])[..., 1].mean() > 110


def test_a_crop_that_the_model_lacks_is_refused_before_the_run_starts(tmp_path, photos):
    message = failure(
        "scan", photos, "--out", tmp_path / "run", "--crop", "Carrot", "--model", "seedlings"
    )
    assert "no class is called Carrot" in message
    assert not (tmp_path / "run").exists()


@pytest.fixture
def run(tmp_path):
    """As a power cut left it, and a user then began to sort it."""
    (tmp_path / RUN_FILE).write_text(json.dumps({"format_version": 1}))
    names = "Maize", "maize (2)", "unnamed-03 Maize", "Cirsium 1", "Cirsium 2", "DKC 3939"
    for name in (*names, "unknown", "unknown 2", "unnamed", "unchecked-Maize"):
        for i, colour in enumerate([YELLOW_GREEN, BLUE_GREEN] * 2):
            write_photo(tmp_path / "plants" / name / f"{i}.jpg", disc(colour, seed=i))
    (tmp_path / "plants" / "unnamed" / "empty.jpg").touch()
    return tmp_path


def test_only_named_groups_are_a_data_set(run):
    labels = [example.label for example in read_dataset(run).examples]
    assert sorted(labels) == 8 * ["Cirsium"] + 4 * ["DKC 3939"] + 12 * ["Maize"]


def test_a_folder_named_after_a_class_of_the_run_is_that_class(run):
    classes = ["Cirsium 1", "Poa (L.)"]
    (run / RUN_FILE).write_text(json.dumps({"format_version": 3, "classes": classes}))
    (run / "plants" / "unchecked-Maize").rename(run / "plants" / f"{as_file_name(classes[1])} 2")
    assert {example.label for example in read_dataset(run).examples} > set(classes)


def test_a_contact_sheet_shows_each_file_name_and_outlines_the_plant_in_the_middle(tmp_path):
    photo = soil(220, 220)
    photo[55:165, 55:165], photo[:50, :50] = disc(YELLOW_GREEN, size=110), disc(BLUE_GREEN, size=50)
    sheets = []
    for name in ("000001-7.png", "000002-9.png"):
        write_photo(tmp_path / name, photo)
        sheets.append(contact_sheet([tmp_path / name], MainPlantFinder()))
    assert (sheets[0][:-110] != sheets[1][:-110]).any()
    outline = np.argwhere((sheets[0][-110:, :110] == 255).all(axis=2))
    assert len(outline) > 100
    assert np.abs(outline - 55).max() < 32


def test_grouping_again_loses_nothing_and_leaves_named_groups(run):
    before = sorted(photo.read_bytes() for photo in kept(run))
    named = read_dataset(run).examples
    for groups in (4, 2):
        assert f"4 unknown or doubtful plant(s) are in {groups}" in (
            weedscout("group", run, "--groups", groups).stderr
        )
    assert sorted(photo.read_bytes() for photo in kept(run)) == before
    assert read_dataset(run).examples == named
    assert len(list(run.glob("contact-sheets/unnamed*"))) == 2


@pytest.mark.parametrize("label", ["../up", "a/b", "..", "x" * 999, "Gänsefuß: weiß"])
def test_any_label_makes_one_file_name(tmp_path, label):
    (tmp_path / as_file_name(label)).touch()
    assert len(list(tmp_path.iterdir())) == 1
