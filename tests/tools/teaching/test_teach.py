import json
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest

from tests.support.command import failure, json_lines, read_run, weedscout
from tests.support.models import colour_head, write_colour_model
from tests.support.pictures import BLUE_GREEN, RED, YELLOW_GREEN, disc, soil
from weed_core.detection.classifier import Classifier
from weed_core.detection.isolation import isolate
from weed_core.imaging.drawn_field import CROP, WEEDS, draw_field, draw_plant
from weed_core.imaging.photos import write_photo
from weed_core.inference.head import logits_of
from weed_core.inference.metadata import from_json, to_json
from weed_core.inference.model import Model
from weed_tools.datasets.reading import read_dataset
from weed_tools.teaching.discriminant import add_photos
from weed_tools.teaching.teach import teach


def write_classes(folder, count=10, **colours):
    for label, colour in colours.items():
        for i in range(count):
            write_photo(folder / label / f"{i}.png", disc(colour, seed=i + 100 * len(label)))
    return folder


def names_of(model, colours):
    pictures = (disc(colour, seed=999) for colour in colours)
    return [name[:2] for name in Classifier(Model(model)).classify(pictures)]


def test_a_taught_model_names_the_plants_of_another_field(drawn_model, tmp_path):
    field = draw_field(1280, 720, seed=7)
    write_photo(tmp_path / "frame.png", field.pixels[:576])
    weedscout("scan", tmp_path / "frame.png", "--model", drawn_model, "--out", tmp_path / "run")
    (line,) = read_run(tmp_path / "run")
    answers = [(plant["label"], plant["role"]) for plant in line["detections"]]
    boxes = [plant["box"] for plant in line["detections"]]
    truths = [field.species_at(x + width / 2, y + height / 2) for x, y, width, height in boxes]
    assert answers == [(truth, "crop" if truth == "Drawn_crop" else "weed") for truth in truths]
    assert len(answers) == 10


def test_the_soil_that_a_species_was_photographed_on_does_not_name_it(tmp_path):
    def photo(species, colour, seed):
        picture = np.full((160, 160, 3), colour, np.uint8)
        draw_plant(picture, (80, 80), 45, species, np.random.default_rng(seed))
        return picture

    grounds = {CROP: (60, 90, 130), WEEDS[0]: (150, 150, 155)}
    for species, colour in grounds.items():
        for seed in range(4):
            write_photo(tmp_path / species.name / f"{seed}.png", photo(species, colour, seed))
    model = Model("backbone")
    metadata = teach(model, read_dataset(tmp_path).examples).metadata
    model.metadata = from_json(to_json(metadata))
    swapped = [photo(CROP, grounds[WEEDS[0]], 9), photo(WEEDS[0], grounds[CROP], 9)]
    scores = Classifier(model).scores(swapped)
    assert [metadata.labels[index] for index in scores.classes] == [CROP.name, WEEDS[0].name]
    # An older reader would leave out the second look.
    assert json.loads(to_json(metadata))["format_version"] == 3
    assert (model.metadata.isolates_plant, model.metadata.head.pull) == (True, metadata.head.pull)


def test_isolating_leaves_out_the_soil_and_the_neighbours_and_fills_the_picture():
    plant = np.zeros((200, 200), np.uint8)
    cv2.circle(plant, (80, 120), 30, 255, cv2.FILLED)
    near = cv2.dilate(plant, np.ones((11, 11), np.uint8))[..., None] > 0
    one, other = (np.where(near, np.uint8(BLUE_GREEN), np.uint8(c)) for c in (RED, YELLOW_GREEN))
    alone = isolate(one, plant, 160)
    assert (alone == isolate(other, plant, 160)).all()
    assert (alone == BLUE_GREEN).all(axis=2).mean() > 0.5


def test_adding_to_a_model_keeps_its_way_of_looking(tmp_path, colour_model):
    examples = read_dataset(write_classes(tmp_path, 2, Poppy=RED)).examples
    stored = json.loads(to_json(teach(Model(colour_model), examples).metadata))
    assert (stored["format_version"], stored["preprocessing"]) == (2, "bgr8_square")


