import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.data import DATA
from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, draw_plants, plain
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import write_photo
from weed_core.runs.example import read_pictures
from weed_tools.datasets.reading import held_out, read_dataset

# The two plants of draw_plants(2).
YOLO_LINES = "0 0.1406 0.2083 0.125 0.1667\n1 0.3125 0.25 0.4375 0.25 0.4375 0.4167\n"
COCO = {
    "images": [{"id": 7, "file_name": "a.png"}],
    "categories": [{"id": 1, "name": "crop: zea mays"}, {"id": 2, "name": "weed: sp"}],
    "annotations": [
        {"image_id": 7, "category_id": 1, "bbox": [50, 60, 80, 80]},
        {"image_id": 7, "category_id": 2, "segmentation": [[200, 120, 280, 120, 280, 200]]},
        {"image_id": 7, "category_id": 2, "bbox": [0, 0, 600, 400], "iscrowd": 1},
    ],
}


def lay_out(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            (folder / name).write_bytes(content.encode())
        else:
            write_photo(folder / name, content)
    return folder


def summary(dataset):
    return [(example.path.name, example.label, example.split) for example in dataset.examples]


def middle_colours(dataset):
    pictures = [picture for _, picture in read_pictures(dataset.examples, pytest.fail)]
    assert all(picture.shape == (92, 92, 3) for picture in pictures)
    return [tuple(picture[46, 46]) for picture in pictures]


PHOTOS = {"images/a.png": plain(YELLOW_GREEN), "images/b.png": plain(BLUE_GREEN)}


@pytest.mark.parametrize(
    "text",
    [
        "Filename,Label\na.png,Maize\nb.png,Fat hen\n",
        "Filename,Label,Species\na.png,0,Maize\nb.png,1,Fat hen\n",
        "\ufeffPlot;;\r\n;;\r\nFILE NAME;N;Class\r\na.png;1,5;Maize \r\n;;\r\nB.PNG;;Fat hen\r\n",
        "image\tlabel\nimages\\a.png\tMaize\nb\tFat hen\nb\tfat_hen\n",
    ],
    ids=["plain", "deepweeds", "excel", "tabs"],
)
def test_a_table_as_people_save_it(tmp_path, text):
    lay_out(tmp_path, PHOTOS | {"labels.csv": text})
    for data in (tmp_path, tmp_path / "labels.csv"):
        assert summary(read_dataset(data)) == [("a.png", "Maize", ""), ("b.png", "Fat hen", "")]


def test_deepweeds_folds_get_their_names_from_labels_csv(tmp_path):
    files = {"labels/labels.csv": "Filename,Label,Species\na.png,0,Lantana\nb.png,8,Negative\n"}
    for fold, (train, test) in enumerate([("a.png,0", "b.png,8"), ("b.png,8", "a.png,0")]):
        files[f"labels/train_subset{fold}.csv"] = f"Filename,Label\n{train}\n"
        files[f"labels/test_subset{fold}.csv"] = f"Filename,Label\n{test}\n"
    dataset = read_dataset(lay_out(tmp_path, PHOTOS | files), fold=1)
    assert summary(dataset) == [("a.png", "Lantana", "test"), ("b.png", "Negative", "train")]
    assert all(example.path.is_file() for example in dataset.examples)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,Maize\n", "needs a header row"),
        ("file,label\na.png,\n", "line 2 .* has no label"),
        ("file,label\na.png,Maize, sweet\n", "line 2 has more cells"),
        ("file,label,split\na.png,Maize,dev\n", "'dev' is not train, val or test"),
        ("file,label\na.png,Maize\na.png,Poppy\n", "a.png is both Maize and Poppy"),
        ("file,label,split\na.png,Maize,train\na.png,Maize,test\n", "in both train and test"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(WeedscoutError, match=cause):
        read_dataset(lay_out(tmp_path, PHOTOS | {"labels.csv": text}))


@given(
    label=st.text(st.characters(categories=("L", "N", "P", "S")), min_size=1),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_label_survives_a_table(tmp_path_factory, label, delimiter):
    folder = lay_out(tmp_path_factory.getbasetemp() / "table", PHOTOS)
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["file", "label"], ["a.png", label]])
    assert summary(read_dataset(folder)) == [("a.png", label, "")]


@pytest.mark.parametrize(
    ("images", "labels", "names"),
    [
        ("valid/images", "valid/labels", {"data.yaml": "names: [Maize, no]"}),
        ("images/val", "labels/val", {"data.yaml": "names:\n  0: Maize\n  1: no\n"}),
        ("val/images", "val/labels", {"val/labels/classes.txt": "Maize\r\nno\r\n"}),
    ],
)
def test_yolo_boxes_and_polygons_are_cut_as_on_the_robot(tmp_path, images, labels, names):
    files = {f"{images}/a.png": draw_plants(2), f"{images}/bare.png": draw_plants(0)}
    dataset = read_dataset(lay_out(tmp_path, files | names | {f"{labels}/a.txt": YOLO_LINES}))
    assert summary(dataset) == [("a.png", "Maize", "val"), ("a.png", "no", "val")]
    assert middle_colours(dataset) == [YELLOW_GREEN, BLUE_GREEN]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("gone.txt", YOLO_LINES, "gone.txt has no photo"),
        ("a.txt", "\n0 320 240 50 50", "line 2 of .*a.txt: positions must be shares"),
        ("a.txt", "5 0.5 0.5 0.1 0.1", "no class 5"),
        ("a.txt", "0 0,5 0,5 0,1 0,1", "line 1 of .*a.txt.*0,5"),
    ],
)
def test_wrong_yolo_labels_are_refused_with_their_cause(tmp_path, name, text, cause):
    lay_out(tmp_path, PHOTOS | {f"labels/{name}": text, "classes.txt": "Maize"})
    with pytest.raises(WeedscoutError, match=cause):
        read_dataset(tmp_path)


