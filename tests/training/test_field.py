import cv2
import numpy as np
import pytest
import torch

from tests.support.command import failure, weedscout
from tests.support.data import DATA
from tests.support.pictures import soil
from tests.support.tapped_field import HEIGHT, WIDTH, field_photos, roles_right
from weed_core.imaging.drawn_field import CROP, draw_field
from weed_core.imaging.photos import write_photo
from weed_core.inference.network import Network
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.teaching.marks import read_marks
from weed_tools.teaching.tap_teaching import TapTeacher
from weed_tools.teaching.taps import write_taps
from weed_training.field.teacher import TEACHER, describe_with_teacher
from weed_training.field.train import FieldJob, train_field
from weed_training.segmenter.__main__ import draw_batch
from weed_training.segmenter.botany import invent_species
from weed_training.segmenter.cutouts import DOUBTFUL, Scene
from weed_training.segmenter.fields import Materials
from weed_training.segmenter.fitting import fit
from weed_training.segmenter.losses import SpeciesLosses, targets_of
from weed_training.segmenter.network import load_network
from weed_training.segmenter.packing import float_graph
from weed_training.segmenter.soils import draw_litter


@pytest.fixture(scope="module")
def materials():
    rng = np.random.default_rng(0)
    species = [invent_species(rng, 2) for _ in range(7)]
    bare = [Scene(soil(320, 320), np.zeros((320, 320), np.uint16))]
    scenes = dict.fromkeys(["peanut", "bean", "soy", "weedcrop", "sesame"], bare)
    litter = [draw_litter(rng) for _ in range(8)]
    return Materials(scenes, species, species, [soil(320, 320)], litter)


def test_each_cell_points_to_the_centre_of_its_own_plant():
    scene = Scene(soil(64, 64), np.zeros((64, 64), np.uint16))
    scene.plants[8:24, 8:24], scene.plants[8:24, 24:56] = scene.new_plant(2), scene.new_plant(3)
    scene.plants[40:] = DOUBTFUL
    targets = targets_of(scene, np.zeros(0))
    x_offsets, _, borders = targets.layout[:, 3, 2:14]
    assert (4 * np.arange(2, 14) + 16 * x_offsets.numpy()).tolist() == [14] * 4 + [38] * 8
    assert borders.nonzero().ravel().tolist() == [3, 4]
    assert not targets.vegetation_weights[40:].any() and targets.vegetation_weights[:40].all()


def test_an_interrupted_training_ends_as_an_unbroken_one(materials, tmp_path, monkeypatch):
    monkeypatch.setattr("weed_training.segmenter.fitting._CHECKPOINT_STEPS", 1)

    def trained(name, say=lambda _: None):
        torch.manual_seed(0)
        network, head = load_network(), SpeciesLosses()
        fit(network, head, lambda step: draw_batch(materials, step), 2, tmp_path / name, say)
        return network.layout.weight

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained("broken.pt", interrupt)
    assert torch.equal(trained("broken.pt"), whole := trained("whole.pt"))
    assert not torch.equal(whole, load_network().layout.weight)


def test_the_shipped_weights_are_the_shipped_model():
    pixels = draw_field(320, 256).pixels[None, :256]
    shipped = TapTeacher().model.network.run(pixels)
    for exact, rounded in zip(
        Network(float_graph(load_network())).run(pixels), shipped, strict=True
    ):
        assert np.corrcoef(exact.ravel(), rounded.ravel())[0, 1] > 0.98


def test_the_command_trains_on_taps_and_leaves_only_the_model(tmp_path):
    write_taps(tmp_path / "taps.csv", field_photos(tmp_path / "tapped")[::2])
    field_photos(tmp_path / "more", seed=1)
    weedscout("scan", tmp_path / "more", "--out", tmp_path / "run")
    options = "--crop", CROP.name, "--unlabelled", tmp_path / "run", "--teacher", ""
    out = tmp_path / "out" / "m.onnx"
    result = weedscout("train", tmp_path / "taps.csv", "--out", out, *options, "--set", "steps=12")
    assert "labels 4 photos" in result.stderr and "crop harmed" in result.stdout
    assert list(out.parent.iterdir()) == [out]
    assert roles_right(Pipeline(PipelineSettings(str(out)))) >= 0.9
    assert "epochs is for photos" in failure(
        "train", tmp_path / "taps.csv", "--out", out, "--epochs", 3
    )


@pytest.mark.data
def test_the_teacher_adds_its_view_of_each_cell():
    photo = TapTeacher().photo(DATA / "peanut" / "train" / "images" / "0001.jpg")
    values = describe_with_teacher([photo], TEACHER)[photo].values
    own = photo.cells.values.shape[2]
    assert np.array_equal(values[..., -own:], photo.cells.values)
    assert values[photo.cells.vegetation > 0.5][:, :-own].var(axis=0).sum() > 0.1
    assert not values[photo.filled(photo.plants > 0) == 0][:, :-own].any()


def test_masks_need_no_teacher_and_some_are_held_out(tmp_path):
    taps, outliner = field_photos(tmp_path / "images", count=4), TapTeacher()
    for path in {tap.path for tap in taps}:
        photo, own = outliner.photo(path), [tap for tap in taps if tap.path == path]
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        for tap in own:
            cv2.fillPoly(mask, photo.outline(tap.x, tap.y), 1 + (tap.label == CROP.name))
        write_photo(tmp_path / "masks" / path.name, mask)
    job = FieldJob(*read_marks([tmp_path], ["Beet"]), tmp_path / "m.onnx", teacher="none", steps=8)
    _, taught = train_field(job, lambda _: None)
    assert (taught.metadata.labels, len(taught.lesson.photos)) == (["Beet", "weed"], 3)
    assert taught.weeds_hit > 0.8 and taught.crop_harmed < 0.02
    assert roles_right(Pipeline(PipelineSettings(str(job.out)))) >= 0.9
