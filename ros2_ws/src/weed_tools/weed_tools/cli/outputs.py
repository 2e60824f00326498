"""Where pictures made from photos go."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import first_among


def mirror_into(folder: Path, photos: Sequence[Path], root: Path | None = None) -> dict[Path, Path]:
    """Each photo's place below `folder`, as below `root` or else the photos' common folder."""
    absolute = {photo: _absolute(photo) for photo in photos}
    if root is None:
        root = Path(os.path.commonpath([path.parent for path in absolute.values()]))
    return {
        photo: writable(folder / path.relative_to(_absolute(root)))
        for photo, path in absolute.items()
    }


def writable(path: Path) -> Path:
    """a.heic becomes a.heic.jpg, since a.jpg may be another photo."""
    from weed_core.imaging.photos import WRITTEN_SUFFIXES

    return path if path.suffix.lower() in WRITTEN_SUFFIXES else Path(f"{path}.jpg")


def refuse_overwriting(
    targets: Iterable[Path], inputs: Iterable[Path | None], replace: bool
) -> None:
    """`replace` allows replacing earlier results, but never what is being read."""
    existing = [target for target in targets if target.exists()]
    if target := first_among(existing, filter(None, inputs)):
        raise WeedscoutError(f"{target} is one of the input photos or files; write somewhere else")
    if existing and not replace:
        raise WeedscoutError(f"{existing[0]} already exists; add --overwrite to replace it")


def _absolute(path: Path) -> Path:
    """Without "..", and without following links, which may lead anywhere."""
    return Path(os.path.normpath(path.absolute()))
