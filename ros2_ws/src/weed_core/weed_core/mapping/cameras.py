"""What keeps the plants and the ground of several cameras apart."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from weed_core.common.cameras import IDS_PER_CAMERA
from weed_core.detection.detections import Detections
from weed_core.geometry.ground import GroundProjector, Points, as_pairs
from weed_core.mapping.revisits import RECENT_DIAGONALS


def with_own_ids(detections: Detections, camera_number: int) -> Detections:
    if not (first := camera_number * IDS_PER_CAMERA):
        return detections
    return replace(
        detections,
        ids=detections.ids + first,
        unsettled=frozenset(first + plant for plant in detections.unsettled),
        repeated=frozenset(first + plant for plant in detections.repeated),
    )


@lru_cache(maxsize=64)
def unshared_outline(ground: GroundProjector, working: tuple[GroundProjector, ...]) -> Points:
    """What is left of its view beside the strips of wider ones, so that areas can be added up.

    A camera far ahead or behind makes a pass of its own, which adds both ground and plants.
    """
    by_width = sorted(working, key=lambda other: -np.ptp(other.outline.imag))
    right, left = whole = _strip(ground)
    for other in by_width[: by_width.index(ground)]:
        if abs((other.middle - ground.middle).real) <= RECENT_DIAGONALS * ground.diagonal_m:
            its_right, its_left = _strip(other)
            if its_right <= right:
                right = max(right, its_left)
            else:
                left = min(left, its_right)
    if (right, left) == whole:
        return ground.outline
    rear, front = ground.outline.real.min() - 1, ground.outline.real.max() + 1
    band = np.array([[rear, right], [front, right], [front, left], [rear, left]], np.float32)
    area_m2, corners = cv2.intersectConvexConvex(as_pairs(ground.outline).astype("f4"), band)
    if right >= left or not area_m2:
        return np.empty(0, complex)
    return np.asarray(corners.reshape(-1, 2).astype(float) @ np.array([1, 1j]))


def _strip(ground: GroundProjector) -> tuple[float, float]:
    return ground.outline.imag.min(), ground.outline.imag.max()
