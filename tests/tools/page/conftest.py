import shutil

import pytest
from fastapi.testclient import TestClient

from tests.support.tapping import draw_frames
from weed_core.imaging.photos import find_photos
from weed_tools.page.app import label_app
from weed_tools.page.galleries import key_of
from weed_tools.page.tap_book import TapBook


@pytest.fixture(scope="session")
def drawn_frames(tmp_path_factory):
    return draw_frames(tmp_path_factory.mktemp("frames"))


@pytest.fixture
def plants(drawn_frames, tmp_path):
    """In the test's own folder."""
    return {
        tmp_path / path.name: found
        for path, found in drawn_frames.items()
        if shutil.copy(path, tmp_path)
    }


@pytest.fixture
def taps(plants):
    """As the page sends them, one for each plant."""
    return [
        {"photo": key_of(path), "x": x, "y": y, "label": label}
        for path, found in plants.items()
        for x, y, label in found
    ]


@pytest.fixture
def make_app(plants, tmp_path):
    def make_app(password=None):
        return label_app(tmp_path, find_photos(tmp_path), TapBook(tmp_path), "", password)

    return make_app


@pytest.fixture
def phone(make_app):
    return TestClient(make_app(), base_url="http://localhost")
