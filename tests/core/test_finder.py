import cv2
import numpy as np
import pytest

from tests.support.pictures import YELLOW_GREEN, draw_plants
from weed_core.plants.finder import crop_plant, find_plants
from weed_core.sim.field import draw_field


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
