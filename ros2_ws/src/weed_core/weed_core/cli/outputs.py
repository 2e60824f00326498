"""Where pictures made from photos go."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from weed_core.errors import WeedscoutError


def mirror_into(folder: Path, photos: Sequence[Path], root: Path | None = None) -> dict[Path, Path]:
    """Each photo's place below `folder`, as below `root` or else the photos' common folder."""
    absolute = {photo: _absolute(photo) for photo in photos}
    if root is None:
        root = Path(os.path.commonpath([path.parent for path in absolute.values()]))
    return {photo: folder / path.relative_to(_absolute(root)) for photo, path in absolute.items()}


def refuse_overwriting(targets: Iterable[Path], photos: Iterable[Path], replace: bool) -> None:
    """`replace` allows replacing earlier results, but never the photos that are being read."""
    existing = [target for target in targets if target.exists()]
    inputs = {photo.resolve() for photo in photos} if existing else set()
    for target in existing:
        if target.resolve() in inputs:
            raise WeedscoutError(f"{target} is one of the input photos; write somewhere else")
        if not replace:
            raise WeedscoutError(f"{target} already exists; add --overwrite to replace it")


def _absolute(path: Path) -> Path:
    """Without "..", and without following links, which may lead anywhere."""
    return Path(os.path.normpath(path.absolute()))
