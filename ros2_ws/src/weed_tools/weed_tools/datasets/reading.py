"""Telling what form a data set has."""

from dataclasses import replace
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.run_files import PLANTS, RUN_FILE
from weed_core.imaging.photos import is_clutter
from weed_core.runs.class_folders import read_class_folders, split_folders, subfolders
from weed_core.runs.example import TEST, VAL, Dataset, Example, match_labels
from weed_tools.datasets.coco import read_coco
from weed_tools.datasets.label_files import LABEL_FOLDERS
from weed_tools.datasets.outlines import has_only_outlines
from weed_tools.datasets.table import read_tables
from weed_tools.datasets.yolo import is_yolo, read_yolo

_TABLES, _COCO, _YOLO = (".csv", ".tsv"), (".json",), (".yaml", ".yml")


def read_dataset(path: Path, fold: int | None = None) -> Dataset:
    """`fold` chooses among the files of a data set that brings its own folds."""
    if not path.exists():
        raise WeedscoutError(f"{path} does not exist")
    if (path / RUN_FILE).exists():
        if not (path / PLANTS).is_dir():
            raise WeedscoutError(f"the run {path} has kept no plants")
        path /= PLANTS
    if has_only_outlines(path):
        raise WeedscoutError(f"{path} marks where plants stand, but names no species")
    dataset = _read_folder(path, fold) if path.is_dir() else _read_file(path)
    if not dataset.examples:
        raise WeedscoutError(f"{path} has no labelled photos")
    return replace(dataset, examples=_without_repeats(match_labels(dataset.examples)))


def held_out(dataset: Dataset) -> list[Example]:
    """The test split, or else the validation split, or everything where there is neither."""
    return dataset.split(TEST) or dataset.split(VAL) or dataset.examples


def _read_file(path: Path) -> Dataset:
    if path.suffix.lower() in _TABLES:
        return read_tables([path])
    if path.suffix.lower() in _COCO:
        return read_coco([path])
    if path.suffix.lower() in _YOLO:
        return read_yolo(path.parent)
    raise WeedscoutError(f"{path} is not a folder, a CSV file, COCO JSON or a YOLO data.yaml")


def _read_folder(folder: Path, fold: int | None) -> Dataset:
    parts = list(split_folders(folder))
    inner = [child for part in {folder, *parts} for child in subfolders(part) if child not in parts]
    label_folders = [child for child in inner if child.name.lower() in LABEL_FOLDERS]
    # A notes file among class folders does not make them another form.
    if len(inner) >= 2 and not any(c.name.lower() in ("images", *LABEL_FOLDERS) for c in inner):
        return read_class_folders(folder)
    if is_yolo(folder):
        return read_yolo(folder)
    places = {folder, *parts, *label_folders}
    files = sorted(
        path for place in places for path in place.iterdir() if not is_clutter(path.name)
    )
    if documents := [path for path in files if path.suffix.lower() in _COCO]:
        return read_coco(documents)
    if tables := [path for path in files if path.suffix.lower() in _TABLES]:
        return read_tables(tables, fold)
    return read_class_folders(folder)


def _without_repeats(examples: list[Example]) -> list[Example]:
    first: dict[object, Example] = {}
    for example in examples:
        earlier = first.setdefault((example.path, example.box), example)
        if earlier.label != example.label:
            raise WeedscoutError(f"{example.path} is both {earlier.label} and {example.label}")
        if earlier.split != example.split:
            raise WeedscoutError(f"{example.path} is in both {earlier.split} and {example.split}")
    return list(first.values())
