import json
import shutil

import cv2
import numpy as np
import pytest

from tests.support.command import failure, json_lines, weedscout
from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, soil
from weed_core.errors import WeedscoutError
from weed_core.inference.model import Model
from weed_core.photos import write_photo
from weed_training import loop
from weed_training.recipe import Recipe
from weed_training.roles import assign_roles
from weed_training.splits import load_splits
from weed_training.train import train

TINY = Recipe(arch="test_resnet", pretrained=False, size=32, epochs=3, batch_size=8)


@pytest.fixture
def data(tmp_path):
    random = np.random.default_rng(0)
    for split, count in (("train", 48), ("test", 10)):
        for label, colour in (("Maize", YELLOW_GREEN), ("Fat_Hen", BLUE_GREEN)):
            for i in range(count):
                centre, radius = random.integers(16, 24, 2).tolist(), int(random.integers(9, 15))
                pixels = cv2.circle(soil(40, 40), centre, radius, colour, -1)
                write_photo(tmp_path / "data" / split / label / f"{i}.png", pixels)
    return tmp_path / "data"


def test_the_command_makes_a_model_that_names_unseen_photos(data, tmp_path):
    out = tmp_path / "m.onnx"
    options = ["--arch", "test_resnet", "--no-pretrained", "--size", 32, "--epochs", 25]
    weedscout("train", data, "--out", out, "--crop", "maize", *options)
    assert (
        json.loads(weedscout("evaluate", data, "--model", out, "--json").stdout)["accuracy"] > 0.7
    )
    named = json_lines(weedscout("classify", data / "test", "--model", out, "--json").stdout)
    assert {(line["label"], line["role"]) for line in named} >= {("Maize", "crop")}


def test_an_interrupted_run_resumes_to_the_same_model(data, tmp_path, monkeypatch):
    train(data, tmp_path / "unbroken.onnx", TINY)
    save = loop.write_atomically

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "write_atomically", save_and_die)
    for _ in range(TINY.epochs):
        with pytest.raises(KeyboardInterrupt):
            train(data, tmp_path / "broken.onnx", TINY)
    train(data, tmp_path / "broken.onnx", TINY)
    assert Model(tmp_path / "broken.onnx").sha256 == Model(tmp_path / "unbroken.onnx").sha256


def test_without_val_a_quarter_of_train_is_held_out_and_test_stays_shut(data):
    splits = load_splits(data)
    assert (len(splits.train), len(splits.val)) == (72, 24)
    assert not set(splits.train) & set(splits.val)
    assert all(data / "train" in path.parents for path, _ in splits.train + splits.val)


def test_unreadable_photos_are_named_before_training(data, tmp_path):
    for name in ("Maize/3.png", "Fat_Hen/5.png"):
        (data / "train" / name).write_text("not a photo")
    with pytest.raises(WeedscoutError) as raised:
        train(data, tmp_path / "m.onnx", TINY)
    assert "Maize/3.png" in str(raised.value)
    assert "Fat_Hen/5.png" in str(raised.value)


def test_a_class_missing_from_val_is_named(data):
    shutil.copytree(data / "test" / "Maize", data / "val" / "Maize")
    with pytest.raises(WeedscoutError, match="only one of train and val has Fat_Hen"):
        load_splits(data)


def test_an_unknown_architecture_gives_one_message(data, tmp_path):
    assert "no architecture" in failure("train", data, "--out", tmp_path / "m.onnx", "--arch", "x")


@pytest.mark.parametrize(
    ("labels", "crops", "roles"),
    [
        (["Sugar_beet", "Charlock"], ["sugar beet"], ["crop", "weed"]),
        (["crop", "weed"], [], ["crop", "weed"]),
        (["Sugar_beet", "Charlock"], [], ["unknown", "unknown"]),
    ],
)
def test_nothing_is_a_weed_until_something_is_the_crop(labels, crops, roles):
    assert assign_roles(labels, crops) == roles


def test_a_crop_that_is_no_class_is_refused():
    with pytest.raises(WeedscoutError, match="no class is called Wheat"):
        assign_roles(["Maize", "Charlock"], ["Wheat"])
