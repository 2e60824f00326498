"""The photos of the board: choosing them from a source, and reading their folders."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.parallel import map_photos
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import read_photo
from weed_tools.calibration.corners import Corners, find_corners

MAX_PHOTOS = 100
# Sharp edges are two to four pixels wide. A near board may be a little out of focus.
_MAX_EDGE_PX, _MAX_EDGE_SHARE = 5.5, 0.12
# As shares of the frame's longer side.
_MAX_TREMBLE, _MIN_NOVELTY = 0.006, 0.04
# A rolling shutter shears a moving board, and one on its way to the floor is not flat yet.
_REST_NS = 500_000_000


class BoardPhotos(NamedTuple):
    size: tuple[int, int]
    flat: dict[Path, Corners]
    tilted: dict[Path, Corners]


def read_album(
    flat: Sequence[Path], tilted: Sequence[Path], warn: Callable[[str], None]
) -> BoardPhotos:
    """Photos that cannot be used are named and left out."""
    if len(flat) + len(tilted) > MAX_PHOTOS:
        raise WeedscoutError(f"{len(flat) + len(tilted)} photos are too many: keep {MAX_PHOTOS}")
    if {path.resolve() for path in flat} & {path.resolve() for path in tilted}:
        raise WeedscoutError("the flat and the tilted photos need separate folders")
    seen = dict(map_photos(_look, [*flat, *tilted], lambda error: warn(str(error))))
    sizes = Counter(size for size, corners in seen.values() if corners)
    if not sizes:
        raise WeedscoutError(
            "no photo shows the board of `weedscout calibrate board`: it must be sharp and not "
            "mirrored, with squares of 20 pixels or more"
        )
    size, usable = sizes.most_common(1)[0][0], {}
    for path, (its_size, corners) in seen.items():
        if its_size != size:
            warn(
                "{} is {}x{} and the others are {}x{}, so it is left out".format(
                    path, *its_size, *size
                )
            )
        elif not corners:
            warn(f"{path} shows too little of the board, so it is left out")
        else:
            usable[path] = corners
    if flat[0] not in usable:
        raise WeedscoutError(
            f"{flat[0]} must be usable: the first flat photo says where forward is. Take it again"
        )
    return BoardPhotos(
        size, *({p: usable[p] for p in group if p in usable} for group in (flat, tilted))
    )


def _look(path: Path) -> tuple[tuple[int, int], Corners | None]:
    pixels = read_photo(path)
    return (pixels.shape[1], pixels.shape[0]), find_corners(pixels)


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
