"""YOLO boxes: photos below images/, and a text file of the same name below labels/."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from weed_core.common.errors import WeedscoutError
from weed_core.common.text_files import read_text
from weed_core.imaging.photos import find_photos, is_clutter
from weed_core.runs.class_folders import split_folders
from weed_core.runs.example import Box, Dataset, Example
from weed_tools.datasets.frames import BoxDataset

_CLASS_LIST = "classes.txt"
# Exporters round, so a box may reach a little past the photo.
_SHARE_RANGE = (-0.1, 1.1)


def is_yolo(folder: Path) -> bool:
    return any(any((part / "labels").rglob("*.txt")) for part in split_folders(folder))


def read_yolo(folder: Path) -> Dataset:
    """Takes both SPLIT/images and images/SPLIT. A photo without labels shows no plant."""
    names = _read_names(folder)
    examples = []
    frames: list[Example] = []
    for part, outer_split in split_folders(folder).items():
        for labels, inner_split in split_folders(part / "labels").items():
            images = part / "images" / labels.relative_to(part / "labels")
            photos = {p.relative_to(images).with_suffix(""): p for p in find_photos(images)}
            split = outer_split or inner_split
            frames += (Example(photo, split=split) for photo in photos.values())
            for file in sorted(labels.rglob("*.txt")):
                if file.name == _CLASS_LIST or is_clutter(file.name):
                    continue
                photo = photos.get(file.relative_to(labels).with_suffix(""))
                if photo is None:
                    raise WeedscoutError(f"{file} has no photo in {images}")
                examples += [
                    Example(photo, label, split, box) for label, box in _read_boxes(file, names)
                ]
    return BoxDataset(examples, list(names.values()), list_photos=lambda: frames)


def _read_names(folder: Path) -> dict[int, str]:
    """Empty where no file names the classes, whose numbers are then their names."""
    for path in sorted([*folder.glob("[!.]*.yaml"), *folder.glob("[!.]*.yml")]):
        try:
            # Every value stays text, so that a class may be called "no".
            document = yaml.load(read_text(path), yaml.BaseLoader)
            if isinstance(document, dict) and "names" in document:
                names = document["names"]
                pairs = enumerate(names) if isinstance(names, list) else names.items()
                return {int(number): name.strip() for number, name in pairs}
        except (yaml.YAMLError, ValueError, AttributeError, RecursionError) as error:
            cause = " ".join(str(error).split())
            raise WeedscoutError(f"cannot read the class names in {path}: {cause}") from error
    for path in [folder / _CLASS_LIST, *sorted(folder.glob(f"**/labels/**/{_CLASS_LIST}"))]:
        if path.is_file():
            return dict(enumerate(filter(None, map(str.strip, read_text(path).splitlines()))))
    return {}


def _read_boxes(path: Path, names: dict[int, str]) -> Iterator[tuple[str, Box]]:
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.strip():
            try:
                yield _parse(line, names)
            except ValueError as error:
                raise WeedscoutError(f"line {number} of {path}: {error}") from error


def _parse(line: str, names: dict[int, str]) -> tuple[str, Box]:
    number, *values = map(float, line.split())
    if not (number.is_integer() and number >= 0) or (names and number not in names):
        raise ValueError(f"there is no class {number:g}")
    if not all(_SHARE_RANGE[0] <= value <= _SHARE_RANGE[1] for value in values):
        raise ValueError("positions must be shares of the photo, from 0 to 1")
    if len(values) in (4, 5):  # a fifth value is a detector's confidence
        x, y, width, height = values[:4]
        box = Box(x - width / 2, y - height / 2, width, height, in_pixels=False)
    elif len(values) >= 6 and len(values) % 2 == 0:
        box = Box.around(values, in_pixels=False)
    else:
        raise ValueError("expected a class and then a box or a polygon")
    return names.get(int(number), str(int(number))), box
