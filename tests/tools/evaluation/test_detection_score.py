import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.command import failure, weedscout
from tests.support.models import write_colour_model
from tests.support.pictures import draw_plants
from weed_core.common.errors import BadImageError
from weed_core.imaging.photos import write_photo
from weed_tools.datasets.masks import read_mask
from weed_tools.datasets.polygons import read_polygons
from weed_tools.evaluation.detection import DetectionCounts, summarise, tally

# Each frame's drawn plants, and its marked ones: the second disc, and a place that is bare.
MARKED = [[200, 120, 80, 80], [400, 380, 60, 60]]
FRAMES = {"a": (2, MARKED), "bare": (0, []), "unmarked": (1, [])}
EXPECTED = {
    "frames": 3,
    "hits": 1,
    "missed": 1,
    "false_detections": 2,
    "precision": pytest.approx(1 / 3),
    "recall": 0.5,
    "f1": 0.4,
}


def write_set(folder, form):
    (folder / form).mkdir(parents=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": 0, "name": "Fat_Hen"}]}
    for name, (count, boxes) in FRAMES.items():
        write_photo(folder / "images" / f"{name}.png", draw_plants(count))
        mask = np.zeros((480, 640), np.uint8)
        lines, polygons = [], []
        coco["images"].append({"id": name, "file_name": f"{name}.png"})
        for x, y, w, h in boxes:
            mask[y : y + h, x : x + w] = 1
            lines.append(f"0 {(x + w / 2) / 640} {(y + h / 2) / 480} {w / 640} {h / 480}")
            polygons.append({"points": {"x": [x, x + w, x], "y": [y, y, y + h]}})
            coco["annotations"].append({"image_id": name, "category_id": 0, "bbox": [x, y, w, h]})
        if form == "masks":
            Image.fromarray(mask).save(folder / form / f"{name}.png")
        elif form == "polygons":
            (folder / form / f"{name}.yaml").write_text(yaml.dump({"annotation": polygons}))
        elif form == "labels" and lines:
            (folder / form / f"{name}.txt").write_text("\n".join(lines))
    if form == "annotations":
        (folder / form / "plants.json").write_text(json.dumps(coco))
    return folder


def evaluate(folder, model, status=0):
    result = weedscout("evaluate", folder, "--model", model, "--json", status=status)
    return json.loads(result.stdout), result.stderr


@pytest.mark.parametrize(
    ("centres", "plants", "expected"),
    [
        ([], [], (0, 0, 0)),
        ([(50, 50), (60, 60)], [[0, 0, 100, 100]], (1, 0, 1)),
        ([(101, 50)], [[0, 0, 100, 100]], (0, 1, 1)),
        ([(70, 50)], [[0, 0, 100, 100], [40, 0, 100, 100]], (1, 1, 0)),
        ([(10, 50), (55, 50)], [[0, 0, 100, 100], [40, 0, 100, 100]], (1, 1, 1)),
        ([], [[0, 0, 20, 24], [50, 0, 20, 25]], (0, 1, 0)),
        ([(10, 10)], [[0, 0, 20, 20]], (0, 0, 0)),
        ([(10, 10)], [[0, 0, 20, 20], [0, 0, 100, 100]], (1, 0, 0)),
    ],
    ids=[
        "bare",
        "split plant",
        "beside the box",
        "merged plants",
        "nearest first",
        "tiny plant missed",
        "tiny plant found",
        "speck within a plant",
    ],
)
def test_hits_misses_and_false_detections(centres, plants, expected):
    found = np.array([[x - 5, y - 5, 10, 10] for x, y in centres], np.int32).reshape(-1, 4)
    assert tally(found, np.array(plants, float).reshape(-1, 4), 1000 * 1000) == expected


@pytest.mark.parametrize(("counts", "f1"), [((0, 0, 0), 1), ((0, 0, 2), 0), ((0, 2, 0), 0)])
def test_a_score_without_hits_is_perfect_only_without_mistakes(counts, f1):
    assert summarise([DetectionCounts(*counts)]).f1 == f1


@pytest.mark.parametrize("form", ["labels", "annotations", "masks", "polygons"])
def test_every_form_gives_the_same_score_on_its_test_split(tmp_path, colour_model, form):
    for split in ("train", "test"):
        write_set(tmp_path / split, form)
    if form == "annotations":
        for split in ("train", "test"):
            (tmp_path / split / form / "plants.json").rename(tmp_path / split / "plants.json")
    scores, _ = evaluate(tmp_path, colour_model)
    assert (scores["split"], scores["finding"]) == ("test", EXPECTED)
    assert ("macro_f1" in scores) == (form in ("labels", "annotations"))


@pytest.mark.parametrize("form", ["labels", "masks"])
def test_the_score_is_printed(tmp_path, colour_model, form):
    text = weedscout("evaluate", write_set(tmp_path, form), "--model", colour_model).stdout
    assert "precision 33.3%, recall 50.0%, F1 40.0%" in text
    assert ("accuracy" in text) == (form == "labels")


def test_polygons_win_over_masks_and_boxes_over_both(tmp_path, colour_model):
    write_set(tmp_path, "polygons")
    (tmp_path / "masks").mkdir()
    assert evaluate(tmp_path, colour_model)[0]["finding"] == EXPECTED
    assert "accuracy" in evaluate(write_set(tmp_path, "labels"), colour_model)[0]


def test_a_coco_photo_with_a_crowd_is_left_out(tmp_path, colour_model):
    path = write_set(tmp_path, "annotations") / "annotations" / "plants.json"
    coco = json.loads(path.read_text())
    coco["annotations"].append({"image_id": "unmarked", "category_id": 0, "iscrowd": 1})
    path.write_text(json.dumps(coco))
    finding = evaluate(path, colour_model)[0]["finding"]
    assert (finding["frames"], finding["false_detections"]) == (2, 1)


def test_a_tile_model_gets_no_finding_score(tmp_path):
    model = write_colour_model(tmp_path / "tiles.onnx", subject="tiles")
    assert "finding" not in evaluate(write_set(tmp_path / "boxes", "labels"), model)[0]
    assert "tiles" in failure("evaluate", write_set(tmp_path / "m", "masks"), "--model", model)


def test_masks_have_no_confusion_matrix(tmp_path, colour_model):
    options = "--model", colour_model, "--confusion", tmp_path / "c.png"
    assert "no species" in failure("evaluate", write_set(tmp_path, "masks"), *options)


@pytest.mark.parametrize(
    ("form", "file", "damage"),
    [
        ("masks", "masks/bare.png", lambda path: path.unlink()),
        ("masks", "masks/bare.png", lambda path: Image.new("L", (64, 48)).save(path)),
        ("masks", "masks/bare.png", lambda path: path.write_bytes(path.read_bytes()[:90])),
        ("polygons", "polygons/bare.yaml", lambda path: path.write_text("annotation: [")),
        ("labels", "images/bare.png", lambda path: path.write_text("not a photo")),
    ],
    ids=["missing mask", "small mask", "cut mask", "broken polygons", "broken photo"],
)
def test_a_bad_file_is_named_and_the_rest_is_scored(tmp_path, colour_model, form, file, damage):
    damage(write_set(tmp_path, form) / file)
    scores, messages = evaluate(tmp_path, colour_model, status=1)
    assert scores["finding"] == EXPECTED | {"frames": 2}
    assert messages.count(file.partition("/")[2]) == 1


def test_a_bad_photo_is_named_once_although_it_is_read_twice(tmp_path, colour_model):
    write_set(tmp_path, "labels")
    (tmp_path / "labels" / "bare.txt").write_text("0 0.5 0.5 0.1 0.1")
    (tmp_path / "images" / "bare.png").write_text("not a photo")
    assert evaluate(tmp_path, colour_model, status=1)[1].count("bare.png") == 1


def test_a_mask_without_a_photo_is_refused(tmp_path, colour_model):
    (write_set(tmp_path, "masks") / "images" / "a.png").unlink()
    assert "a.png" in failure("evaluate", tmp_path, "--model", colour_model)


CLASSES = np.array([[1, 0, 0, 0], [0, 1, 2, 2], [0, 0, 0, 0], [1, 1, 0, 0]], np.uint8)
COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0]], np.uint8)


