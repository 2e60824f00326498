import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.data import DATA
from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, draw_plants, plain
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import write_photo
from weed_core.runs.example import read_pictures
from weed_tools.datasets.frames import boxed_frames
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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
def test_a_table_in_each_of_excels_encodings(tmp_path, encoding):
    table = lay_out(tmp_path, PHOTOS) / "labels.csv"
    table.write_bytes("file\tlabel\r\na.png\tMaïs\r\nb.png\tŒillet\r\n".encode(encoding))
    assert summary(read_dataset(tmp_path)) == [("a.png", "Maïs", ""), ("b.png", "Œillet", "")]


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
        ("obj_Validation_data", "obj_Validation_data", {"obj.names": "Maize\nno"}),
        ("obj", "obj", {"obj.names": "Maize\nno", "valid.txt": "data\\obj\\a.png\nbare.png"}),
        ("valid", "valid", {"valid/_darknet.labels": "Maize\nno", "README.roboflow.txt": "Hi"}),
        ("val", "val", {"val/classes.txt": "Maize\nno", "classes.txt": "Other\nnames"}),
        ("images/b", "labels/b", {"a.yaml": "val: ./images/b\nnames: [Maize, no]"}),
        ("val/photos", "val/boxes", {"classes.txt": "Maize\nno", "notes.json": "{}"}),
    ],
)
def test_yolo_boxes_and_polygons_are_cut_as_on_the_robot(tmp_path, images, labels, names):
    files = {f"{images}/a.png": draw_plants(2), f"{images}/bare.png": draw_plants(0)}
    dataset = read_dataset(lay_out(tmp_path, files | names | {f"{labels}/a.txt": YOLO_LINES}))
    assert summary(dataset) == [("a.png", "Maize", "val"), ("a.png", "no", "val")]
    assert middle_colours(dataset) == [YELLOW_GREEN, BLUE_GREEN]
    assert [frame.path.name for frame in boxed_frames(dataset)] == ["a.png", "bare.png"]


@pytest.mark.parametrize(
    ("tail", "about"), [(" 17", ""), (" 0.9 0.9 2 0.8 0.8 2", "kpt_shape: [2, 3]")]
)
def test_a_track_or_key_points_leave_the_box_alone(tmp_path, tail, about):
    files = {"a.txt": YOLO_LINES.partition("\n")[0] + tail, "d.yaml": f"names: [Maize]\n{about}"}
    dataset = read_dataset(lay_out(tmp_path, files | {"a.png": draw_plants(2)}))
    assert middle_colours(dataset) == [YELLOW_GREEN]


def test_roboflows_table_gives_boxes(tmp_path):
    text = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    text += "a.png,320,240,Maize,25,30,65,70\na.png,320,240,Poppy,100,60,140,100\n"
    files = {"valid/_annotations.csv": text, "valid/a.png": draw_plants(2)}
    dataset = read_dataset(lay_out(tmp_path, files))
    assert summary(dataset) == [("a.png", "Maize", "val"), ("a.png", "Poppy", "val")]
    assert middle_colours(dataset) == [YELLOW_GREEN, BLUE_GREEN]


PLOTS = {"east/a.png": draw_plants(2), "west/b.png": draw_plants(0)}


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"east/a.xml": "<annotation/>"}, "a.xml seems to hold labels"),
        ({"east/a.json": '{"shapes": []}'}, "a.json seems to hold labels"),
        ({"annotations.xml": "<annotations/>"}, "annotations.xml seems to hold labels"),
        ({"east/_annotations.txt": "a.png 50,60,130,140,0"}, "seems to hold labels"),
        ({"east/a.txt": "Maize 50 60 130 140"}, "line 1 of .* is no YOLO label"),
        ({"east/a.txt": YOLO_LINES, "west/b.txt": ""}, "add a classes.txt"),
        ({"a.csv": 'image,label\na.png,"[{""x"": 1}]"'}, "JSON for a label"),
    ],
)
def test_labels_that_are_not_understood_are_refused(tmp_path, labels, cause):
    with pytest.raises(WeedscoutError, match=cause):
        read_dataset(lay_out(tmp_path, PLOTS | labels))


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [("a.json", json.dumps(COCO), "crop: zea mays"), ("a.csv", "file,label\na.png,Oat", "Oat")],
    ids=["coco", "csv"],
)
def test_labels_outrank_the_names_of_the_photos_folders(tmp_path, name, text, label):
    assert read_dataset(lay_out(tmp_path, PLOTS | {name: text})).examples[0].label == label


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("gone.txt", YOLO_LINES, "gone.txt has no photo"),
        ("a.txt", "\n0 320 240 50 50", "line 2 of .*a.txt .*positions must be shares"),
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


def turned_coco(folder, turns, size=(640, 480), suffix=".png"):
    """Its boxes are those of the pictures as they are stored."""
    document = COCO | {"images": [], "annotations": []}
    for turn in turns:
        (tags := Image.Exif())[0x0112] = turn
        Image.fromarray(draw_plants(2)[..., ::-1]).save(folder / f"{turn}{suffix}", exif=tags)
        image = {"id": turn, "file_name": f"{turn}{suffix}", "width": size[0], "height": size[1]}
        document["images"].append(image)
        document["annotations"] += [each | {"image_id": turn} for each in COCO["annotations"]]
    return lay_out(folder, {"coco.json": json.dumps(document)})


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_coco_that_ignores_the_exif_turns_cuts_the_same_plants(tmp_path, suffix):
    dataset = read_dataset(turned_coco(tmp_path, range(1, 9), suffix=suffix))
    assert middle_colours(dataset) == [YELLOW_GREEN, BLUE_GREEN] * 8


def test_coco_of_the_upright_size_keeps_its_boxes_and_of_another_shape_is_refused(tmp_path):
    dataset = read_dataset(turned_coco(tmp_path, [6], size=(480, 640)))
    assert dataset.examples[0].box[:4] == (50, 60, 80, 80)
    with pytest.raises(WeedscoutError, match="is 640x480, but its boxes were drawn on 480x640"):
        read_dataset(turned_coco(tmp_path, [1], size=(480, 640)))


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
    files |= {"results.csv": "file,label\na.png,poppy", "README.txt": "2 species", "a b.json": "{}"}
    assert summary(read_dataset(lay_out(tmp_path, files))) == [
        ("a.png", "Maize", ""),
        ("b.png", "Poppy", ""),
    ]
