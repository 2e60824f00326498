"""A folder for each class, with or without train, val and test above them."""

import re
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.roles import UNKNOWN
from weed_core.common.run_files import RUN_FILE
from weed_core.imaging.photos import find_photos, is_clutter
from weed_core.runs.example import Dataset, Example, split_called
from weed_core.runs.folders import awaits_name


def read_class_folders(folder: Path) -> Dataset:
    examples = []
    for parent, split in split_folders(folder).items():
        classes = subfolders(parent)
        if not classes:
            raise WeedscoutError(f"{parent} needs a folder of photos for each class")
        labels = _labels_of(classes)
        if not labels:
            raise WeedscoutError(f"no folder in {parent} has been renamed to its species yet")
        for each, label in labels.items():
            examples += [Example(path, label, split) for path in find_photos(each)]
    return Dataset(examples)


def _labels_of(folders: list[Path]) -> dict[Path, str]:
    """In a run, several groups may show one species, but only one folder can have its name."""
    named = [folder for folder in folders if not awaits_name(folder.name)]
    if not (folders[0].absolute().parent.parent / RUN_FILE).exists():
        return {folder: folder.name for folder in named}
    names = {fold_label(folder.name) for folder in named}

    def label(name: str) -> str:
        plain = re.sub(r"[\s_-]*\(?\d+\)?$", "", name)
        return plain if fold_label(plain) in names else name

    return {f: label(f.name) for f in named if fold_label(label(f.name)) != UNKNOWN}


def split_folders(folder: Path) -> dict[Path, str]:
    """The subfolders that are splits, or else the folder itself, with no split."""
    splits = {child: split_called(child.name) for child in subfolders(folder)}
    return {child: split for child, split in splits.items() if split} or {folder: ""}


def subfolders(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.is_dir() and not is_clutter(path.name) and path.suffix != ".training"
    )