def with_palette(indices, colours):
    mask = Image.fromarray(indices)
    mask.putpalette(np.array(colours, np.uint8).tobytes())
    return mask


@pytest.mark.parametrize(
    "mask",
    [
        Image.fromarray(CLASSES),
        Image.fromarray(CLASSES.astype(np.uint16) * 256),
        Image.fromarray(COLOURS[CLASSES]),
        Image.fromarray(CLASSES).convert("RGBA"),
        with_palette(CLASSES, COLOURS),
        with_palette(CLASSES, [[120, 80, 40], *COLOURS[1:]]),
        with_palette(CLASSES, [[0, 0, 0]] * 3),
        with_palette(2 - CLASSES, COLOURS[::-1]),
    ],
    ids=["grey", "16 bit", "colour", "alpha", "palette", "brown soil", "all black", "black last"],
)
def test_each_connected_region_of_one_class_is_a_plant(tmp_path, mask):
    mask.save(path := tmp_path / "mask.png")
    assert sorted(read_mask(path, 4, 4).tolist()) == [[0, 0, 2, 2], [0, 3, 2, 1], [2, 1, 2, 1]]


@pytest.mark.parametrize("mode", ["1", "L"])
def test_a_black_and_white_mask_has_one_class(tmp_path, mode):
    Image.fromarray(CLASSES > 0).convert(mode).save(path := tmp_path / "mask.png")
    assert sorted(read_mask(path, 4, 4).tolist()) == [[0, 0, 4, 2], [0, 3, 2, 1]]


