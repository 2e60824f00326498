import numpy as np
import pytest
import torch

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, disc, soil
from weed_core.detection.classifier import Classifier
from weed_core.imaging.photos import read_photo
from weed_core.imaging.resize import resize
from weed_core.inference.model import Model, write_model
from weed_training.backbone import packing
from weed_training.backbone.lessons import prepare_lessons
from weed_training.backbone.scenes import WeightedPhotos, make_scenes, make_soils, shrunk
from weed_training.backbone.student import Student, study
from weed_training.explain import GradCam
from weed_training.method import describer
from weed_training.network import Embedder
from weed_training.recipe import DEFAULT_ARCH


@pytest.fixture
def albums():
    torch.manual_seed(0)
    plants = [disc(colour, seed) for seed in range(3) for colour in (YELLOW_GREEN, BLUE_GREEN)]
    return WeightedPhotos([plants], torch.device("cpu")), WeightedPhotos(
        [[soil(64, 64)]], torch.device("cpu")
    )


def test_a_scenes_mask_lies_on_its_green(albums):
    blue, green, red, mask = make_scenes(*albums, 16).unbind(1)
    greenness = green - (blue + red) / 2
    assert greenness[mask > 0.9].mean() > 0.1 > 0.03 > greenness[mask < 0.1].mean()


def test_a_student_learns_its_lessons_and_becomes_a_model(albums, monkeypatch, tmp_path):
    monkeypatch.setattr(describer, "Embedder", lambda a, size, **_: Embedder(a, size, False))
    monkeypatch.setattr(packing, "_SCENES", 64)
    lessons = prepare_lessons(describer.Describer("test_vit"), *albums, 32, 64)
    student = Student(Embedder(DEFAULT_ARCH, 64, pretrained=False), lessons)
    study(student, lessons, steps=60, batch_size=16)
    with torch.no_grad():
        said = student.train()(lessons.pixels)[0]
    assert torch.cosine_similarity(said, lessons.wholes - lessons.wholes.mean(0)).mean() > 0.25

    write_model(tmp_path / "m.onnx", *packing.pack(student.embedder, *albums, 64, "credit"))
    soils = shrunk(make_soils(albums[1], 16).clamp(0, 1), 64).contiguous().numpy()
    assert "background" in {
        name.label for name in Classifier(Model(tmp_path / "m.onnx")).classify(soils)
    }


def test_a_taught_model_can_be_explained(drawn_model):
    picture = soil(160, 160)
    picture[:80, :80] = resize(
        read_photo(drawn_model.parent / "examples/Drawn_rosette/1.png"), 80, 80
    )
    model = Model(drawn_model)
    heat, _ = GradCam(model)(picture, model.metadata.labels.index("Drawn_rosette"))
    assert max(np.unravel_index(heat.argmax(), heat.shape)) <= 2
