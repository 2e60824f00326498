import cv2
import numpy as np
import pytest

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, soil
from weed_core.photos import write_photo


@pytest.fixture
def data(tmp_path):
    """Class folders of discs in two colours, each photo under its own patchy light."""
    random = np.random.default_rng(0)
    for split, count in (("train", 48), ("test", 10)):
        for label, colour in (("Maize", YELLOW_GREEN), ("Fat_Hen", BLUE_GREEN)):
            for i in range(count):
                centre, radius = random.integers(16, 24, 2).tolist(), int(random.integers(9, 15))
                pixels = cv2.circle(soil(40, 40), centre, radius, colour, -1)
                light = cv2.resize(random.uniform(0.7, 1.2, (6, 6)), (40, 40))[..., None]
                path = tmp_path / "data" / split / label / f"{i}.png"
                write_photo(path, (pixels * light).astype(np.uint8))
    return tmp_path / "data"
