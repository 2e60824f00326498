import json
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.support.command import WEEDSCOUT, failure, json_lines, weedscout
from tests.support.models import write_colour_model
from tests.support.training import TINY_OPTIONS, checkpoint_of, train_tiny
from weed_core.common.errors import WeedscoutError
from weed_core.detection.classifier import Classifier
from weed_core.imaging.photos import read_photo, write_photo
from weed_core.imaging.resize import resize
from weed_core.inference.model import Model
from weed_tools.datasets.reading import held_out, read_dataset
from weed_tools.evaluation.evaluate import evaluate
from weed_training import loop
from weed_training.data.splits import Selection
from weed_training.method import adoption, describer
from weed_training.network import Embedder
from weed_training.recipe import make_recipe


def scores_of(out, data):
    return evaluate(Model(out), held_out(read_dataset(data)), pytest.fail)


def logged(out):
    (folder,) = out.with_suffix(".training").iterdir()
    events = EventAccumulator(str(folder)).Reload()
    return {tag: [point.value for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def test_the_command_makes_a_model_that_names_unseen_photos(data, tmp_path):
    out = tmp_path / "m.onnx"
    weedscout("train", data, "--out", out, "--crop", "maize", "--epochs", 15, *TINY_OPTIONS)
    assert scores_of(out, data).accuracy >= 0.8
    named = json_lines(weedscout("classify", data / "test", "--model", out, "--json").stdout)
    assert {(line["label"], line["role"]) for line in named} >= {("Maize", "crop")}
    assert len(logged(out)["supervised"]) == 15


def test_two_processes_under_torchrun_make_one_model(data, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [Path(sys.executable).with_name("torchrun"), "--nproc-per-node=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    out = tmp_path / "m.onnx"
    options = ["--preset", "few-shot-hybrid", "--unlabelled", data / "train", "--epochs", "12"]
    options += ["--set", "learning_rate=0.003", *TINY_OPTIONS]
    command = [*torchrun, WEEDSCOUT, "train", data, "--out", out, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Wrote") == 1
    # 72 photos in batches of 8 are 4 steps an epoch for two processes, and 9 for one.
    assert checkpoint_of(out)["optimiser"]["state"][0]["step"] == 12 * 4
    assert scores_of(out, data).accuracy >= 0.8


@pytest.mark.parametrize("preset", ["default", "few-shot-hybrid"])
def test_an_interrupted_run_resumes_to_the_same_model(data, tmp_path, monkeypatch, preset):
    def train(name):
        selection = Selection(unlabelled=data / "train" if preset != "default" else None)
        train_tiny(data, tmp_path / name, preset, selection, epochs=4, learning_rate=0.01)

    train("unbroken.onnx")
    save = loop.write_atomically

    def save_and_die(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "write_atomically", save_and_die)
    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", 0)
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            train("broken.onnx")
    train("broken.onnx")
    assert Model(tmp_path / "broken.onnx").sha256 == Model(tmp_path / "unbroken.onnx").sha256


@pytest.mark.parametrize(
    ("switch", "absent"),
    [
        ({}, set()),
        ({"pseudo_labels": False}, {"pseudo_label", "pseudo_contrast"}),
        ({"contrast_weight": 0}, {"contrast"}),
        ({"pseudo_contrast_weight": 0, "prototypes": False}, {"pseudo_contrast"}),
        ({"boundary_weight": 0, "delayed_queue": False}, {"boundary"}),
    ],
)
def test_each_part_of_the_few_shot_method_can_be_switched_off(data, tmp_path, switch, absent):
    out, selection = tmp_path / "m.onnx", Selection(shots=8, unlabelled=data / "train")
    train_tiny(data, out, "few-shot-hybrid", selection, epochs=5, learning_rate=0.01, **switch)
    every = {"supervised", "contrast", "boundary", "pseudo_label", "pseudo_contrast"}
    assert {name for name, values in logged(out).items() if max(values) > 0} == every - absent


def test_a_strong_teacher_outweighs_the_labels(data, tmp_path):
    contrary = write_colour_model(tmp_path / "teacher.onnx", labels=["Fat_Hen", "Maize"])
    out, selection = tmp_path / "m.onnx", Selection(shots=8, unlabelled=data / "train")
    changes = {"teacher": str(contrary), "distillation_weight": 20, "pseudo_labels": False}
    train_tiny(data, out, selection=selection, epochs=10, learning_rate=0.01, **changes)
    # So wrong a model rightly answers unknown, so its best guesses are counted.
    model, maize = Model(out), map(read_photo, (data / "test" / "Maize").iterdir())
    guesses = Classifier(model).scores(maize).classes
    assert np.mean(guesses == model.metadata.labels.index("Fat_Hen")) > 0.5


def test_cross_validation_writes_a_model_for_each_fold(data, tmp_path):
    options = ["--folds", 2, "--epochs", 1, *TINY_OPTIONS]
    result = weedscout("train", data, "--out", tmp_path / "m.onnx", *options)
    assert "over 2 folds" in result.stderr
    assert sorted(path.name for path in tmp_path.glob("*.onnx")) == ["m.fold1.onnx", "m.onnx"]


def test_only_its_own_run_replaces_a_model(data, tmp_path):
    for _ in range(2):
        train_tiny(data, tmp_path / "m.onnx")
    with pytest.raises(WeedscoutError, match="--overwrite"):
        train_tiny(data, tmp_path / "m.onnx", seed=1)


def test_a_copy_of_a_held_out_photo_is_reported_and_never_trained_on(data, tmp_path, capsys):
    (data / "test").rename(data / "val")
    copy = resize(read_photo(data / "val" / "Maize" / "3.png"), 80, 80)
    write_photo(data / "train" / "Maize" / "copy.jpg", copy)
    write_photo(tmp_path / "more" / "copy.jpg", copy)
    write_photo(tmp_path / "more" / "other.jpg", np.flipud(copy))
    train_tiny(data, tmp_path / "m.onnx", selection=Selection(unlabelled=tmp_path / "more"))
    (report,) = tmp_path.glob("m.training/*/duplicates.json")
    (pair,) = json.loads(report.read_text())
    assert (Path(pair["held_out"]).name, Path(pair["train"]).name) == ("3.png", "copy.jpg")
    assert "96 to train on, 20 to validate on, 1 unlabelled" in capsys.readouterr().err


def test_corrupt_and_missing_photos_are_all_named_before_training(data, tmp_path):
    (data / "train" / "Maize" / "3.png").write_text("not a photo")
    rows = [f"{path.relative_to(tmp_path)},{path.parent.name}" for path in data.rglob("*.png")]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *rows, "gone.png,Maize"]))
    with pytest.raises(WeedscoutError) as raised:
        train_tiny(tmp_path / "labels.csv", tmp_path / "m.onnx")
    assert "Maize/3.png" in str(raised.value)
    assert "gone.png" in str(raised.value)
    assert not list(tmp_path.rglob("checkpoint.pt"))


def test_an_empty_class_is_named(data, tmp_path):
    (data / "train" / "Poppy").mkdir()
    with pytest.raises(WeedscoutError, match="Poppy holds no photos"):
        train_tiny(data, tmp_path / "m.onnx")


def test_a_class_missing_from_a_split_is_named_before_training(data, tmp_path, capsys):
    shutil.rmtree(data / "test" / "Maize")
    train_tiny(data, tmp_path / "m.onnx")
    assert "class Maize is missing from test" in capsys.readouterr().err.partition("Epoch")[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--arch", "x"], "no architecture called 'x'"),
        (["--set", "learning_rat=1"], "did you mean learning_rate?"),
        (["--set", "mixup=2"], "mixup must be from 0.0 to 1.0"),
        (["--preset", "best"], "no preset called best"),
    ],
)
def test_a_wrong_option_gives_one_message(data, tmp_path, options, cause):
    assert cause in failure("train", data, "--out", tmp_path / "m.onnx", *options)


def test_a_change_outranks_its_preset():
    recipe = make_recipe("few-shot-hybrid", {"epochs": 3})
    assert (recipe.arch, recipe.epochs, recipe.contrast_weight) == ("hybrid", 3, 0.3)


def test_a_labeller_turns_unlabelled_photos_into_training_photos(
    data, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(describer, "Embedder", lambda a, size, **_: Embedder(a, size, False))
    out, selection = tmp_path / "m.onnx", Selection(shots=3, unlabelled=data / "train")
    changes = {"labeller": "test_vit", "epochs": 12, "learning_rate": 0.005}
    train_tiny(data, out, selection=selection, **changes)
    assert int(re.search(r"labelled (\d+) of the 96", capsys.readouterr().err)[1]) > 80
    assert scores_of(out, data).accuracy >= 0.8
    monkeypatch.delattr(adoption, "Describer")  # a second run must not need it again
    train_tiny(data, out, selection=selection, **changes)


def test_on_tiles_every_species_is_a_weed_without_any_crop(data, tmp_path):
    for folder in data.glob("*/Maize"):
        folder.rename(folder.with_name("Negative"))
    options = ["--preset", "tiles", "--epochs", 1, *TINY_OPTIONS]
    weedscout("train", data, "--out", tmp_path / "m.onnx", *options)
    metadata = Model(tmp_path / "m.onnx").metadata
    assert (metadata.subject, metadata.roles) == ("tiles", ["weed", "unknown"])


def test_a_run_can_go_on_from_the_weights_of_another(data, tmp_path):
    train_tiny(data, tmp_path / "first.onnx", epochs=10, learning_rate=0.005)
    (checkpoint,) = tmp_path.glob("first.training/*/checkpoint.pt")
    train_tiny(data, tmp_path / "m.onnx", start_from=str(checkpoint), epochs=1, learning_rate=1e-7)
    assert scores_of(tmp_path / "m.onnx", data).accuracy >= 0.8
    with pytest.raises(WeedscoutError, match="no checkpoint of this architecture"):
        train_tiny(data, tmp_path / "other.onnx", start_from=str(tmp_path / "first.onnx"))
