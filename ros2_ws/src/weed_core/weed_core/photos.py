"""Finding, reading and writing photo files."""

import os
import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from weed_core.errors import BadImageError, WeedscoutError
from weed_core.files import write_atomically
from weed_core.frame import Pixels

# HEIC is listed so that such photos are reported as unreadable instead of passed over.
PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".heic", ".heif"}
MAX_PIXELS = 150_000_000
RUN_FILE = "weedscout-run.json"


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


def read_photo(path: Path) -> Pixels:
    try:
        with Image.open(path) as photo:
            return _decode(photo)
    except UnidentifiedImageError:
        cause = "not a JPEG, PNG, TIFF, WebP or BMP picture"
    except Image.DecompressionBombError:
        cause = f"larger than {MAX_PIXELS // 10**6} megapixels"
    except (OSError, ValueError, SyntaxError) as error:  # Pillow's PNG reader raises the last
        cause = getattr(error, "strerror", None) or str(error)
    raise BadImageError(f"cannot read {path}: {cause}")


def write_photo(path: Path, pixels: Pixels, jpeg_quality: int = 95) -> None:
    if not (is_photo(path) and cv2.haveImageWriter(path.suffix)):
        raise WeedscoutError(f"cannot write {path}: use .jpg, .png, .tif, .webp or .bmp")
    is_jpeg = path.suffix.lower() in (".jpg", ".jpeg")
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if is_jpeg else []
    encoded, content = cv2.imencode(path.suffix, pixels, options)
    if not encoded:
        raise BadImageError(f"cannot write {path}: the picture is too large for this format")
    write_atomically(path, content.data)


def _decode(photo: Image.Image) -> Pixels:
    if photo.width * photo.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    ImageOps.exif_transpose(photo, in_place=True)
    if photo.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.mode != "RGB":
        photo = photo.convert("RGBA").convert("RGB")
    return np.frombuffer(photo.tobytes("raw", "BGR"), np.uint8).reshape(photo.height, -1, 3)


def _natural_order(path: Path) -> list[str | int]:
    pieces = re.split(r"(\d+)", str(path))
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]
