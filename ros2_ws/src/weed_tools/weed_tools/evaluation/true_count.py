"""How many plants a drive's labels show: those on ground that the frame before did not show.

Frames are matched by their features, so that the count owes nothing to our own tracker.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import BadImageError
from weed_core.common.parallel import map_photos
from weed_core.imaging.photos import read_photo
from weed_core.imaging.resize import fit_within
from weed_tools.datasets.frames import MarkedFrame
from weed_tools.evaluation.detection import are_counted

_LONGEST_SIDE_PX, _FEATURES = 800, 2000
# Unrelated frames agree on fewer than ten features by chance.
_MIN_AGREEING, _TOLERANCE_PX = 20, 6.0


class TrueCount(NamedTuple):
    plants: int
    unlinked_frames: int  # they share no ground with the one before, so all their plants count


class _Landmarks(NamedTuple):
    """In pixels of the shrunken frame."""

    size: tuple[int, ...]
    plants: NDArray[Any]
    features: NDArray[Any]
    descriptors: NDArray[Any] | None


def count_true_plants(
    frames: Iterable[MarkedFrame], report: Callable[[BadImageError], None]
) -> TrueCount:
    plants, unlinked, before = 0, 0, None
    for _, now in map_photos(_find_landmarks, frames, report):
        if before is None or (motion := _motion(now, before)) is None:
            plants += len(now.plants)
            unlinked += before is not None
        else:
            earlier = now.plants @ motion[:, :2].T + motion[:, 2]
            plants += int(((earlier < 0) | (earlier >= before.size)).any(axis=1).sum())
        before = now
    return TrueCount(plants, unlinked)


def _find_landmarks(frame: MarkedFrame) -> _Landmarks:
    pixels = read_photo(frame.path)
    height, width = pixels.shape[:2]
    boxes = frame.plants(width, height)
    boxes = boxes[are_counted(boxes, width * height)]
    grey = cv2.cvtColor(fit_within(pixels, _LONGEST_SIDE_PX), cv2.COLOR_BGR2GRAY)
    features, descriptors = cv2.ORB.create(_FEATURES).detectAndCompute(grey, None)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) * len(grey) / height
    return _Landmarks(grey.shape[::-1], centres, np.array([f.pt for f in features]), descriptors)


def _motion(now: _Landmarks, before: _Landmarks) -> NDArray[Any] | None:
    """The 2 x 3 matrix from this frame's pixels to the last one's."""
    if now.descriptors is None or before.descriptors is None:
        return None
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
    matches = matcher.match(now.descriptors, before.descriptors)
    if len(matches) < _MIN_AGREEING:
        return None
    here, there = np.array([(match.queryIdx, match.trainIdx) for match in matches]).T
    motion, agreeing = cv2.estimateAffinePartial2D(
        now.features[here], before.features[there], ransacReprojThreshold=_TOLERANCE_PX
    )
    return motion if agreeing.sum() >= _MIN_AGREEING else None
