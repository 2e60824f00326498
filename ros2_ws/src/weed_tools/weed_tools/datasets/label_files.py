"""What the readers of label files share: their text, and finding the photos that they name."""

import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import find_photos
from weed_core.runs.example import split_within

LABEL_FOLDERS = ("labels", "annotations")


class PhotoLocator:
    """A name is relative to the label file, or else is looked for below the data set's folder."""

    def __init__(self, label_file: Path) -> None:
        self._label_file = label_file
        self._folder = folder = label_file.parent
        in_own_folder = folder.resolve().name.lower() in LABEL_FOLDERS
        self._root = folder.resolve().parent if in_own_folder else folder

    def __call__(self, name: str) -> Path:
        """A photo that is nowhere gets a path all the same, so that reading it names it."""
        relative = Path(name.strip().replace("\\", "/"))
        for folder in (self._folder, self._root / "images", self._root):
            if (folder / relative).is_file():
                return folder / relative
        found = self._photos_by_name.get(_fold(relative.name), [])
        if len(found) > 1 and (split := split_within(self._label_file.stem)):
            found = [path for path in found if split_within(path.parent.name) == split] or found
        if len(found) > 1:
            raise WeedscoutError(f"{name} in {self._label_file} may be {found[0]} or {found[1]}")
        return found[0] if found else self._folder / relative

    @cached_property
    def _photos_by_name(self) -> dict[str, list[Path]]:
        photos = defaultdict(list)
        for path in find_photos(self._root):
            photos[_fold(path.name)].append(path)
            photos[_fold(path.stem)].append(path)
        return photos


def _fold(name: str) -> str:
    """macOS stores accents apart from their letters, and Windows ignores case."""
    return unicodedata.normalize("NFC", name).casefold()
