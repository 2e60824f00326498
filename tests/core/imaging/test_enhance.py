import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import reference
from tests.support.data import CARROT_FRAMES
from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.enhance import ENHANCERS
from weed_core.imaging.enhance.quality import judge
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.imaging.resize import resize

FIELD = draw_field(640, 360).pixels[:360]
SHADOWED = cv2.convertScaleAbs(FIELD, alpha=0.45)
OVEREXPOSED = cv2.convertScaleAbs(FIELD, alpha=2.6)
STONES = resize(np.random.default_rng(0).integers(40, 220, (90, 160, 3), np.uint8), 640, 360)
BLURRED = cv2.GaussianBlur(FIELD, (0, 0), 3)


@pytest.mark.parametrize(
    ("pixels", "defects"),
    [
        (FIELD, []),
        (STONES, []),
        (SHADOWED, ["shadowed"]),
        (OVEREXPOSED, ["overexposed"]),
        (BLURRED, ["blurred"]),
        (cv2.blur(STONES, (1, 25)), ["blurred"]),
        (np.zeros_like(FIELD), ["shadowed", "blurred"]),
    ],
    ids=[
        "good",
        "stony",
        "shadowed",
        "overexposed",
        "out of focus",
        "smeared by driving",
        "lens cap",
    ],
)
def test_defects_are_recognised(pixels, defects):
    assert judge(pixels).defects == defects


@pytest.mark.parametrize("method", ENHANCERS)
@pytest.mark.parametrize("pixels", [FIELD, SHADOWED, OVEREXPOSED, FIELD[:129, :97]])
def test_agrees_with_the_formula(method, pixels):
    expected = reference.REFERENCES[method](pixels)
    agreement_db = cv2.PSNR(ENHANCERS[method]()(pixels), expected)
    assert agreement_db > 44
    assert agreement_db > cv2.PSNR(pixels, expected) + 5


@pytest.mark.data
@pytest.mark.parametrize("method", ENHANCERS)
def test_agrees_with_the_formula_on_a_real_frame(method):
    pixels = resize(read_photo(find_photos(CARROT_FRAMES)[3]), 816, 612)
    assert cv2.PSNR(ENHANCERS[method]()(pixels), reference.REFERENCES[method](pixels)) > 47


def _stripes(low, high, period=12):
    wave = (low + high) / 2 + (high - low) / 2 * np.sin(2 * np.pi * np.arange(240) / period)
    grey = np.clip(wave[None, :] + wave[:, None] - (low + high) / 2, 0, 255).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize(
    ("pixels", "alpha"),
    [(_stripes(80, 170), 0.5), (_stripes(30, 90), 0.65), (_stripes(170, 240), 0.35)],
    ids=["normal", "shadowed", "overexposed"],
)
def test_msrecr_takes_its_strength_from_the_exposure(pixels, alpha):
    result = ENHANCERS["msrecr"]()(pixels)

    def distance(candidate):
        return cv2.norm(result, reference.msrecr(pixels, alpha=candidate))

    assert min((0.35, 0.5, 0.65), key=distance) == alpha


def test_msrecr_weights_fine_detail_more_in_a_blurred_picture(monkeypatch):
    pixels = _stripes(80, 170)
    contrast = ENHANCERS["msrecr"]()(pixels).std()
    monkeypatch.setattr("weed_core.imaging.enhance.quality.BLURRED_SHARPNESS", 1.0)
    assert ENHANCERS["msrecr"]()(pixels).std() > contrast + 0.3


def test_msrcr_lifts_a_broad_shadow():
    pixels = np.hstack([FIELD, SHADOWED])
    result = ENHANCERS["msrcr"]()(pixels)
    assert result[:, 800:].mean() / result[:, :480].mean() > 0.8


@pytest.mark.parametrize("method", ENHANCERS)
def test_allocates_no_picture_after_the_first_frame(method):
    enhance, pixels = ENHANCERS[method](), resize(FIELD, 1280, 720)
    enhance(pixels)
    tracemalloc.start()
    enhance(pixels)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < pixels.nbytes / 15


@pytest.mark.parametrize("method", ENHANCERS)
@given(shapes=st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=3))
def test_any_size_works_whatever_came_before(method, shapes):
    used = ENHANCERS[method]()
    for height, width in shapes:
        pixels = FIELD[40 : 40 + height, 300 : 300 + width]
        before = pixels.copy()
        result = used(pixels)
        assert result.shape == pixels.shape
        assert np.array_equal(result, ENHANCERS[method]()(pixels))
        assert np.array_equal(pixels, before)
