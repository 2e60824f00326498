"""Photos as people have them give the answers of clean ones."""

import struct
import subprocess
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from tests.support.command import json_lines, read_run, weedscout
from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, disc, draw_plants
from weed_core.common.errors import BadImageError
from weed_core.detection.opening import detect_plants
from weed_core.detection.region_of_interest import RegionOfInterest
from weed_core.imaging.photos import read_photo, write_photo

# Linear sRGB to linear Display P3, and P3's primaries as a profile gives them, under D50.
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])
P3_XYZ = {
    b"rXYZ": (0.51512, 0.24120, -0.00105),
    b"gXYZ": (0.29198, 0.69225, 0.04189),
    b"bXYZ": (0.15710, 0.06657, 0.78407),
}


def p3_profile():
    """Display P3 is sRGB with other primaries."""
    content = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for tag, xyz in P3_XYZ.items():
        (start,) = struct.unpack_from(">I", content, content.index(tag) + 4)
        struct.pack_into(">3i", content, start + 8, *(round(v * 65536) for v in xyz))
    return bytes(content).replace("sRGB".encode("utf-16-be"), "P3  ".encode("utf-16-be"))


def in_p3(photo):
    values = np.asarray(photo) / 255
    linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92) @ TO_P3.T
    values = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return Image.fromarray((values * 255).round().astype(np.uint8))


def sideways(photo, path, **options):
    """As a phone stores it. In HEIC the turn then stands both in the container and in EXIF."""
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = photo.rotate(90, expand=True)
    if path.suffix.lower() == ".heic":
        heif = pillow_heif.from_bytes("RGB", turned.size, turned.tobytes())
        heif.info.update(options)
        heif.save(path, exif=exif.tobytes(), quality=90, enc_params={"preset": "ultrafast"})
    else:
        turned.save(path, exif=exif, quality=95, **options)


def misnamed_heic(photo, path):
    sideways(photo, heic := path.with_suffix(".heic"))
    heic.rename(path)


def deep(photo, path):
    cv2.imwrite(str(path), np.asarray(photo)[..., ::-1].astype(np.uint16) * 257)


def from_a_phone(photo, path):
    sideways(in_p3(photo), path, icc_profile=p3_profile())


KINDS = {
    "IMG 1.JPG": sideways,
    "turned.tif": sideways,
    "turned.webp": sideways,
    "IMG_2.HEIC": from_a_phone,
    "p3.jpeg": from_a_phone,
    "heic.jpg": misnamed_heic,
    "deep.png": deep,
    "deep.tiff": deep,
    "Maïs 玉米.png": lambda photo, path: photo.convert("RGBA").save(path),
    "print.jfif": lambda photo, path: photo.convert("CMYK").save(path, quality=95),
    "print.TIF": lambda photo, path: photo.convert("CMYK").save(path),
    "bad profile.png": lambda photo, path: photo.save(path, icc_profile=b"junk"),
}


def write_kinds(folder, pixels):
    folder.mkdir(parents=True)
    for name, save in KINDS.items():
        save(Image.fromarray(pixels[..., ::-1]), folder / name)
    for name in (".DS_Store", "._IMG_2.HEIC", "Thumbs.db", "desktop.ini", "IMG_2.AAE"):
        (folder / name).write_bytes(b"\0\5\26\7")
    return folder


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_gives_the_upright_picture_in_srgb(tmp_path, name):
    pixels = np.hstack([np.full((64, 48, 3), c, np.uint8) for c in (YELLOW_GREEN, BLUE_GREEN)])
    pixels[:16] //= 2
    KINDS[name](Image.fromarray(pixels[..., ::-1]), tmp_path / name)
    assert np.median(np.abs(read_photo(tmp_path / name) - pixels.astype(int)).max(axis=2)) <= 6


def test_what_lies_under_the_alpha_does_not_decide(tmp_path):
    pixels = draw_plants(3)
    alpha = np.full(pixels.shape[:2], 255, np.uint8)
    alpha[:, 320:] = 0
    cv2.imwrite(str(tmp_path / "hidden.png"), np.dstack([pixels, alpha]))
    cv2.imwrite(str(tmp_path / "black.png"), np.dstack([pixels * (alpha[..., None] > 0), alpha]))
    assert np.array_equal(read_photo(tmp_path / "hidden.png"), read_photo(tmp_path / "black.png"))
    found = detect_plants(read_photo(tmp_path / "hidden.png"))
    assert found == pytest.approx(detect_plants(draw_plants(2)), abs=2)


def test_a_mask_may_be_a_transparent_layer(tmp_path):
    layer = np.zeros((100, 100, 4), np.uint8)
    layer[80:, :, 3] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), layer)
    assert RegionOfInterest(str(tmp_path / "mask.png")).window == (0, 0, 100, 80)


def test_a_cut_heic_is_refused_by_name(tmp_path):
    sideways(Image.fromarray(disc(BLUE_GREEN)), path := tmp_path / "a.heic")
    content = path.read_bytes()
    for length in range(0, len(content) - 50, 50):
        path.write_bytes(content[:length])
        with pytest.raises(BadImageError, match=r"a\.heic"):
            read_photo(path)


def test_only_heic_photos_need_the_extra(tmp_path):
    write_photo(tmp_path / "in" / "a.jpg", disc(BLUE_GREEN))
    sideways(Image.fromarray(disc(BLUE_GREEN)), tmp_path / "in" / "b.heic")
    script = (
        "import sys; sys.modules['pillow_heif'] = None; import weed_tools.cli.main as m; m.main()"
    )
    command = [sys.executable, "-c", script, "enhance", tmp_path / "in", tmp_path / "out"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "b.heic" in result.stderr and "'.[heic]'" in result.stderr
    assert (tmp_path / "out" / "a.jpg").exists()


def test_the_commands_take_every_kind(tmp_path, colour_model):
    data, model, count = tmp_path / "data", ("--model", colour_model), len(KINDS)
    maize = write_kinds(data / "Maize", disc(YELLOW_GREEN, size=128))
    write_kinds(data / "Fat_Hen", disc(BLUE_GREEN, size=128))

    named = json_lines(weedscout("classify", data, "--json", *model).stdout)
    assert [line["label"] for line in named] == ["Fat_Hen"] * count + ["Maize"] * count
    weedscout("scan", maize, "--out", tmp_path / "run", *model)
    found = [[plant["label"] for plant in f["detections"]] for f in read_run(tmp_path / "run")]
    assert found == [["Maize"]] * count
    weedscout("enhance", maize, tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == count
    assert (tmp_path / "out" / "IMG_2.HEIC.jpg").exists()