def test_what_is_no_plant_gets_no_role(drawn_model):
    noise = np.random.default_rng(0).integers(0, 256, (99, 99, 3), np.uint8)
    pictures = [soil(99, 99), noise, disc((150, 150, 150)), disc((20, 20, 20))]
    assert {name.role for name in Classifier(Model(drawn_model)).classify(pictures)} == {"unknown"}


def test_a_species_is_added_and_the_old_ones_and_the_graph_stay(drawn_model, tmp_path):
    examples, out = write_classes(tmp_path / "more", Poppy=RED), tmp_path / "more.onnx"
    weedscout("teach", examples, "--model", drawn_model, "--out", out)
    assert names_of(drawn_model, [RED]) == [("unknown", "unknown")]
    assert names_of(out, [RED]) == [("Poppy", "weed")]
    old = drawn_model.with_name("examples")
    before, after = (weedscout("classify", old, "--model", m, "--json") for m in (drawn_model, out))
    assert [(line["label"], line["role"]) for line in json_lines(after.stdout)] == [
        (line["label"], line["role"]) for line in json_lines(before.stdout)
    ]
    assert onnx.load(out).graph == onnx.load(drawn_model).graph


def test_the_report_names_the_classes_that_need_more_photos(tmp_path):
    write_classes(tmp_path, Poppy=RED, Twin=YELLOW_GREEN, Other_twin=YELLOW_GREEN)
    write_classes(tmp_path, 3, Rare=BLUE_GREEN)
    report = json.loads(weedscout("teach", tmp_path, "--out", tmp_path / "m.onnx", "--json").stdout)
    weak = report["needs_more_photos"]
    assert weak[0] in ("Twin", "Other_twin")
    assert "Rare" in weak
    assert "Poppy" not in weak
    # Scored on the photos that it had learnt from, it would tell the twins apart.
    assert report["accuracy"] < 0.85


def test_a_stray_in_a_large_class_is_left_out_and_named(tmp_path, colour_model):
    write_classes(tmp_path, 25, Poppy=RED, Maize=YELLOW_GREEN)
    write_photo(stray := tmp_path / "Poppy" / "stray.png", disc(YELLOW_GREEN))
    taught = teach(Model(colour_model), read_dataset(tmp_path).examples)
    assert [example.path for example in taught.strays] == [stray]


def test_only_training_photos_are_learnt_from(tmp_path, colour_model):
    write_classes(tmp_path / "set" / "train", 3, Poppy=RED)
    write_classes(tmp_path / "set" / "test", 3, Poppy=RED, Secret=BLUE_GREEN)
    options = ["--model", colour_model, "--out", tmp_path / "m.onnx", "--json"]
    assert json.loads(weedscout("teach", tmp_path / "set", *options).stdout)["photos"] == 3
    assert Model(tmp_path / "m.onnx").metadata.labels == ["Maize", "Fat_Hen", "Poppy"]


def test_photos_of_a_known_class_join_it_whatever_their_spelling(tmp_path, colour_model):
    examples = read_dataset(write_classes(tmp_path, **{"fat hen": BLUE_GREEN})).examples
    metadata = teach(Model(colour_model), examples).metadata
    assert (metadata.labels, metadata.roles) == (["Maize", "Fat_Hen"], ["crop", "weed"])


def test_no_class_becomes_a_weed_while_no_crop_is_named(tmp_path):
    base = write_colour_model(
        tmp_path / "m.onnx", labels=["Maize", "weed"], roles=["unknown", "weed"]
    )
    examples = read_dataset(write_classes(tmp_path / "more", Poppy=RED)).examples
    assert teach(Model(base), examples).metadata.roles == ["unknown", "weed", "unknown"]


def test_a_large_class_is_sampled(tmp_path, colour_model):
    examples = read_dataset(write_classes(tmp_path, 10, Poppy=RED)).examples
    assert teach(Model(colour_model), 77 * examples).scores.photos == 500


