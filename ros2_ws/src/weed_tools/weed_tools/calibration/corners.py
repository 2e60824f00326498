"""Finding the board's corners in a picture. The board may be partly out of view."""

from itertools import product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within
from weed_tools.calibration.board import COLUMNS, MARKER_PLACES, MARKER_SHARE, MARKERS, ROWS

Numbers = NDArray[np.float64]

_MIN_CORNERS, _MIN_LINES = 8, 3
_SEARCH_SIDE_PX = 2000
# Smaller markers are read better from an enlarged picture.
_SMALL_MARKER_PX = 22
# As shares of a square. The markers on either side of a corner mirror each other, so a window that
# touches them is not pulled aside.
_WINDOW, _MAX_CORRECTION = 0.2, 0.15
_REFINING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 40, 0.002)
_MARKER_CORNERS = MARKER_SHARE / 2 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


class Corners(NamedTuple):
    places: Numbers  # (n, 2) on the board
    pixels: Numbers  # (n, 2) from the first pixel's middle
    square_px: float
    edge_px: float  # how wide the step from black to white is, in the worse direction


def find_corners(pixels: Pixels) -> Corners | None:
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    markers = _find_markers(grey)
    places, found, squares_px = [], [], []
    for place in product(range(1 - COLUMNS // 2, COLUMNS // 2), range(1 - ROWS // 2, ROWS // 2)):
        beside = np.flatnonzero(np.abs(MARKER_PLACES - place).max(axis=1) < 1).tolist()
        if not all(number in markers for number in beside):
            continue
        around = (MARKER_PLACES[beside, None] - place + _MARKER_CORNERS).reshape(-1, 2)
        seen = np.array([markers[number] for number in beside])
        homography = cv2.findHomography(around, seen.reshape(-1, 2))[0]
        square_px = _shortest_side_px(seen) / MARKER_SHARE
        if homography is not None and (corner := _refine(grey, homography[:2, 2], square_px)):
            places.append(place)
            found.append(corner)
            squares_px.append(square_px)
    lines = (len(set(axis)) for axis in zip(*places, strict=True))
    if len(places) < _MIN_CORNERS or min(lines) < _MIN_LINES:
        return None
    square_px = float(np.median(squares_px))
    edges_px = np.median([_edge_widths_px(grey, corner, square_px) for corner in found], axis=0)
    return Corners(np.array(places, float), np.array(found), square_px, float(edges_px.max()))


def _find_markers(grey: Pixels) -> dict[int, Numbers]:
    markers = _read_markers(fit_within(grey, _SEARCH_SIDE_PX), grey)
    sides_px = [_shortest_side_px(corners[None]) for corners in markers.values()]
    if max(grey.shape) <= _SEARCH_SIDE_PX and min(sides_px, default=0) < _SMALL_MARKER_PX:
        enlarged = cv2.resize(grey, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        markers |= _read_markers(enlarged, grey)
    return markers


def _read_markers(scaled: Pixels, grey: Pixels) -> dict[int, Numbers]:
    aruco: Any = cv2.aruco
    if hasattr(aruco, "ArucoDetector"):  # from OpenCV 4.7
        corners, numbers, _ = aruco.ArucoDetector(MARKERS).detectMarkers(scaled)
    else:
        corners, numbers, _ = aruco.detectMarkers(scaled, MARKERS)
    scale = np.divide(grey.shape, scaled.shape)[::-1]
    return {
        int(number): (square.reshape(4, 2) + 0.5) * scale - 0.5
        for number, square in zip(np.ravel(numbers) if len(corners) else (), corners, strict=True)
    }


def _shortest_side_px(markers: Numbers) -> float:
    return float(np.linalg.norm(markers - np.roll(markers, 1, axis=1), axis=2).min())


def _refine(grey: Pixels, guess: NDArray[Any], square_px: float) -> list[float] | None:
    if not ((guess > 1) & (guess + 1 < grey.shape[::-1])).all():
        return None
    reach = max(2, round(_WINDOW * square_px))
    # OpenCV gives back the start where it finds no corner, so even an exact guess must move.
    start = (guess - 0.01).astype(np.float32).reshape(1, 1, 2)
    corner = cv2.cornerSubPix(grey, start.copy(), (reach, reach), (-1, -1), _REFINING).ravel()
    correction = np.linalg.norm(corner - start)
    return corner.tolist() if 0 < correction < _MAX_CORRECTION * square_px else None


def _edge_widths_px(grey: Pixels, corner: list[float], square_px: float) -> list[float]:
    side = 2 * max(3, round(_WINDOW * square_px)) + 1
    patch = cv2.getRectSubPix(grey, (side, side), corner).astype(float)
    return [np.ptp(patch) / max(np.abs(slopes).max(), 1) for slopes in np.gradient(patch)]