@pytest.mark.data
def test_a_real_yolo_set_is_read_with_its_test_split():
    examples = held_out(read_dataset(DATA / "sesame"))
    assert {(example.label, example.split) for example in examples} == {
        ("0", "test"),
        ("1", "test"),
    }


@pytest.mark.parametrize(
    ("document", "photo", "split"),
    [
        ("weedcoco.json", "images/a.png", ""),
        ("annotations/instances_val2017.json", "val2017/a.png", "val"),
        ("train/_annotations.coco.json", "train/a.png", "train"),
    ],
)
def test_coco_gives_boxes_and_weedcoco_its_crops(tmp_path, document, photo, split):
    dataset = read_dataset(lay_out(tmp_path, {document: json.dumps(COCO), photo: draw_plants(2)}))
    assert summary(dataset) == [("a.png", "crop: zea mays", split), ("a.png", "weed: sp", split)]
    assert middle_colours(dataset) == [YELLOW_GREEN, BLUE_GREEN]
    assert dataset.crops == ["crop: zea mays"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels/a.txt", YOLO_LINES),
        ("coco.json", json.dumps(COCO)),
        ("labels.csv", "file,label,split\na.png,Maize,val\n"),
    ],
    ids=["yolo", "coco", "csv"],
)
@given(
    position=st.floats(0, 1), cut=st.integers(0, 9), junk=st.text('019.-e,"[]{} \nN', max_size=4)
)
def test_any_edit_of_a_label_file_is_read_or_refused(
    tmp_path_factory, name, text, position, cut, junk
):
    at = int(position * len(text))
    folder = tmp_path_factory.getbasetemp() / f"edited{len(text)}"
    lay_out(folder, PHOTOS | {name: text[:at] + junk + text[at + cut :]})
    try:
        examples = read_dataset(folder).examples
    except WeedscoutError:
        return
    faults = []
    pictures = [picture for _, picture in read_pictures(examples, faults.append)]
    assert faults or len(pictures) == len(examples)
    assert all(picture.size for picture in pictures)


def test_notes_among_class_folders_do_not_change_the_form(tmp_path):
    files = {"Maize/a.png": plain(YELLOW_GREEN), "Poppy/b.png": plain(BLUE_GREEN), "notes.csv": "x"}
    assert summary(read_dataset(lay_out(tmp_path, files))) == [
        ("a.png", "Maize", ""),
        ("b.png", "Poppy", ""),
    ]
