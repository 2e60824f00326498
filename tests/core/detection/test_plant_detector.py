import cv2
import numpy as np
import pytest

from tests.support.data import DATA
from tests.support.pictures import YELLOW_GREEN, draw_plants, soil
from weed_core.detection.opening import detect_plants
from weed_core.detection.parts import Parts, find_vegetation
from weed_core.detection.portrait import crop_plant
from weed_core.detection.segmenter import OFFSET_UNIT_PX, FrameMaps, reduced_size
from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.datasets.outlines import read_outlined_frames
from weed_tools.evaluation.detection import summarise, tally

LEAF = (60, 150, 85)
STRAWS = (130, 190, 215), (90, 170, 200)
STONES = (128, 128, 128), (225, 230, 228), (150, 140, 125)


def outline(pixels, **settings):
    return Pipeline(PipelineSettings(threads=1, **settings))(pixels)


def tinted(blue, green, red):
    return lambda pixels: cv2.transform(pixels, np.diag([blue, green, red]))


def half_shaded(pixels):
    left, right = np.array_split(pixels, 2, axis=1)
    return np.hstack([tinted(0.45, 0.4, 0.36)(left), right])


LIGHTS = {
    "day": tinted(1.0, 1.0, 1.0),
    "dusk": tinted(0.4, 0.4, 0.4),
    "shadow": half_shaded,
    "green cast": tinted(0.9, 1.08, 0.9),
    "magenta cast": tinted(1.05, 0.92, 1.05),
    "warm": tinted(0.8, 1.0, 1.12),
    "cool": tinted(1.15, 1.0, 0.85),
}
# Under a green cast, a flat yellow line may pass for grass: see docs/detection.md.
PLAIN_LIGHTS = [light for light in LIGHTS if light != "green cast"]


def litter(pixels):
    random = np.random.default_rng(0)
    for i in range(18):
        stone, straw = random.integers(0, pixels.shape[1::-1], (2, 2))
        cv2.circle(pixels, stone.tolist(), 14, STONES[i % 3], -1)
        end = straw + random.integers(-120, 120, 2)
        cv2.line(pixels, straw.tolist(), end.tolist(), STRAWS[i % 2], 5)
    return pixels


def rosette(pixels, centre, radius, stalk=0, width=0.25, colour=LEAF):
    """Six leaves, on stalks too thin to see."""
    for angle in range(0, 360, 60):
        way = np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
        middle, length = centre + way * (stalk + radius) / 2, radius - stalk
        cv2.ellipse(pixels, (tuple(middle), (length, 2 * width * length), angle), colour, -1)
    return pixels


def covering(boxes, point):
    return ((boxes[:, :2] <= point) & (point <= boxes[:, :2] + boxes[:, 2:])).all(1)


@pytest.mark.parametrize("light", PLAIN_LIGHTS)
def test_straw_and_stones_are_no_plants(light):
    assert len(detect_plants(LIGHTS[light](litter(soil())))) == 0


@pytest.mark.parametrize("light", PLAIN_LIGHTS)
def test_plants_among_straw_and_stones_are_found(light):
    pixels, centres = litter(soil()), [(110, 120), (320, 240), (520, 360)]
    for centre in centres:
        rosette(pixels, centre, 50)
    boxes = detect_plants(LIGHTS[light](pixels))
    assert [covering(boxes, centre).tolist() for centre in centres] == np.eye(3).tolist()


