"""A folder for each class, with or without train, val and test above them."""

import re
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import as_file_name, fold_label
from weed_core.common.roles import UNKNOWN
from weed_core.common.run_files import RUN_FILE, UNNAMED
from weed_core.imaging.photos import find_photos, is_clutter
from weed_core.runs.example import Dataset, Example, split_called
from weed_core.runs.folders import awaits_name
from weed_core.runs.lineage import model_classes

# In a run, several groups may show one species, but only one folder can have its name. A longer
# number is a variety's.
_GROUP_NUMBER = re.compile(rf"^{UNNAMED}(-\d+)?[\s_-]+|[\s_#-]*\(?(?<!\d)\d{{1,2}}\)?$")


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
    named = [folder for folder in folders if not awaits_name(folder.name)]
    run = folders[0].absolute().parent.parent
    if not (run / RUN_FILE).exists():
        return {folder: folder.name for folder in named}
    # A class's own folder in a run has only the characters that every disk allows.
    classes = model_classes(run)
    known = {fold_label(name): c for c in classes for name in (as_file_name(c), c)}

    def label(name: str) -> str:
        plain = _GROUP_NUMBER.sub("", name) or name
        return known.get(fold_label(name)) or known.get(fold_label(plain), plain)

    labels = {folder: label(folder.name) for folder in named}
    return {folder: label for folder, label in labels.items() if fold_label(label) != UNKNOWN}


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
