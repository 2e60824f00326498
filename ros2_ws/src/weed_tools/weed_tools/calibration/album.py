"""Reading the folders of photos of the board."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from weed_core.common.errors import WeedscoutError
from weed_core.common.parallel import map_photos
from weed_core.imaging.photos import read_photo
from weed_tools.calibration.corners import Corners, find_corners

MAX_PHOTOS = 100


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
