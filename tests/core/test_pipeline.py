import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, draw_plants, soil
from weed_core.detection.annotate import annotate
from weed_core.pipeline import Pipeline, PipelineSettings


@pytest.fixture(scope="module")
def pipeline(colour_model):
    return Pipeline(PipelineSettings(str(colour_model)))


def test_plants_are_found_where_they_stand_and_named(pipeline):
    detections = list(pipeline(draw_plants(2)))
    assert [(d.label, d.role) for d in detections] == [("Maize", "crop"), ("Fat_Hen", "weed")]
    expected = [[50, 60, 81, 81], [200, 120, 81, 81]]
    assert (
        np.abs(np.array([d.box for d in detections]) - expected).max() <= 7
    )  # with the leaves' rim


@pytest.mark.parametrize(
    "pixels", [soil(), np.zeros((9, 9, 3), "u1"), np.full((9, 9, 3), 255, "u1")]
)
def test_bare_ground_gives_nothing(pipeline, pixels):
    assert len(pipeline(pixels)) == 0


def test_ids_are_not_used_twice(pipeline):
    ids = [detection.id for _ in range(2) for detection in pipeline(draw_plants(3))]
    assert len(set(ids)) == 6


def test_three_hundred_plants_each_get_their_own_name(pipeline):
    pixels = np.full((1080, 1920, 3), 70, np.uint8)
    is_crop = np.random.default_rng(1).random(300) < 0.5
    for i, crop in enumerate(is_crop):
        centre = 48 + 96 * (i % 20), 36 + 72 * (i // 20)
        cv2.circle(pixels, centre, 18, YELLOW_GREEN if crop else BLUE_GREEN, -1)
    found = sorted(pipeline(pixels), key=lambda d: ((d.box[1] + d.box[3] // 2) // 72, d.box[0]))
    assert [d.role for d in found] == ["crop" if crop else "weed" for crop in is_crop]


@given(height=st.integers(1, 700), width=st.integers(1, 700), blobs=st.integers(1, 12))
def test_any_frame_gives_boxes_inside_it_and_stays_unchanged(pipeline, height, width, blobs):
    noise = np.random.default_rng(blobs).integers(0, 256, (blobs, blobs, 3), np.uint8)
    pixels = cv2.resize(noise, (width, height))
    before = pixels.copy()
    detections = pipeline(pixels)
    boxes = detections.boxes
    assert (boxes[:, :2] >= 0).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= (width, height)).all()
    assert annotate(pixels, detections).shape == pixels.shape
    assert np.array_equal(pixels, before)
