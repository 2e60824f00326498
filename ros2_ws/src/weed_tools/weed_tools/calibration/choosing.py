"""Choosing the frames of a source that are worth keeping as photos of the board."""

import numpy as np

from weed_core.imaging.frame import Frame
from weed_tools.calibration.corners import Corners, find_corners

# Sharp edges are two to four pixels wide. A near board may be a little out of focus.
_MAX_EDGE_PX, _MAX_EDGE_SHARE = 5.5, 0.12
# As shares of the frame's longer side.
_MAX_TREMBLE, _MIN_NOVELTY = 0.006, 0.04
# A rolling shutter shears a moving board, and one on its way to the floor is not flat yet.
_REST_NS = 500_000_000


class Chooser:
    def __init__(self) -> None:
        self.kept: list[Corners] = []
        self._resting: Corners | None = None
        self._since_ns = 0

    def objection(self, frame: Frame) -> str:
        """Empty for a frame to keep."""
        corners, side_px = find_corners(frame.pixels), max(frame.pixels.shape)
        if not corners:
            return "no board in view"
        if not self._resting or _moved_px(self._resting, corners) > _MAX_TREMBLE * side_px:
            self._resting, self._since_ns = corners, frame.stamp_ns
        if any(_moved_px(old, corners) < _MIN_NOVELTY * side_px for old in self.kept):
            return "move the board to a new place"
        if not frame.is_photo and frame.stamp_ns - self._since_ns < _REST_NS:
            return "hold the board still"
        if corners.edge_px > max(_MAX_EDGE_PX, _MAX_EDGE_SHARE * corners.square_px):
            return "the board is blurred: give it more light, or check the focus"
        self.kept.append(corners)
        return ""


def whereabouts(corners: Corners, frame: Frame) -> str:
    across, down = (3 * corners.pixels.mean(axis=0) / frame.pixels.shape[1::-1]).astype(int)
    return f"{('top', 'middle', 'bottom')[down]} {('left', 'centre', 'right')[across]}"


def _moved_px(old: Corners, new: Corners) -> float:
    olds, news = np.nonzero((old.places[:, None] == new.places).all(axis=2))
    moves_px = np.linalg.norm(old.pixels[olds] - new.pixels[news], axis=1)
    return float(moves_px.max()) if len(moves_px) else np.inf
