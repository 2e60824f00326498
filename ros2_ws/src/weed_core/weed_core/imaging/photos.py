"""Finding, reading and writing photo files."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from weed_core.common.errors import BadImageError, WeedscoutError, needs_extra
from weed_core.common.files import write_atomically
from weed_core.common.run_files import RUN_FILE
from weed_core.imaging.frame import MAX_PIXELS, TOO_LARGE, Pixels
from weed_core.imaging.photo_tags import PhotoTags, read_tags

WRITTEN_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
PHOTO_SUFFIXES = WRITTEN_SUFFIXES | {".jfif", ".heic", ".heif", ".hif"}
_HEIF_START = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", re.DOTALL)
_SOIL_RGB = (115, 90, 70)


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES


def is_clutter(name: str) -> bool:
    """Whether a file or folder is the operating system's and not the user's."""
    return name.startswith(".") or name == "__MACOSX"


def find_photos(path: Path) -> list[Path]:
    """The file itself, or all photos below a folder, with 2.jpg before 10.jpg."""
    if not path.exists():
        raise WeedscoutError(f"{path} does not exist")
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    for folder, subfolders, names in os.walk(path):
        # A run saved among the photos holds pictures with boxes drawn on them.
        subfolders[:] = [
            name
            for name in subfolders
            if not (is_clutter(name) or Path(folder, name, RUN_FILE).exists())
        ]
        found += (Path(folder, name) for name in names if not is_clutter(name))
    photos = sorted(filter(is_photo, found), key=_natural_order)
    if not photos:
        raise WeedscoutError(f"{path} holds no photos")
    return photos


def read_photo(path: Path, backdrop_rgb: tuple[int, int, int] = _SOIL_RGB) -> Pixels:
    """Upright and in sRGB. The backdrop shows where the photo is transparent."""
    with _opened(path) as photo:
        return _decode(photo, backdrop_rgb)


def read_tagged_photo(path: Path) -> tuple[Pixels, PhotoTags]:
    with _opened(path) as photo:
        tags = read_tags(photo)  # before it is turned, which rewrites its EXIF
        return _decode(photo, _SOIL_RGB), tags


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with path.open("rb") as file:
            if _HEIF_START.match(file.peek()):  # by content: phones also call these .jpg
                _load_heif_reader()
            with Image.open(file) as photo:
                yield photo
        return
    except UnidentifiedImageError:
        cause = "not a JPEG, PNG, HEIC, TIFF, WebP or BMP picture"
    except Image.DecompressionBombError:
        cause = TOO_LARGE
    # Pillow's PNG reader raises SyntaxError, and the HEIC reader the two after it.
    except (WeedscoutError, OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
    raise BadImageError(f"cannot read {path}: {cause}")


def write_photo(path: Path, pixels: Pixels, jpeg_quality: int = 95) -> None:
    if path.suffix.lower() not in WRITTEN_SUFFIXES:
        raise WeedscoutError(f"cannot write {path}: use .jpg, .png, .tif, .webp or .bmp")
    is_jpeg = path.suffix.lower() in (".jpg", ".jpeg")
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if is_jpeg else []
    encoded, content = cv2.imencode(path.suffix, pixels, options)
    if not encoded:
        raise BadImageError(f"cannot write {path}: the picture is too large for this format")
    write_atomically(path, content.data)


def as_jpeg(pixels: Pixels, quality: int) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def _load_heif_reader() -> None:
    """It turns a photo as the container says and clears the EXIF turn, which only repeats that."""
    with needs_extra("heic"):
        from pillow_heif import register_heif_opener
    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _decode(photo: Image.Image, backdrop_rgb: tuple[int, int, int]) -> Pixels:
    if photo.width * photo.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    ImageOps.exif_transpose(photo, in_place=True)
    profile = photo.info.get("icc_profile")
    if photo.mode == "F":
        raise ValueError("its samples are floating-point; save it with 8 or 16 bits")
    if photo.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    alpha = None
    if photo.has_transparency_data:
        photo = photo.convert("RGBA")
        alpha = photo.getchannel("A")
    if photo.mode not in ("RGB", "CMYK"):
        photo = photo.convert("RGB")
    if isinstance(profile, bytes):
        from weed_core.imaging.colour_profiles import to_srgb

        photo = to_srgb(photo, profile)
    if photo.mode != "RGB":
        photo = photo.convert("RGB")
    if alpha:
        photo = Image.composite(photo, Image.new("RGB", photo.size, backdrop_rgb), alpha)
    return np.frombuffer(photo.tobytes("raw", "BGR"), np.uint8).reshape(photo.height, -1, 3)


def _natural_order(path: Path) -> list[str | int]:
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]