@pytest.mark.parametrize("paint", [(255, 255, 255), (0, 230, 250), (90, 90, 90)])
def test_white_and_striped_parts_of_the_robot_are_no_plants(paint):
    pixels = soil()
    pixels[:, :14] = (np.arange(480) // 9 % 2)[:, None, None] * paint
    pixels[100:130, 300:500] = pixels[300:312, 200:212] = 255
    assert len(detect_plants(pixels)) == 0


@pytest.mark.parametrize(("count", "light"), [(0, 0.05), (0, 0.3), (3, 0.3)])
def test_sensor_noise_in_dim_light_is_no_plant(count, light):
    noise = np.random.default_rng(0).normal(0, 3, (480, 640, 3))
    pixels = (light * draw_plants(count) + noise).clip(0, 255).astype(np.uint8)
    assert len(detect_plants(pixels)) == count


def test_loose_leaves_make_one_plant_and_its_neighbour_another():
    pixels = rosette(rosette(soil(), (230, 240), 70, stalk=14), (410, 240), 70, stalk=14)
    assert len(detect_plants(pixels)) == 2


@pytest.mark.parametrize(("centres", "plants"), [((20, 60), 2), ((40, 40), 1)])
def test_touching_vegetation_is_parted_by_its_votes_for_a_centre(centres, plants):
    vegetation, layout = np.full((12, 20, 16), -8, np.float32), np.zeros((12, 20, 3), np.float32)
    vegetation[2:10], xs, ys = 8, 4 * np.arange(20), 4 * np.arange(12)
    layout[..., 0] = (np.where(xs < 40, *centres) - xs) / OFFSET_UNIT_PX
    layout[..., 1], layout[..., 2] = (24 - ys[:, None]) / OFFSET_UNIT_PX, -8
    layout[:, 9:11, 2] = 8  # a border alone does not part them
    maps = FrameMaps(vegetation, layout, np.ones((6, 10, 4), np.float32))
    parts = Parts(maps, find_vegetation(vegetation, 0))
    assert (parts.count, len(set(parts.plants()))) == (2, plants)


def test_a_higher_sensitivity_marks_more_ground():
    pixels = cv2.GaussianBlur(draw_field(640, 480).pixels[:480], (0, 0), 2)
    low, usual, high = (outline(pixels, sensitivity=s).shares.sum() for s in (0, 0.5, 1))
    assert 0 < low < usual < high


def test_close_neighbours_in_a_full_frame_stay_apart():
    pixels = soil()
    for x in range(40, 620, 56):
        rosette(pixels, (x, 240), 25)
    assert len(detect_plants(pixels)) == 11


def test_a_small_weed_beside_a_large_plant_is_found():
    pixels = rosette(soil(), (260, 240), 200)
    cv2.circle(pixels, (490, 240), 14, LEAF, -1)
    assert len(detect_plants(pixels)) == 2


def test_a_frame_full_of_leaves_is_one_plant():
    assert detect_plants(np.full((200, 300, 3), LEAF, np.uint8)).tolist() == [[0, 0, 300, 200]]


def test_plants_below_the_least_size_are_left_out():
    assert [len(outline(draw_plants(2), min_plant_fraction=s)) for s in (0.02, 0.03)] == [2, 0]


@pytest.mark.parametrize("colour", [(15, 40, 18), (200, 255, 215)], ids=["dark", "bright"])
def test_very_dark_and_very_bright_plants_are_found(colour):
    pixels = soil()
    for x in (110, 320, 520):
        rosette(pixels, (x, 240), 50, colour=colour)
    assert len(detect_plants(pixels)) == 3


def test_a_plant_inside_a_ring_of_leaves_is_found():
    pixels = draw_plants(1)
    cv2.circle(pixels, (120, 120), 105, YELLOW_GREEN, 14)
    assert len(detect_plants(pixels)) == 2


@pytest.mark.parametrize("size", [(640, 480), (1280, 720), (1920, 1080)])
@pytest.mark.parametrize("seed", [0, 1])
def test_each_drawn_plant_is_one_detection(size, seed):
    field = draw_field(*size, seed)
    boxes = detect_plants(field.pixels[: size[1]])
    # The frame's edge cuts the third row.
    centres = [centre for centre in field.plant_centres if centre[1] < 0.8 * size[1]]
    assert [covering(boxes, centre).sum() for centre in centres] == [1] * 10
    assert (boxes[:, 1] + boxes[:, 3] < 0.8 * size[1]).sum() == 10


@pytest.mark.parametrize("box", [[0, 0, 40, 20], [620, 440, 20, 40], [300, 200, 10, 40]])
def test_a_crop_is_square_and_holds_its_plant_even_at_the_edge(box):
    pixels = np.zeros((480, 640, 3), np.uint8)
    cv2.rectangle(pixels, box, (1, 0, 0), -1)
    crop = crop_plant(pixels, box)
    assert crop.shape == (46, 46, 3)
    assert crop.sum() == box[2] * box[3]


@pytest.mark.data
@pytest.mark.parametrize("light", ["day", "dusk", "shadow", "green cast"])
@pytest.mark.parametrize(
    ("name", "least_f1"), [("carrot", 0.73), ("beetrow", 0.73), ("maizerow", 0.85)]
)
def test_real_plants_are_found(name, least_f1, light):
    tallies = []
    for frame in read_outlined_frames(DATA / name / "train"):
        pixels = LIGHTS[light](read_photo(frame.path))
        height, width = pixels.shape[:2]
        tallies.append(tally(detect_plants(pixels), frame.plants(width, height), width * height))
    assert summarise(tallies).f1 >= least_f1


@pytest.mark.data
@pytest.mark.parametrize("name", ["maize", "cornweed"])
def test_the_plant_of_a_close_up_is_usually_one_detection(name):
    """Seedlings and neighbours' leaves stand around it."""
    photos = find_photos(DATA / name / "train")[::10]
    pipeline = Pipeline(PipelineSettings(threads=1))
    shares = [pipeline(read_photo(photo)).shares for photo in photos]
    assert np.mean([each.max(initial=0) > 2 / 3 * each.sum() for each in shares]) >= 0.75


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080), (720, 1280)])
def test_a_wide_frame_keeps_its_shape_for_the_network(size):
    width, height = reduced_size(np.empty((*size[::-1], 3), np.uint8), 400)
    assert width * size[1] == height * size[0]
