"""Which patches of green make a plant.

What a small patch is depends on its company. Among many clear patches it is a plant of its own.
Near one large or ragged plant it is more often a loose leaf or a speck. So each frame is judged by
what it shows, and the sparser it is, the more patches are joined or dropped.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detection.greenness import above
from weed_core.detection.patches import Patches, join, row_runs
from weed_core.imaging.frame import Pixels

# A pixel or two of clear green may be noise, or where two colours meet.
_MIN_PROOFS = 3

# A patch is distinct from this size on, as its mean greenness crosses this range.
_DISTINCT_FRACTION = 0.0005
_DISTINCT_LEVELS = (56, 72)
# Several patches at the frame's edge may be the leaves of one neighbour.
_CUT_WEIGHT = 0.6
# So many distinct patches make a frame wholly sparse, and wholly crowded.
_SPARSE, _CROWDED = 3, 5
# Patches that huddle are one plant's leaves. From not counting to counting in full, as their root
# mean square distance from their middle, in shares of the frame. An even stand has 0.41.
_SPREADS = (0.14, 0.24)
_LARGEST_WEIGHT = 4

# The rest holds in a sparse frame, and fades as the frame fills.
# Pairs run from fine leaves to broad ones, by their mean width as a share of the frame. Broad
# leaves hold together unaided, so a patch beside them is more likely another plant.
_LEAF_WIDTHS = (0.06, 0.12)
# Leaves are one plant where they cover this share of the ground within this reach.
_LEAF_COVER, _LEAF_REACHES = 0.15, (0.02, 0.006)
# With fewer patches than this in the frame, no plant is in many pieces, and the reach shrinks.
_RAGGED_PATCHES = 6
# A stalk joins leaves although it is fainter than their outline, by up to this share.
_STALK_FAINTNESS = (0.0, 0.55)
# The least green that a plant has, as a share of the largest plant's.
_MIN_SHARE, _MIN_SHARE_IF_CUT = 0.15, 0.5
# A whole plant of this mean greenness and size is kept, however large its neighbour.
_VIVID_LEVELS, _VIVID_FRACTIONS = (72, 50), (0.004, 0.001)


def group_plants(
    levels: Pixels, outline: float, proof: Pixels, is_drive: bool
) -> NDArray[np.int64]:
    """Each plant's corners. `proof` marks the pixels that are surely leaf, at least one.

    What the edge of a photo cuts is mostly its subject's neighbour. On a drive it counts in full.
    """
    mask = above(levels, outline)
    runs = row_runs(mask, levels, proof)
    patches = join(runs, mask)
    leaf_width = runs.area.mean() / math.sqrt(mask.size)
    if sparseness := _sparseness(patches):
        reach = sparseness * float(np.interp(leaf_width, _LEAF_WIDTHS, _LEAF_REACHES))
        reach *= min(1, len(patches.area) / _RAGGED_PATCHES)
        faintness = sparseness * float(np.interp(leaf_width, _LEAF_WIDTHS, _STALK_FAINTNESS))
        stalks = above(levels, (1 - faintness) * outline)
        patches = join(runs, cv2.bitwise_or(stalks, _dense(mask, reach)))

    proven, cut = patches.proofs >= _MIN_PROOFS, patches.is_cut & (not is_drive)
    min_share = sparseness * np.where(cut, _MIN_SHARE_IF_CUT, _MIN_SHARE)
    large = patches.mass >= min_share * patches.mass[proven].max(initial=0)
    vivid = patches.mass / patches.area > np.interp(leaf_width, _LEAF_WIDTHS, _VIVID_LEVELS)
    vivid &= patches.box_fraction >= np.interp(leaf_width, _LEAF_WIDTHS, _VIVID_FRACTIONS)
    return np.asarray(patches.corners[proven & (large | (vivid & ~cut))])


def _sparseness(patches: Patches) -> float:
    """From 0 to 1, without a step, so that like frames of a drive give like detections."""
    largest = patches.mass.argmax()
    centres = (patches.corners[:, :2] + patches.corners[:, 2:]) / 2
    start, end = patches.corners[largest].reshape(2, 2)
    apart = ((centres < start) | (centres > end)).any(axis=1)
    weights = np.interp(patches.mass / patches.area, _DISTINCT_LEVELS, (0, 1))
    weights *= apart & (patches.box_fraction >= _DISTINCT_FRACTION)
    distinct = weights @ np.where(patches.is_cut, _CUT_WEIGHT, 1)

    weights[largest] = _LARGEST_WEIGHT
    weights /= weights.sum()
    places = centres / patches.frame_size
    spread = math.sqrt(weights @ ((places - weights @ places) ** 2).sum(axis=1))
    crowd = distinct * np.interp(spread, _SPREADS, (0, 1))
    return float(np.interp(crowd, (_SPARSE, _CROWDED), (1, 0)))


def _dense(mask: Pixels, reach: float) -> Pixels:
    """By cover and not by distance, or a trail of specks would chain neighbours together."""
    side = 2 * round(reach * math.sqrt(mask.size)) + 1
    cover = cv2.blur(cv2.blur(mask, (side, side)), (side, side))
    return above(cover, 255 * _LEAF_COVER)
