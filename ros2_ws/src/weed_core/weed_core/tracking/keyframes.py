"""Answering a frame without the network, while it shows what the last keyframe did.

A drive is mostly old ground. Whatever a plain shift of the keyframe does not explain, such as a
turn, perspective, a change of light or something that enters the view, calls for a new one.
"""

import cv2
import numpy as np

from weed_core.detection.detections import Detections
from weed_core.detection.outlines import overlap
from weed_core.imaging.frame import Pixels
from weed_core.tracking.matching import Vector
from weed_core.tracking.visibility import Thumbnail

# The most that lies between two keyframes, as a share of the frame and in time. The sprayer's
# geometry allows for both.
MAX_NEW_GROUND, MAX_WAIT_S = 0.25, 0.2
# Where the optical flow is measured, as shares of the part of the keyframe that is still in view.
_PROBES = np.array([(x, y) for x in (0.15, 0.5, 0.85) for y in (0.15, 0.5, 0.85)])
_PROBE_PX = 13, 13
_FLOW_CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03
# In the thumbnail's pixels. A third of the probes may lie on tall leaves, which move faster.
_MAX_MISFIT_PX, _MIN_FITTING_SHARE, _MIN_FITTING = 1.0, 0.66, 3
# A pixel is unexplained if it lies so many levels beyond all its neighbours in the keyframe.
# A moving picture may have this share of such, at the edges of those leaves.
_NOISE_LEVELS, _MAX_UNEXPLAINED_SHARE = 12, 0.01
_MIN_DETAIL_KEPT = 0.8  # blur leaves a pixel between its neighbours
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Keyframe:
    def __init__(self, thumbnail: Thumbnail, stamp_ns: int, detections: Detections) -> None:
        self.detections = detections
        self._thumbnail, self._stamp_ns = thumbnail, stamp_ns
        self._lowest = cv2.erode(thumbnail.colours, _NEIGHBOURS)
        self._highest = cv2.dilate(thumbnail.colours, _NEIGHBOURS)

    def shift_to(
        self, thumbnail: Thumbnail, stamp_ns: int, before: Vector, step: Vector
    ) -> Vector | None:
        """How far the picture has moved, in the frame's pixels. None if a keyframe is due.

        The frame before had moved by `before`, and by `step` from its own predecessor.
        """
        is_recent = 0 < stamp_ns - self._stamp_ns < MAX_WAIT_S * 1e9
        if not (is_recent and thumbnail.size == self._thumbnail.size):
            return None
        if self._is_too_far(before + 2 * step):
            return None
        shift = self._flow(thumbnail, (before + step) / thumbnail.scale)
        if shift is None or self._is_too_far(2 * shift * thumbnail.scale - before):
            return None
        return shift * thumbnail.scale if self._explains(thumbnail, shift) else None

    def _is_too_far(self, next_shift: Vector) -> bool:
        return bool(np.abs(next_shift / self._thumbnail.size).max() > MAX_NEW_GROUND)

    def _flow(self, thumbnail: Thumbnail, expected: Vector) -> Vector | None:
        """None unless the whole picture has moved alike."""
        sides = np.subtract(thumbnail.grey.shape[::-1], np.abs(expected))
        probes = (np.maximum(-expected, 0) + _PROBES * sides).astype(np.float32)
        places, are_found, _ = cv2.calcOpticalFlowPyrLK(
            self._thumbnail.grey,
            thumbnail.grey,
            probes,
            (probes + expected).astype(np.float32),
            winSize=_PROBE_PX,
            maxLevel=2,
            criteria=_FLOW_CRITERIA,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        shifts = (places - probes)[are_found.ravel() > 0].astype(float)
        if len(shifts) < _MIN_FITTING:
            return None
        median = np.sort(shifts, axis=0)[len(shifts) // 2]
        fitting = np.count_nonzero(np.hypot(*(shifts - median).T) <= _MAX_MISFIT_PX)
        return median if fitting >= max(_MIN_FITTING, _MIN_FITTING_SHARE * len(shifts)) else None

    def _explains(self, thumbnail: Thumbnail, shift: Vector) -> bool:
        right, down = np.rint(shift).astype(int).tolist()
        old, new = overlap(thumbnail.grey.shape, right, down)
        # Smoothed, since fine detail falls on the thumbnail's pixels differently in each frame.
        colours = cv2.GaussianBlur(thumbnail.colours, (3, 3), 0)[new]
        beyond = cv2.max(
            cv2.subtract(colours, self._highest[old]), cv2.subtract(self._lowest[old], colours)
        )
        is_explained = cv2.inRange(beyond, (0,) * 3, (_NOISE_LEVELS,) * 3)
        unexplained = 1 - cv2.countNonZero(is_explained) / is_explained.size
        if unexplained > (_MAX_UNEXPLAINED_SHARE if right or down else 0):
            return False
        return _detail(thumbnail.grey[new]) >= _MIN_DETAIL_KEPT * _detail(self._thumbnail.grey[old])


def _detail(grey: Pixels) -> float:
    """The change from pixel to pixel. A smear has one direction, so the lesser counts."""
    return min(cv2.norm(grey[1:], grey[:-1]), cv2.norm(grey[:, 1:], grey[:, :-1]))
