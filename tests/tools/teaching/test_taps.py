import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.taps import MaskedFrame, one_draw
from tests.support.command import failure, weedscout
from tests.support.data import DATA
from tests.support.tapped_field import HEIGHT, WIDTH, field_photos, roles_right
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.drawn_field import CROP, WEEDS, draw_field, draw_plant
from weed_core.imaging.photos import find_photos, read_photo, write_photo
from weed_core.inference.model import write_model
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.teaching.marks import read_marks
from weed_tools.teaching.tap_teaching import TapTeacher
from weed_tools.teaching.taps import Tap, is_tap_table, read_taps, write_taps


@pytest.fixture(scope="module")
def taps(tmp_path_factory):
    return field_photos(tmp_path_factory.mktemp("field") / "images")


@pytest.fixture(scope="module")
def teacher():
    return TapTeacher(threads=1)


@pytest.fixture
def taught(teacher, tmp_path):
    def teach(marks, crops=(CROP.name,), **settings):
        out = tmp_path / "field.onnx"
        write_model(out, teacher.model.path.read_bytes(), teacher.teach(marks, crops).metadata)
        return Pipeline(PipelineSettings(str(out), threads=1, **settings))

    return teach


def test_the_command_teaches_a_field_and_says_what_to_tap_next(taps, tmp_path):
    soil = taps[0]._replace(x=2, y=2)
    write_taps(tmp_path / "taps.csv", [*taps[::2], soil])
    options = "--out", tmp_path / "m.onnx", "--crop", "drawn crop", "--json"
    report = json.loads(weedscout("teach", tmp_path / "taps.csv", *options).stdout)
    assert report["weeds_hit"] > 0.8 and report["crop_harmed"] < 0.03
    assert [(tap["x"], tap["y"]) for tap in report["left_out"]] == [(2, 2)]
    for doubt in report["tap_next"]:
        near = [tap for tap in taps if np.hypot(tap.x - doubt["x"], tap.y - doubt["y"]) < 60]
        assert near or not 40 < doubt["y"] < HEIGHT - 40
    assert report["tap_next"]
    assert roles_right(Pipeline(PipelineSettings(str(tmp_path / "m.onnx")))) == 1


def test_taps_without_a_header_or_given_to_evaluate_are_refused_as_taps(taps, tmp_path):
    write_taps(table := tmp_path / "taps.csv", taps)
    assert "holds taps" in failure("evaluate", table)
    table.write_text(table.read_text().partition("\n")[2])
    assert "for taps also x and y" in failure("teach", table, "--out", tmp_path / "m.onnx")


def test_a_full_stop_after_the_crops_name_makes_no_weed_of_it(taps, teacher):
    last = [tap for tap in taps if tap.label == CROP.name][-1]
    typed = [tap._replace(label=f"{tap.label}.") if tap is last else tap for tap in taps]
    assert teacher.lesson(typed, [CROP.name]).counts == teacher.lesson(taps, [CROP.name]).counts


def test_weed_species_are_told_apart(taps, taught):
    field = draw_field(WIDTH, HEIGHT, 7)
    plants = [p for p in taught(taps)(field.pixels[:HEIGHT]) if p.box[1] + p.box[3] < HEIGHT]
    truth = [field.species_at(x + w / 2, y + h / 2) for x, y, w, h in (p.box for p in plants)]
    assert np.mean([p.label == label for p, label in zip(plants, truth, strict=True)]) > 0.8


def test_a_weed_in_the_crops_leaves_gets_its_own_outline(taps, taught):
    field, random = draw_field(WIDTH, HEIGHT, 7), np.random.default_rng(0)
    x, y = field.plant_centres[field.species.index(CROP.name)]
    pixels = field.pixels[:HEIGHT].copy()
    draw_plant(pixels, (x + 38, y), 30, WEEDS[0], random)
    detections = taught(taps)(pixels)
    owners = cv2.resize(detections.outlines.owners, (WIDTH, HEIGHT), interpolation=0)
    assert [detections.names[owners[y, at] - 1].role for at in (x, x + 42)] == ["crop", "weed"]


def test_what_is_tapped_as_background_is_no_plant(taps, taught):
    litter = WEEDS[0].name
    marks = [tap._replace(label="Litter") if tap.label == litter else tap for tap in taps]
    mask = taught(marks)(read_photo(taps[0].path)).role_mask(WIDTH, HEIGHT)
    own = [tap for tap in taps if tap.path == taps[0].path]
    assert [mask[tap.y, tap.x] == 0 for tap in own] == [tap.label == litter for tap in own]


@pytest.mark.parametrize("taught_as_fallow", [True, False])
def test_on_fallow_every_plant_is_a_weed(taps, taught, taught_as_fallow):
    pipeline = taught(taps, ["none"]) if taught_as_fallow else taught(taps, crop="none")
    assert {plant.role for plant in pipeline(read_photo(taps[0].path))} == {"weed"}


