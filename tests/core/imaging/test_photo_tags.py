from datetime import datetime, timezone

import numpy as np
import pytest
from PIL.TiffImagePlugin import IFDRational

from tests.support.geotags import fix, write_tagged
from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.imaging.photo_tags import PhotoScale
from weed_core.imaging.photos import read_tagged_photo

HERE, NOTHING = fix(52.14, 9.93), IFDRational(0, 0)
# An APS-C camera that gives no equivalent focal length: 6000 px across 22.3 mm.
REFLEX = {"FocalLength": 18.0, "ExifImageWidth": 6000, "FocalPlaneXResolution": 6834.0}


@pytest.fixture
def tags_of(tmp_path):
    def read(size=(48, 36), name="photo.jpg", **tags):
        pixels = np.zeros((*size[::-1], 3), np.uint8)
        return read_tagged_photo(write_tagged(tmp_path / name, pixels, **tags))[1]

    return read


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.heic"])
def test_a_turned_photo_keeps_its_position_in_each_format(tags_of, name):
    pytest.importorskip("pillow_heif").register_heif_opener()
    tags = tags_of(name=name, Orientation=6, GPSHPositioningError=3.5, **fix(-33.71, -60.52))
    assert tags.position == (-33.71, -60.52, 3.5)


@pytest.mark.parametrize(
    ("changes", "position"),
    [
        ({}, (52.14, 9.93, 5)),
        ({"GPSLatitude": (52, 8.4, NOTHING), "GPSHPositioningError": 0.0}, (52.14, 9.93, 5)),
        (fix(0, 9.93), (0, 9.93, 5)),
        (fix(0, 0), None),
        (fix(91, 0), None),
        ({"GPSStatus": "V"}, None),
        ({"GPSLatitude": (NOTHING,) * 3}, None),  # as Android hands out a photo
        ({"GPSLatitudeRef": None}, None),
        ({"GPSLatitudeRef": ""}, None),
        ({"GPSLongitude": None}, None),
    ],
)
def test_only_a_real_fix_is_a_position(tags_of, changes, position):
    assert tags_of(**HERE | changes).position == position


@pytest.mark.parametrize(
    "tags",
    [
        {"DateTimeOriginal": "2026:05:12 11:30:05", "OffsetTimeOriginal": "+02:00"},
        {"DateTimeOriginal": "2026:05:12 11:30:05"}
        | {"GPSDateStamp": "2026:05:12", "GPSTimeStamp": (9, 30, 5)},
    ],
)
def test_the_time_is_in_the_photos_own_zone(tags_of, tags):
    assert tags_of(**tags).taken_s == datetime(2026, 5, 12, 9, 30, 5, 0, timezone.utc).timestamp()


@pytest.mark.parametrize(
    ("size", "tags", "ground"),
    [
        ((36, 24), {"FocalLengthIn35mmFilm": 36}, 1 * 24 / 36),
        ((48, 36), {"FocalLengthIn35mmFilm": 26}, 34.6 / 26 * 26.0 / 26),
        ((36, 48), {"FocalLengthIn35mmFilm": 26, "DigitalZoomRatio": NOTHING}, 34.6 / 26),
        ((48, 27), {"FocalLengthIn35mmFilm": 26}, 34.6 / 26 * 27 / 36),
        ((36, 36), {"FocalLengthIn35mmFilm": 26}, 1),
        ((36, 24), REFLEX, 22.3 / 18 * 14.87 / 18),
        ((36, 24), REFLEX | {"FocalPlaneXResolution": 72.0}, "no sensor size"),
        ((48, 36), {"FocalLength": 4.2, "FocalLengthIn35mmFilm": 0}, "no sensor size"),
        ((48, 36), {"FocalLengthIn35mmFilm": 26, "DigitalZoomRatio": 2.0}, "digital zoom"),
        ((48, 36), {}, "no focal length"),
    ],
)
def test_the_lens_gives_the_ground_in_view(tags_of, size, tags, ground):
    expected = ground if isinstance(ground, str) else pytest.approx(ground, rel=0.005)
    assert tags_of(size, **tags).ground_at_1_m_m2 == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_exif_gives_no_other_error(tmp_path):
    pixels, random = np.zeros((8, 8, 3), np.uint8), np.random.default_rng(0)
    path = write_tagged(tmp_path / "a.jpg", pixels, DateTimeOriginal="x", **HERE, **REFLEX)
    whole = np.fromfile(path, np.uint8)
    start, positions = path.read_bytes().index(b"Exif") + 6, set()
    for _ in range(300):
        damaged = whole.copy()
        damaged[start + random.integers(250, size=2)] = random.integers(256, size=2)
        damaged.tofile(path)
        try:
            positions.add(read_tagged_photo(path)[1].position)
        except BadImageError:
            continue
    assert {None, (52.14, 9.93, 5)} <= positions
    assert all(abs(y) <= 90 and abs(x) <= 180 for y, x, _ in positions - {None})


@pytest.mark.parametrize("scale", [(1, 1), (0, None), (float("nan"), None), (None, 2500)])
def test_an_impossible_scale_is_refused(scale):
    with pytest.raises(WeedscoutError, match=r"height|quadrat"):
        PhotoScale(*scale)
