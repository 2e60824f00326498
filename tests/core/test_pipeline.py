import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, draw_plants, soil
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.plants.annotate import annotate
from weed_core.plants.finder import crop_plant, find_plants
from weed_core.sim.field import draw_field


@pytest.fixture(scope="module")
def pipeline(colour_model):
    return Pipeline(PipelineSettings(str(colour_model)))


def test_plants_are_found_where_they_stand_and_named(pipeline):
    detections = list(pipeline(draw_plants(2)))
    assert [(d.label, d.role) for d in detections] == [("Maize", "crop"), ("Fat_Hen", "weed")]
    expected = [[50, 60, 81, 81], [200, 120, 81, 81]]
    assert np.abs(np.array([d.box for d in detections]) - expected).max() <= 5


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
        cv2.circle(pixels, centre, 22, YELLOW_GREEN if crop else BLUE_GREEN, -1)
    found = sorted(pipeline(pixels), key=lambda d: (d.box[1] // 72, d.box[0]))
    assert [d.role for d in found] == ["crop" if crop else "weed" for crop in is_crop]


@pytest.mark.parametrize("colour", [(15, 40, 18), (200, 255, 215)], ids=["dark", "bright"])
def test_very_dark_and_very_bright_plants_are_found(colour):
    assert len(find_plants(draw_plants(3, [colour]))) == 3


def test_a_plant_inside_a_ring_of_leaves_is_found():
    pixels = draw_plants(1)
    cv2.circle(pixels, (120, 120), 105, YELLOW_GREEN, 14)
    assert len(find_plants(pixels)) == 2


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)])
def test_each_drawn_plant_is_one_detection(size):
    field = draw_field(*size)
    boxes = find_plants(field.pixels[: size[1]])
    for centre in (centre for centre in field.plant_centres if centre[1] < 0.8 * size[1]):
        assert ((boxes[:, :2] <= centre) & (centre <= boxes[:, :2] + boxes[:, 2:])).all(
            1
        ).sum() == 1


@pytest.mark.parametrize("box", [[0, 0, 40, 20], [620, 440, 20, 40], [300, 200, 10, 40]])
def test_a_crop_is_square_and_holds_its_plant_even_at_the_edge(box):
    pixels = np.zeros((480, 640, 3), np.uint8)
    cv2.rectangle(pixels, box, (1, 0, 0), -1)
    crop = crop_plant(pixels, box)
    assert crop.shape == (46, 46, 3)
    assert crop.sum() == box[2] * box[3]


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
