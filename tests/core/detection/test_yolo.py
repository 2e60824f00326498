"""`python -m benchmarks yolo` holds real exports against Ultralytics itself."""

import numpy as np
import pytest

from tests.support.command import failure, read_run, weedscout
from tests.support.yolo import SIDE, write_yolo
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import write_photo
from weed_core.pipeline import CROWDED, Pipeline, PipelineSettings

# Reduced four times, this lies in rows 16 to 48 of a fixed input, and fills a dynamic one.
SOIL = np.full((128, 256, 3), (60, 80, 140), np.uint8)
GREEN = 60, 140, 80
DYNAMIC = "batch", 3, "height", "width"
MAIZE, FAT_HEN = (4, 20, 24, 40, 0.9, 0, 0), (40, 24, 56, 32, 0, 0.4, 0)
LISTED = pytest.mark.parametrize("is_listed", [False, True])


@pytest.fixture
def pipeline_of(tmp_path):
    def make(*boxes, settings=None, **export):
        path = write_yolo(tmp_path / "yolo.onnx", boxes, **export)
        return Pipeline(PipelineSettings(str(path), **{"crop": "maize"} | (settings or {})))

    return make


def named(detections):
    return [(plant.label, plant.role) for plant in detections]


@LISTED
@pytest.mark.parametrize(
    ("shape", "top"),
    [((1, 3, 64, 64), 16), ((2, 3, 64, 64), 16), ((1, 1, 32, 64), 0), (DYNAMIC, 0)],
)
def test_boxes_are_given_in_the_frames_pixels(pipeline_of, is_listed, shape, top):
    boxes = (
        (4, top + 4, 24, top + 24, 0.9, 0, 0),
        (40, top + 8, 70, top + 40, 0, 0.4, 0),  # over the edge
        (30, top, 34, top + 4, 0, 0, 0.2),  # doubtful
        (30, top - 9, 34, top - 1, 0, 0, 0.9),  # outside
    )
    assert [plant[1:] for plant in pipeline_of(*boxes, is_listed=is_listed, shape=shape)(SOIL)] == [
        ("maize", "crop", 0.9, [16, 16, 80, 80]),
        ("fat hen", "weed", 0.4, [160, 32, 96, 96]),
    ]


@pytest.mark.parametrize(
    ("settings", "roles"),
    [
        ({"crop": ""}, ["unknown", "unknown"]),
        ({"crop": "Fat_Hen"}, ["weed", "crop"]),
        ({"crop": "none"}, ["weed", "weed"]),
        ({"watch": "fat hen"}, ["crop", "suspected"]),
        ({"sensitivity": 0.2}, ["crop"]),
        ({"min_plant_fraction": 0.1}, ["crop"]),
    ],
)
def test_settings_decide_what_is_reported(pipeline_of, settings, roles):
    assert [p.role for p in pipeline_of(MAIZE, FAT_HEN, settings=settings)(SOIL)] == roles


def test_no_class_is_a_weed_by_its_name_alone(pipeline_of):
    names = {0: "crop", 1: "weed", 2: "thistle"}
    found = pipeline_of(MAIZE, FAT_HEN, names=names, settings={"crop": ""})(SOIL)
    assert named(found) == [("crop", "unknown"), ("weed", "unknown")]


def test_classes_may_share_a_name_or_be_called_unknown(pipeline_of):
    names = {0: "maize", 1: "Unknown", 2: "maize"}
    found = pipeline_of(MAIZE, FAT_HEN, (30, 40, 38, 48, 0, 0, 0.8), names=names)(SOIL)
    assert named(found) == [("maize", "crop"), ("other", "unknown"), ("maize", "crop")]


@pytest.mark.parametrize(
    ("is_listed", "shift", "count"), [(False, 3, 1), (False, 4, 2), (True, 1, 2)]
)
def test_only_anchors_that_overlap_much_are_suppressed(pipeline_of, is_listed, shift, count):
    beside = (4 + shift, 20, 24 + shift, 40, 0.5, 0, 0)
    found = pipeline_of(beside, MAIZE, is_listed=is_listed)(SOIL)
    assert [plant.score for plant in found] == [0.9, 0.5][:count]


