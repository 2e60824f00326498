"""A plant's picture as it is classified, kept and sent."""

import io
import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from weed_core.detection.detections import Polygon
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within

# Enough to train on, and for a person to tell the species.
_LONGEST_SIDE_PX = 320
_QUALITY = 88
_TOLERANCE_PX, _MAX_COMMENT_BYTES = 1.0, 65_000
# The training photos show a little ground around each plant.
_CROP_MARGIN = 1.15


def crop_plant(pixels: Pixels, box: list[int]) -> Pixels:
    """A view of the square around `box`, moved and if need be cut to lie inside the frame."""
    x, y, width, height = box
    side = round(max(width, height) * _CROP_MARGIN)

    def span(start: int, length: int, limit: int) -> slice:
        first = max(0, min(start - (side - length) // 2, limit - side))
        return slice(first, first + side)

    return pixels[span(y, height, pixels.shape[0]), span(x, width, pixels.shape[1])]


def portrait(picture: Pixels, outline: Sequence[Polygon] = ()) -> bytes:
    """A JPEG whose comment holds the outline, which is in the picture's pixels.

    So the pixels stay fit to teach with, and the outline follows wherever the file is moved.
    """
    small = fit_within(picture, _LONGEST_SIDE_PX)
    scaled = ((polygon * len(small) / len(picture)).astype(np.int32) for polygon in outline)
    polygons = [cv2.approxPolyDP(p, _TOLERANCE_PX, True).ravel().tolist() for p in scaled]
    comment = json.dumps({"outline": polygons}).encode()
    fits = polygons and len(comment) <= _MAX_COMMENT_BYTES
    photo, file = Image.fromarray(cv2.cvtColor(small, cv2.COLOR_BGR2RGB)), io.BytesIO()
    photo.save(file, "JPEG", quality=_QUALITY, comment=comment if fits else b"")
    return file.getvalue()


def outline_in(path: Path) -> list[Polygon]:
    """Empty for a photo that `portrait` did not make."""
    try:
        with Image.open(path) as photo:
            polygons = json.loads(photo.info["comment"])["outline"]
        return [np.array(polygon, np.int32).reshape(-1, 2) for polygon in polygons]
    except (OSError, KeyError, TypeError, ValueError):
        return []