@pytest.mark.parametrize(("name", "cause"), [("m.jpg", "JPEG"), ("m.png", "soft edges")])
def test_a_blurred_mask_is_refused(tmp_path, name, cause):
    Image.linear_gradient("L").save(tmp_path / name)
    with pytest.raises(BadImageError, match=f"{name}.*{cause}"):
        read_mask(tmp_path / name, 256, 256)


def test_a_polygon_may_be_one_point_or_reach_past_the_photo(tmp_path):
    (path := tmp_path / "p.yaml").write_text(
        "annotation:\n- points: {x: 5.0, y: 6.0}\n- points: {x: [-3, 20, 8], y: [2, 2, 99]}"
    )
    assert read_polygons(path, 64, 48).tolist() == [[5, 6, 0, 0], [0, 2, 20, 46]]


def read_or_refuse(read, path, width, height):
    try:
        boxes = read(path, width, height)
    except BadImageError as error:
        assert str(path) in str(error)
    else:
        assert (boxes >= 0).all()
        assert (boxes[:, :2] + boxes[:, 2:] <= (width, height)).all()


VALUES = st.recursive(
    st.none() | st.floats() | st.integers(-9, 99) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)
PLANTS = st.fixed_dictionaries({"points": st.fixed_dictionaries({"x": VALUES, "y": VALUES})})
DOCUMENTS = st.fixed_dictionaries({"annotation": VALUES | st.lists(PLANTS | VALUES, max_size=2)})


@given(content=st.binary(max_size=30) | (DOCUMENTS | VALUES).map(lambda d: yaml.dump(d).encode()))
def test_any_polygon_file_is_read_or_named(tmp_path_factory, content):
    (path := tmp_path_factory.getbasetemp() / "any.yaml").write_bytes(content)
    read_or_refuse(read_polygons, path, 64, 48)


@given(place=st.integers(0, 99), patch=st.binary(max_size=4), length=st.integers(0, 200))
def test_any_damaged_mask_is_read_or_named(tmp_path_factory, place, patch, length):
    with_palette(CLASSES, COLOURS).save(path := tmp_path_factory.getbasetemp() / "any.png")
    content = path.read_bytes()
    path.write_bytes((content[:place] + patch + content[place + len(patch) :])[:length])
    read_or_refuse(read_mask, path, 4, 4)
