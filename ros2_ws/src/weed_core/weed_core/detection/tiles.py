"""Cutting a frame into tiles, for weeds that stand among other vegetation."""

from itertools import pairwise

import numpy as np

from weed_core.detection.detections import Boxes
from weed_core.imaging.frame import Pixels


def lay_tiles(pixels: Pixels, rows: int, min_side: int) -> Boxes:
    """Nearly square tiles that cover the frame once, `rows` of them along its shorter side.

    There are fewer where they would be smaller than `min_side`, which would blur them.
    """
    height, width = pixels.shape[:2]
    shorter = min(height, width)
    side = max(min_side, shorter / max(1, min(rows, shorter // min_side)))
    xs, ys = (
        np.linspace(0, length, 1 + max(1, round(length / side))).round().astype(int)
        for length in (width, height)
    )
    tiles = [
        (x, y, right - x, bottom - y) for y, bottom in pairwise(ys) for x, right in pairwise(xs)
    ]
    return np.array(tiles, np.int32)


def crop_tile(pixels: Pixels, box: list[int]) -> Pixels:
    x, y, width, height = box
    return pixels[y : y + height, x : x + width]