def test_the_direction_in_which_photos_scatter_counts_less():
    points = np.float32([[[-1, 1, 0], [5, 1, 0]]])
    head = add_photos(colour_head([(0, 0, 1)]), 2, points, np.ones(2, int))
    # Half of the covariance is the trained class's unit one, so it is (1 + 18, 1, 1) / 2.
    assert head.weights[1] - head.weights[0] == pytest.approx([2 / 9.5, 1 / 0.5, -1 / 0.5])
    assert logits_of(head, np.float32([[1, 0.5, 0.5]])).std() == pytest.approx(0, abs=1e-5)


def test_a_class_with_room_for_one_view_of_each_photo_keeps_every_kind_of_view():
    points = np.ones((4, 200, 3), "f4") * np.float32([1, 2, 3, 4])[:, None, None]
    head = add_photos(colour_head([YELLOW_GREEN, BLUE_GREEN]), 3, points, np.full(200, 2))
    assert sorted(head.centres[head.centre_classes == 2, 0]) == sorted(50 * [1, 2, 3, 4])


def test_species_that_resemble_each_other_get_a_tighter_limit(tmp_path, colour_model):
    def limit(name, gap):
        for label, red in (("Poppy", 60), ("Dock", 60 + gap)):
            for i, step in enumerate([*np.linspace(0, 10, 19), 40]):
                picture = np.full((32, 32, 3), (200 + step, 20, red), np.uint8)
                write_photo(tmp_path / name / label / f"{i:02}.png", picture)
        model = Model(colour_model)
        head = replace(model.metadata.head, max_distance=np.zeros(2, "f4"))
        model.metadata = replace(model.metadata, head=head, enhancement="none")
        return teach(model, read_dataset(tmp_path / name).examples).metadata.head.max_distance[-1]

    assert limit("alike", 12) < limit("unlike", 150)


def test_many_new_photos_leave_room_for_what_a_class_knew():
    head = colour_head([YELLOW_GREEN, BLUE_GREEN])
    for value in (1, 2):
        head = add_photos(head, 2, np.full((2, 500, 3), value, "f4"), np.zeros(500, int))
    assert sorted(head.centres[head.centre_classes == 0, 0]) == 99 * [1] + 100 * [2] + [
        YELLOW_GREEN[0]
    ]


@pytest.mark.parametrize(
    ("harm", "options", "cause"),
    [
        (lambda data: (data / "Poppy" / "1.png").write_text("no"), [], "Poppy/1.png"),
        (lambda data: (data / "Poppy" / "1.png").unlink(), [], "Poppy has 1"),
        (lambda data: (data / "Poppy").rename(data / "Unknown"), [], "the model's own answer"),
        (lambda data: (data / "Poppy").rename(data / "unnamed-01"), [], "renamed to its species"),
        (lambda data: None, ["--crop", "Wheat"], "no class is called Wheat"),
    ],
)
def test_bad_examples_give_one_message_and_no_model(tmp_path, harm, options, cause):
    harm(write_classes(tmp_path / "data", 2, Poppy=RED))
    assert cause in failure("teach", tmp_path / "data", "--out", tmp_path / "m.onnx", *options)
    assert not (tmp_path / "m.onnx").exists()


def test_masks_are_not_taken_for_a_species(tmp_path):
    write_classes(tmp_path, 2, images=RED, masks=RED)
    assert "0 for soil" in failure("teach", tmp_path, "--out", tmp_path / "m.onnx")


def test_a_model_is_replaced_only_when_asked(tmp_path, colour_model):
    (out := tmp_path / "m.onnx").write_bytes(colour_model.read_bytes())
    options = [write_classes(tmp_path / "data", 2, Poppy=RED), "--model", out, "--out", out]
    assert "--overwrite" in failure("teach", *options)
    weedscout("teach", *options, "--overwrite")
    assert "Poppy" in Model(out).metadata.labels
