import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.pictures import draw_plants
from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.imaging.photos import find_photos, read_photo

PIXELS = draw_plants(3)
PHOTO = Image.fromarray(PIXELS[..., ::-1])


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.JPG", "RGB"),
        ("a.jpg", "CMYK"),
        ("Maïs 玉米.png", "RGBA"),
        ("a.png", "P"),
        ("a.webp", "RGB"),
        ("a.tiff", "RGB"),
    ],
)
def test_usual_formats_give_the_same_pixels(tmp_path, name, mode):
    PHOTO.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name, quality=95)
    assert np.abs(read_photo(tmp_path / name) - PIXELS.astype(int)).mean() < 3


def test_16_bit_grey_is_scaled_not_clipped(tmp_path):
    Image.fromarray(np.full((4, 4), 100 * 257, np.uint16)).save(tmp_path / "a.png")
    assert (read_photo(tmp_path / "a.png") == 100).all()


def test_a_photo_stored_sideways_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PHOTO.rotate(90, expand=True).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_photo(tmp_path / "a.png"), PIXELS)


def test_a_photo_past_the_limit_is_refused(tmp_path):
    Image.new("1", (13000, 12000)).save(tmp_path / "a.png")
    with pytest.raises(BadImageError, match="150 megapixels"):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@given(position=st.floats(0, 1, exclude_max=True), junk=st.binary(max_size=4), cut=st.booleans())
def test_a_damaged_photo_is_read_or_refused_by_name(tmp_path_factory, kind, position, junk, cut):
    PHOTO.resize((16, 12)).save(buffer := io.BytesIO(), kind)
    content = buffer.getvalue()
    at = int(position * len(content))
    path = tmp_path_factory.getbasetemp() / "damaged.jpg"
    path.write_bytes(content[:at] + junk + (b"" if cut else content[at + len(junk) :]))
    try:
        assert read_photo(path).shape[2] == 3
    except BadImageError as error:
        assert "damaged.jpg" in str(error)


def test_folders_are_read_in_counting_order_without_clutter(tmp_path):
    clutter = ["._2.jpg", ".DS_Store", "Thumbs.db", "__MACOSX/1.jpg", ".cache/1.jpg"]
    run = ["run/weedscout-run.json", "run/annotated/0.jpg"]
    for name in ["10.jpg", "2.JPG", "sub/1.png", *clutter, *run]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_photos(tmp_path) == [tmp_path / name for name in ("2.JPG", "10.jpg", "sub/1.png")]


def test_a_folder_without_photos_is_named(tmp_path):
    with pytest.raises(WeedscoutError, match="holds no photos"):
        find_photos(tmp_path)