@pytest.mark.parametrize("form", ["masks", "boxes", "polygons"])
def test_other_marks_teach_too(taps, taught, tmp_path, form):
    truth = taught(taps)
    for path in {tap.path for tap in taps}:
        write_photo(tmp_path / "set" / "images" / path.name, pixels := read_photo(path))
        detections, lines = truth(pixels), []
        for index, plant in enumerate(detections):
            x, y, width, height = plant.box
            box = [(x + width / 2, y + height / 2), (width, height)]
            points = box if form == "boxes" else max(detections.polygons(index), key=len)
            shares = np.divide(points, (WIDTH, HEIGHT)).ravel()
            lines.append(" ".join(map(str, [int(plant.role == "crop"), *shares])))
        if form == "masks":
            write_photo(tmp_path / "set/masks" / path.name, detections.role_mask(WIDTH, HEIGHT) % 3)
        else:
            (tmp_path / "set/labels").mkdir(exist_ok=True)
            (tmp_path / "set/labels" / f"{path.stem}.txt").write_text("\n".join(lines))
            (tmp_path / "set/data.yaml").write_text("names: [weed, crop]")
    marks, crops = read_marks([tmp_path / "set"], [])
    assert form != "polygons" or all(mark.box.polygons for mark in marks)
    assert roles_right(taught(marks, crops)) == 1


@pytest.mark.parametrize(
    ("change", "crops", "cause"),
    [
        (lambda taps: taps, [], "name the crop with --crop"),
        (lambda taps: taps, ["Beet"], "no class is called Beet"),
        (lambda taps: [t for t in taps if t.label == CROP.name], [CROP.name], "at least 2 weed"),
        (lambda taps: [*taps, taps[0]._replace(y=500)], [CROP.name], "outside .* is 640x480"),
        (lambda taps: [*taps, taps[0]._replace(label="Unknown")], [CROP.name], "own answer"),
        (lambda taps: [taps[0]._replace(x=2, y=2)], ["none"], "1 tap.* on no plant"),
    ],
)
def test_taps_that_cannot_teach_say_why(teacher, taps, change, crops, cause):
    with pytest.raises(WeedscoutError, match=cause):
        teacher.teach(change(taps), crops)


def relabelled(taps, crop, odd):
    """One of the crop's taps gets the odd label."""
    first, *others = sorted(taps, key=lambda tap: tap.label != CROP.name)
    others = [tap._replace(label=crop) if tap.label == CROP.name else tap for tap in others]
    return [first._replace(label=odd), *others]


@pytest.mark.parametrize("slip", ["Carot", "carrots", "Carrto", "Carrit", "Car rot"])
def test_a_misspelt_crop_is_not_taught_as_a_weed(teacher, taps, slip):
    with pytest.raises(WeedscoutError, match=f"'{slip}' is spelt almost like the crop 'Carrot'"):
        teacher.lesson(relabelled(taps, "Carrot", slip), ["Carrot"])


@pytest.mark.parametrize(
    ("crop", "weed"),
    [("Carrot", "Wild carrot"), ("Pea", "Poa"), ("Beet", "Bean"), ("Class 1", "Class 2")],
)
def test_a_weed_may_have_a_name_like_the_crops(teacher, taps, crop, weed):
    lesson = teacher.lesson(relabelled(taps, crop, weed), [crop])
    assert lesson.roles[lesson.labels.index(weed)] == "weed"


def test_taps_cannot_add_to_a_model_for_single_plants(taps, tmp_path):
    write_taps(tmp_path / "taps.csv", taps)
    options = "--out", tmp_path / "m.onnx", "--model", "seedlings"
    assert "leave --model out" in failure("teach", tmp_path / "taps.csv", *options)


LABELS = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1)


@given(st.lists(st.tuples(st.integers(0, 9999), LABELS.map(str.strip).filter(bool)), max_size=4))
def test_a_written_table_reads_back(tmp_path_factory, rows):
    folder = tmp_path_factory.getbasetemp()
    taps = [Tap(folder / "a,b" / "=1.jpg", x, 7, label) for x, label in rows if label[0] != "'"]
    write_taps(folder / "taps.csv", taps)
    assert read_taps(folder / "taps.csv") == taps


@pytest.mark.parametrize(
    ("text", "are_taps"),
    [
        ("Label;Y;X;File\nBeet;2,5;1;a.jpg", True),
        ("file,label\na.jpg,Beet", False),
        ("file,x,y,width,height,label\na.jpg,1,2,3,4,Beet", False),
    ],
)
def test_taps_are_told_from_other_tables(tmp_path, text, are_taps):
    (tmp_path / "t.csv").write_text(text)
    assert is_tap_table(tmp_path / "t.csv") == are_taps


@pytest.mark.data
def test_thirty_taps_teach_a_real_field():
    frames = [*map(MaskedFrame, find_photos(DATA / "maizerow" / "train" / "images"))]
    _, (weeds_hit, crop_harmed, *_) = next(one_draw(frames[::2], frames[1::2], 0, "teach"))
    assert weeds_hit > 70 and crop_harmed < 4
