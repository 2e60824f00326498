"""A mask: 0 or black is soil, and each connected region of one other value is a plant."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from weed_core.common.errors import BadImageError
from weed_tools.datasets.frames import TrueBoxes

# More values than this are soft edges or a photo, and every shade would count as plants.
_MAX_CLASSES = 32


def read_mask(path: Path, width: int, height: int) -> TrueBoxes:
    classes = read_mask_values(path, width, height)
    values = np.unique(classes[classes != 0])
    if len(values) > _MAX_CLASSES:
        raise BadImageError(
            f"cannot use the mask {path}: it has {len(values)} values besides soil's; "
            "give each class one value, without soft edges"
        )
    regions = [
        cv2.connectedComponentsWithStats((classes == value).astype(np.uint8))[2][1:, :4]
        for value in values
    ]
    return np.vstack([np.empty((0, 4)), *regions])


def read_mask_values(path: Path, width: int, height: int) -> NDArray[np.int32]:
    try:
        with Image.open(path) as mask:
            if mask.format == "JPEG":
                raise ValueError("JPEG blurs a mask's values; save the original as PNG")
            ImageOps.exif_transpose(mask, in_place=True)
            if mask.size != (width, height):
                raise ValueError(
                    f"it is {mask.width}x{mask.height} and its photo is {width}x{height}"
                )
            classes = _classes(mask)
    except UnidentifiedImageError as error:
        raise BadImageError(f"cannot use the mask {path}: not a picture") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadImageError(f"cannot use the mask {path}: {error}") from error
    return classes


def _classes(mask: Image.Image) -> NDArray[np.int32]:
    """A number for each pixel, which is 0 on soil."""
    if mask.mode != "P" and len(mask.getbands()) == 1:
        return np.array(mask).astype(np.int32)
    channels = np.array(mask.convert("RGBA"), np.int32)
    colours: NDArray[np.int32] = channels[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
    colours[channels[..., 3] == 0] = 0
    if mask.mode != "P":
        return colours
    # A palette's indices are the classes, unless an editor has moved black from the first place.
    indices = np.array(mask, np.int32)
    return colours if (colours == 0).any() and colours[indices == 0].all() else indices
