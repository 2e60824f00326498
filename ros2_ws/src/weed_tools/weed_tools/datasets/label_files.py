"""What the readers of label files share: finding their photos, and fitting boxes to them."""

import math
import os
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from PIL import ExifTags, Image

from weed_core.common.errors import WeedscoutError
from weed_core.common.run_files import RUN_FILE
from weed_core.imaging.photos import find_photos, is_clutter
from weed_core.runs.example import Box, Example, split_within

LABEL_FOLDERS = ("labels", "annotations")
# EXIF's orientations, by what makes the stored picture upright: transposing, and then mirroring.
_TRANSPOSED, _MIRRORED_ACROSS, _MIRRORED_DOWN = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)

Size = tuple[float, float]


def files_below(folder: Path) -> list[Path]:
    """Without the system's clutter, and the runs and trainings that were saved there."""
    files = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if is_clutter(entry.name) or path.suffix == ".training":
            continue
        if not entry.is_dir():
            files.append(path)
        elif not (path / RUN_FILE).exists():
            files += files_below(path)
    return files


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
        found = self._photos_by_name.get(fold_name(relative.name), [])
        if len(found) > 1 and (split := split_within(self._label_file.stem)):
            found = [path for path in found if split_within(path.parent.name) == split] or found
        if len(found) > 1:
            raise WeedscoutError(f"{name} in {self._label_file} may be {found[0]} or {found[1]}")
        return found[0] if found else self._folder / relative

    @cached_property
    def _photos_by_name(self) -> dict[str, list[Path]]:
        photos = defaultdict(list)
        for path in find_photos(self._root):
            photos[fold_name(path.name)].append(path)
            photos[fold_name(path.stem)].append(path)
        return photos


def fit_boxes(examples: list[Example], declared: Mapping[Path, Size]) -> list[Example]:
    """Onto the upright photos, from pictures of the sizes that one label file declares.

    Only a quarter turn shows in a size. If one was ignored, so were the file's half turns.
    """
    stored = {path: found for path in declared if (found := _stored_size_and_turn(path))}
    ignores_turns = any(
        turn in _TRANSPOSED
        and _has_shape(declared[path], size)
        and not _has_shape(size, size[::-1])
        for path, (size, turn) in stored.items()
    )

    def fitted(example: Example) -> Box | None:
        if not (example.box and example.path in stored):
            return example.box
        (size, turn), drawn_on = stored[example.path], declared[example.path]
        upright = size[::-1] if turn in _TRANSPOSED else size
        is_stored = ignores_turns and _has_shape(drawn_on, size)
        if not (is_stored or _has_shape(drawn_on, upright)):
            sizes = "{:g}x{:g}, but its boxes were drawn on {:g}x{:g}".format(*upright, *drawn_on)
            raise WeedscoutError(f"{example.path} is {sizes}")
        scale = max(size) / max(drawn_on)
        x, y, width, height = (value * scale for value in example.box[:4])
        if is_stored:
            if turn in _TRANSPOSED:
                x, y, width, height = y, x, height, width
            x = upright[0] - x - width if turn in _MIRRORED_ACROSS else x
            y = upright[1] - y - height if turn in _MIRRORED_DOWN else y
        # Polygons are not turned with their box, which then stands for them.
        return Box(x, y, width, height, True, () if is_stored else example.box.polygons)

    return [example._replace(box=fitted(example)) for example in examples]


def _has_shape(one: Size, other: Size) -> bool:
    return math.isclose(one[0] * other[1], one[1] * other[0], rel_tol=0.01)


def _stored_size_and_turn(path: Path) -> tuple[Size, int] | None:
    """From the header alone. None for a photo whose fault will be named when it is read."""
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        with Image.open(path) as photo:
            tags = Image.Image.getexif(photo)  # a PNG's own method would decode it
            size = photo.size
            if photo.format == "TIFF":  # whose size Pillow may have turned already
                size = tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]
        return size, tags.get(ExifTags.Base.Orientation, 1)
    return None


def fold_name(name: str) -> str:
    """macOS stores accents apart from their letters, and Windows ignores case."""
    return unicodedata.normalize("NFC", name).casefold()
