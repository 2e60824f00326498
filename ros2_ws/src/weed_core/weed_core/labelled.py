"""Labelled photos: a folder for each class, with or without train, val and test above them."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from weed_core.errors import WeedscoutError
from weed_core.photos import find_photos, is_clutter

_SPLIT_OF_FOLDER = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


class Example(NamedTuple):
    path: Path
    label: str


def find_splits(folder: Path) -> dict[str, Path]:
    """The folders named train, val and test, as far as they exist."""
    return {
        _SPLIT_OF_FOLDER[child.name.lower()]: child
        for child in _subfolders(folder)
        if child.name.lower() in _SPLIT_OF_FOLDER
    }


def held_out_folder(data: Path) -> Path:
    """The test split, or else the validation split, or `data` itself where it has no splits."""
    splits = find_splits(data)
    if set(splits) == {"train"}:
        raise WeedscoutError(
            f"{data} has no test or val folder; name {splits['train']} to score it"
        )
    return splits.get("test") or splits.get("val") or data


def find_examples(folder: Path) -> list[Example]:
    classes = _subfolders(folder)
    if not classes:
        raise WeedscoutError(f"{folder} needs a folder of photos for each class")
    return [Example(path, child.name) for child in classes for path in find_photos(child)]


def fold_label(label: str) -> str:
    """The same for "Sugar beet", "sugar_beet" and "sugar-beet"."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", label)).strip().casefold()


def match_labels(examples: Sequence[Example], known: Sequence[str]) -> list[Example]:
    """With each label spelt as in `known`, where it is there."""
    spelling = {fold_label(label): label for label in known}
    return [Example(path, spelling.get(fold_label(label), label)) for path, label in examples]


def _subfolders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise WeedscoutError(f"{folder} is not a folder")
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_clutter(path.name))
