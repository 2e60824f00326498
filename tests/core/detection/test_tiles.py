import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support.models import write_colour_model
from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN
from weed_core.detection.tiles import lay_tiles
from weed_core.pipeline import Pipeline, PipelineSettings


@given(height=st.integers(1, 900), width=st.integers(1, 900), rows=st.integers(1, 8))
def test_tiles_cover_the_frame_once(height, width, rows):
    covered = np.zeros((height, width), int)
    for x, y, across, down in lay_tiles(covered, rows, 64):
        covered[y : y + down, x : x + across] += 1
        assert min(across, down) >= min(height, width, 48)
    assert (covered == 1).all()


def test_a_photo_of_the_models_size_is_one_tile():
    assert lay_tiles(np.zeros((256, 256, 3)), 2, 256).tolist() == [[0, 0, 256, 256]]


def test_a_tile_model_names_a_weed_among_other_green(tmp_path):
    labels = {"labels": ["Negative", "Lantana"], "roles": ["unknown", "weed"]}
    model = write_colour_model(tmp_path / "m.onnx", subject="tiles", **labels)
    pixels = np.full((200, 300, 3), YELLOW_GREEN, np.uint8)
    pixels[100:, 200:] = BLUE_GREEN
    tiles = list(Pipeline(PipelineSettings(str(model)))(pixels))
    assert [tile.label for tile in tiles] == 5 * ["Negative"] + ["Lantana"]
    assert (tiles[-1].role, tiles[-1].box) == ("weed", [200, 100, 100, 100])
