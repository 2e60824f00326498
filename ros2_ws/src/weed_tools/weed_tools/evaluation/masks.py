"""How well marked pixels agree with a frame's mask.

Both are arrays of one size: 0 is soil, 1 weed, 2 crop, and any other value some other plant.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_tools.evaluation.detection import are_counted

_SOIL, _WEED, _CROP, _OTHER = range(4)


class MaskCounts(NamedTuple):
    pixels: NDArray[np.int64]  # [true value, marked value]
    weeds: int
    weeds_hit: int


@dataclass(frozen=True)
class MaskScores:
    """Shares from 0 to 1. None where the masks hold nothing to measure it on."""

    vegetation_iou: float | None
    cover: float
    true_cover: float
    cover_error: float | None  # as a share of the true cover
    weeds_hit: float | None  # of the weeds, those with over half of their pixels marked as weed
    crop_harmed: float | None  # of the crop's pixels, those marked as weed
    mean_iou: float | None  # of soil, weed and crop


def compare_masks(marked: NDArray[Any], true: NDArray[Any]) -> MaskCounts:
    pairs = 4 * np.minimum(true, _OTHER).astype(np.uint8) + np.minimum(marked, _OTHER)
    pixels = np.bincount(pairs.ravel(), minlength=16).reshape(4, 4)
    count, regions, stats, _ = cv2.connectedComponentsWithStats((true == _WEED).view(np.uint8))
    hit_px = np.bincount(regions[marked == _WEED], minlength=count)[1:]
    counted = are_counted(stats[1:, :4], true.size)
    is_hit = 2 * hit_px > stats[1:, cv2.CC_STAT_AREA]
    return MaskCounts(pixels, int(counted.sum()), int((counted & is_hit).sum()))


def score_masks(frames: Iterable[MaskCounts]) -> MaskScores:
    """Over the pixels and weeds of all frames together; at least one."""
    pixels, weeds, weeds_hit = map(np.sum, zip(*frames, strict=True), [0] * 3)
    marked_px, true_px = pixels[:, _WEED:].sum(), pixels[_WEED:].sum()
    both = pixels.diagonal()[:_OTHER]
    either = (pixels.sum(axis=0) + pixels.sum(axis=1))[:_OTHER] - both
    # Masks with other values follow a scheme of their own, in which 1 need not be a weed.
    has_roles = not pixels[_OTHER].any()
    return MaskScores(
        vegetation_iou=_share(pixels[_WEED:, _WEED:].sum(), pixels.sum() - pixels[_SOIL, _SOIL]),
        cover=float(marked_px / pixels.sum()),
        true_cover=float(true_px / pixels.sum()),
        cover_error=_share(marked_px - true_px, true_px),
        weeds_hit=_share(weeds_hit, weeds) if has_roles else None,
        crop_harmed=_share(pixels[_CROP, _WEED], pixels[_CROP].sum()) if has_roles else None,
        mean_iou=float(np.mean(both[either > 0] / either[either > 0])) if has_roles else None,
    )


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
