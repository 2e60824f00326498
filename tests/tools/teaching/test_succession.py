import json
import shlex
import shutil

import pytest

from tests.support.command import failure, read_run, weedscout
from tests.support.models import colour_head, write_colour_model
from tests.support.pictures import BLUE_GREEN, RED, YELLOW_GREEN, draw_plants
from tests.support.tapped_field import field_photos
from tests.tools.teaching.test_teach import write_classes
from weed_core.common.run_files import RUN_FILE
from weed_core.imaging.drawn_field import CROP
from weed_core.imaging.photos import find_photos, write_photo
from weed_core.inference.model import Model
from weed_tools.teaching.taps import write_taps


@pytest.fixture
def frame(tmp_path):
    write_photo(tmp_path / "frame.png", draw_plants(2))
    return tmp_path / "frame.png"


@pytest.fixture
def second_scan(tmp_path, frame):
    """The run of a model that was in doubt, with one group renamed, and the command in its hint."""
    model, run = tmp_path / "my field.onnx", tmp_path / "second run"
    write_colour_model(model, head=colour_head([BLUE_GREEN, BLUE_GREEN]))
    said = weedscout("scan", frame, "--model", model, "--out", run).stderr
    write_classes(run / "plants", 2, Poppy=RED)
    return run, model, shlex.split(said.partition("then: weedscout ")[2].splitlines()[0])


def test_following_a_second_scans_hint_keeps_the_old_species_and_the_old_file(second_scan):
    _, model, hint = second_scan
    before = model.read_bytes()
    weedscout(*hint)
    taught = Model(hint[hint.index("--out") + 1]).metadata
    assert (taught.labels, taught.roles) == (
        ["Maize", "Fat_Hen", "Poppy"],
        ["crop", "weed", "weed"],
    )
    assert hint[hint.index("--model") + 1] == str(model)
    assert model.read_bytes() == before


@pytest.mark.parametrize("version", [2, 3])
def test_a_run_adds_to_the_model_that_scanned_it_or_says_that_it_is_gone(second_scan, version):
    run, model, _ = second_scan
    if version == 2:
        description = {"format_version": 2, "configuration": {"model": str(model)}}
        (run / RUN_FILE).write_text(json.dumps(description))
    weedscout("teach", run, "--out", model, "--overwrite")
    assert Model(model).metadata.labels == ["Maize", "Fat_Hen", "Poppy"]
    assert list(model.parent.glob("*.onnx")) == [model]
    model.unlink()
    assert "my field.onnx, which is not there" in failure("teach", run, "--out", model)


def test_the_run_of_a_tapped_model_asks_for_taps_since_its_groups_would_lose_the_crop(tmp_path):
    taps, model, run = field_photos(tmp_path / "images"), tmp_path / "m.onnx", tmp_path / "run"
    write_taps(tmp_path / "taps.csv", taps)
    weedscout("teach", tmp_path / "taps.csv", "--out", model, "--crop", CROP.name)
    weedscout("scan", tmp_path / "images", "--model", model, "--out", run)
    write_classes(run / "plants", 2, Poppy=RED, **{"unnamed-90": BLUE_GREEN})
    advice = f"weedscout label {run}"
    assert find_photos(run / "frames")
    assert advice in weedscout("group", run).stderr
    teach = ["teach", run, "--out", tmp_path / "new.onnx", "--crop", "none"]
    assert advice in failure(*teach)
    weedscout(*teach, "--model", "backbone")
    assert "Poppy" in Model(tmp_path / "new.onnx").metadata.labels


def test_a_model_that_is_overwritten_by_one_with_fewer_species_is_kept(tmp_path, colour_model):
    out = write_colour_model(tmp_path / "m.onnx", labels=["Maize", "Thistle"])
    before, data = out.read_bytes(), write_classes(tmp_path / "data", 2, Poppy=RED)
    said = weedscout("teach", data, "--model", colour_model, "--out", out, "--overwrite").stderr
    assert "Thistle" in said
    assert (tmp_path / "m.old.onnx").read_bytes() == before


def test_a_model_without_a_crop_starts_no_run_that_would_map_no_weeds(tmp_path, frame):
    model = write_colour_model(tmp_path / "m.onnx", roles=["unknown", "unknown"])
    scan = ["scan", frame, "--model", model, "--out", run := tmp_path / "run"]
    assert "which class is the crop" in failure(*scan)
    for crop in ("Maize", "none"):
        weedscout(*scan, "--crop", crop)
        assert "unknown" not in {plant["role"] for plant in read_run(run)[0]["detections"]}
        shutil.rmtree(run)


def test_a_model_for_fallow_keeps_its_weeds_when_more_are_added(tmp_path, colour_model):
    data = write_classes(tmp_path / "data", 2, Maize=YELLOW_GREEN, Poppy=RED)
    first, second = tmp_path / "first.onnx", tmp_path / "second.onnx"
    weedscout("teach", data, "--model", colour_model, "--out", first, "--crop", "none")
    weedscout("teach", data, "--model", first, "--out", second)
    assert Model(second).metadata.roles == ["weed"] * 3
