"""YOLO boxes: a text file for each photo, beside it or in a labels/ that mirrors images/."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from weed_core.common.errors import WeedscoutError
from weed_core.common.text_files import read_text
from weed_core.config.yaml_files import read_yaml
from weed_core.imaging.photos import is_photo
from weed_core.runs.example import TEST, TRAIN, VAL, Box, Dataset, Example, split_called
from weed_tools.datasets.frames import BoxDataset
from weed_tools.datasets.label_files import files_below, fold_name

_CLASS_LIST = re.compile(r"_?(classes|labels)\.txt|.*\.(names|labels)", re.IGNORECASE)
_LINE = re.compile(r"\s*\d+([ \t]+[\d.e-]+){4}")
# Exporters round, so a box may reach a little past the photo.
_SHARE_RANGE = (-0.1, 1.1)


def is_yolo(folder: Path) -> bool:
    return any(_label_files(folder, files_below(folder)))


def read_yolo(folder: Path) -> Dataset:
    """A photo without labels shows no plant, if it lies among photos that have some."""
    files, description = files_below(folder), _read_description(folder)
    photos = [path for path in files if is_photo(path)]
    photo_of = _pair(folder, list(_label_files(folder, files)), photos)
    listed = _listed_splits(folder, description, files)
    class_lists = [path for path in files if _CLASS_LIST.fullmatch(path.name)]

    def split_of(photo: Path) -> str:
        return _split_by_folder(folder, photo) or listed.get(fold_name(photo.name), "")

    def place_of(photo: Path) -> tuple[str, Path | None]:
        return split_of(photo), None if "images" in _folders(folder, photo) else photo.parent

    @cache
    def names_in(place: Path) -> dict[int, str]:
        """Empty where no file names the classes, whose numbers are then their names."""
        if "names" in description or not class_lists:
            return dict(description.get("names", {}))
        above = [path for path in class_lists if place.is_relative_to(path.parent)]
        nearest = max(above or class_lists[:1], key=lambda path: len(path.parts))
        return dict(enumerate(filter(None, map(str.strip, read_text(nearest).splitlines()))))

    places = set(map(place_of, photo_of.values()))
    if len(places) > len(dict(places)) and not names_in(folder):
        # The folders may be classes, each of whose boxes has the number 0.
        raise WeedscoutError(f"{folder} has YOLO labels in several folders: add a classes.txt")
    examples = [
        Example(photo, label, split_of(photo), box)
        for file, photo in photo_of.items()
        for label, box in _read_boxes(file, names_in(file.parent), "kpt_shape" in description)
    ]
    frames = [Example(path, split=split_of(path)) for path in photos if place_of(path) in places]
    return BoxDataset(examples, list(names_in(folder).values()), list_photos=lambda: frames)


def _folders(root: Path, path: Path) -> list[str]:
    return [name.lower() for name in path.relative_to(root).parent.parts]


def _label_files(folder: Path, files: list[Path]) -> Iterator[Path]:
    photos = {path.with_suffix("") for path in files if is_photo(path)}
    for path in files:
        is_text = path.suffix.lower() == ".txt" and not _CLASS_LIST.fullmatch(path.name)
        if is_text and (
            path.with_suffix("") in photos
            or "labels" in _folders(folder, path)
            or _LINE.match(read_text(path))
        ):
            yield path


def _pair(folder: Path, label_files: list[Path], photos: list[Path]) -> dict[Path, Path]:
    """Each label file's photo: beside it, in the mirrored folder, or the only one of its name."""
    by_name = defaultdict(list)
    for photo in photos:
        by_name[fold_name(photo.stem)].append(photo)
    pairs = {}
    for file in label_files:
        own, split = _folders(folder, file), _split_by_folder(folder, file)
        named = [
            p for p in by_name[fold_name(file.stem)] if _split_by_folder(folder, p) in (split, "")
        ]
        mirrored = ["images" if name == "labels" else name for name in own]
        found = [photo for photo in named if _folders(folder, photo) in (own, mirrored)] or named
        if not found:
            raise WeedscoutError(f"{file} has no photo of its name in {folder}")
        if len(found) > 1:
            raise WeedscoutError(f"{file} may belong to {found[0]} or {found[1]}")
        pairs[file] = found[0]
    return pairs


def _split_by_folder(root: Path, path: Path) -> str:
    """Such as valid, train2017, or CVAT's obj_Train_data."""
    words = (re.sub(r"^obj_|_data$|\d+$", "", name) for name in _folders(root, path))
    return next(filter(None, map(split_called, words)), "")


def _listed_splits(folder: Path, description: dict[str, Any], files: list[Path]) -> dict[str, str]:
    """By photo's name: from the YAML file's folders and lists, and from train.txt and its like."""
    splits: dict[str, str] = {}
    lists = [path for path in files if path.parent == folder and path.suffix == ".txt"]
    for split in (TRAIN, VAL, TEST):
        given = description.get(split) or []
        sources = [folder / str(name) for name in (given if isinstance(given, list) else [given])]
        for source in [*sources, *(path for path in lists if split_called(path.stem) == split)]:
            if source.is_file():
                names = [PureWindowsPath(line).name for line in read_text(source).splitlines()]
            else:
                names = [path.name for path in files if path.is_relative_to(source)]
            for name in names:
                splits.setdefault(fold_name(name.strip()), split)
    return splits


def _read_description(folder: Path) -> dict[str, Any]:
    """The data.yaml, by whatever name, with its class names by number."""

    def parse(document: object) -> dict[str, Any]:
        if not (isinstance(document, dict) and "names" in document):
            return {}
        names = document["names"]
        names = dict(enumerate(names)) if isinstance(names, list) else names
        if not (isinstance(names, dict) and all(isinstance(n, str) for n in names.values())):
            raise ValueError("its names are no list of classes")
        return document | {"names": {int(number): name.strip() for number, name in names.items()}}

    paths = sorted([*folder.glob("[!.]*.yaml"), *folder.glob("[!.]*.yml")])
    return next(filter(None, (read_yaml(path, "class names in", parse) for path in paths)), {})


def _read_boxes(path: Path, names: dict[int, str], is_pose: bool) -> Iterator[tuple[str, Box]]:
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if words := line.split():
            try:
                yield _parse(words[:5] if is_pose else words, names)  # key points follow the box
            except ValueError as error:
                raise WeedscoutError(
                    f"line {number} of {path} is no YOLO label: {error}"
                ) from error


def _parse(words: list[str], names: dict[int, str]) -> tuple[str, Box]:
    number, *values = map(float, words)
    if not (number.is_integer() and number >= 0) or (names and number not in names):
        raise ValueError(f"there is no class {number:g}")
    del values[len(values) // 2 * 2 :]  # a detector's confidence, or the number of a track
    if not all(_SHARE_RANGE[0] <= value <= _SHARE_RANGE[1] for value in values):
        raise ValueError("positions must be shares of the photo, from 0 to 1")
    if len(values) == 4:
        x, y, width, height = values
        box = Box(x - width / 2, y - height / 2, width, height, in_pixels=False)
    elif len(values) > 4:
        box = Box.around(values, in_pixels=False).outlined_by([values])
    else:
        raise ValueError("expected a class and then a box or a polygon")
    return names.get(int(number), str(int(number))), box