@LISTED
@pytest.mark.parametrize("score", [0.3, 0.95])
def test_a_crop_plant_with_a_second_box_is_no_weed(pipeline_of, is_listed, score):
    found = pipeline_of(MAIZE, (5, 20, 25, 40, 0, score, 0), is_listed=is_listed)(SOIL)
    assert named(found) == [("maize", "crop"), ("unknown", "unknown")]


@LISTED
@pytest.mark.parametrize(("shape", "top"), [((1, 3, SIDE, SIDE), 16), (DYNAMIC, 0)])
def test_outlines_are_the_masks_within_their_boxes(pipeline_of, is_listed, shape, top):
    pixels = SOIL.copy()
    pixels[32:96, :192] = GREEN
    boxes = (
        (0, top, 31.5, top + 32, 0.9, 0, 0),
        (8, top + 10, 12, top + 14, 0, 0.5, 0),  # on the maize
        (56, top, 64, top + 8, 0, 0, 0.9),  # on soil, so its mask is empty
    )
    found = pipeline_of(*boxes, task="segment", is_listed=is_listed, shape=shape)(pixels)
    expected = np.zeros(SOIL.shape[:2], np.uint8)
    expected[32:96, :128], expected[40:56, 32:48] = 2, 1
    np.testing.assert_array_equal(found.role_mask(256, 128), expected)
    assert found.areas_px.tolist() == [64 * 128 - 256, 256]


def test_boxes_alone_are_tracked_and_claim_no_cover(pipeline_of):
    pipeline = pipeline_of(MAIZE, FAT_HEN)
    pixels = np.random.default_rng(0).integers(40, 200, SOIL.shape, np.uint8)
    frames = [pipeline.process(Frame(pixels, index, index)) for index in range(6)]
    assert [p.label for found in frames for p in found.newly_settled()] == ["maize", "fat hen"]
    assert frames[-1].outlines is None
    assert np.bincount(frames[-1].role_mask(256, 128).ravel())[1:].tolist() == [64 * 32, 80 * 80]


@pytest.mark.parametrize("task", ["detect", "segment"])
def test_a_frame_may_be_empty_or_tiny(pipeline_of, task):
    pipeline = pipeline_of(task=task, shape=DYNAMIC)
    assert [len(pipeline(pixels)) for pixels in (SOIL, SOIL[:1], SOIL[:, :1])] == [0, 0, 0]


def test_a_crowded_frame_is_not_cut_short(pipeline_of):
    boxes = [(x, y, x + 1, y + 1, 0.9, 0, 0) for x in range(40) for y in range(16, 48)]
    assert pipeline_of(*boxes, settings={"min_plant_fraction": 1e-4})(SOIL).fault == CROWDED


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "pose"}, "its task is 'pose'"),
        ({"head": "RTDETRDecoder"}, "RT-DETR"),
        ({"description": "Ultralytics rt-detr-l model trained on weeds.yaml"}, "RT-DETR"),
        ({"names": {0: "maize"}}, r"\(1, 7, 84\), which is no detect of 1 classes"),
        ({"names": "__import__('os')"}, "not as Ultralytics writes them"),
        ({"names": {1: "a", 2: "b", 3: "c"}}, "not as Ultralytics writes them"),
        ({"shape": (1, 5, 64, 64)}, "not as Ultralytics writes them"),
        ({"shape": DYNAMIC, "imgsz": [10**6, 10**6]}, "not as Ultralytics writes them"),
        ({"names": None}, "not a weedscout model, nor an export of Ultralytics"),
    ],
)
def test_another_kind_of_file_gets_one_message(pipeline_of, changes, message):
    with pytest.raises(WeedscoutError, match=message):
        pipeline_of(**changes)


def test_scan_takes_an_export_and_teach_does_not(tmp_path):
    model, photo = write_yolo(tmp_path / "yolo.onnx", [MAIZE, FAT_HEN]), tmp_path / "field.png"
    write_photo(photo, SOIL)
    weedscout("scan", photo, "--out", tmp_path / "run", "--model", model, "--crop", "maize")
    (frame,) = read_run(tmp_path / "run")
    assert [plant["role"] for plant in frame["detections"]] == ["crop", "weed"]
    message = failure("teach", tmp_path, "--model", model, "--out", tmp_path / "m.onnx")
    assert "is an Ultralytics export" in message
