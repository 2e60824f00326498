"""A folder for each class, with or without train, val and test above them."""

from pathlib import Path

from weed_core.datasets.example import Dataset, Example, split_called
from weed_core.errors import WeedscoutError
from weed_core.photos import find_photos, is_clutter


def read_class_folders(folder: Path) -> Dataset:
    examples = []
    for parent, split in split_folders(folder).items():
        classes = subfolders(parent)
        if not classes:
            raise WeedscoutError(f"{parent} needs a folder of photos for each class")
        examples += [Example(path, c.name, split) for c in classes for path in find_photos(c)]
    return Dataset(examples)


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
