"""Telling what form a data set has."""

from dataclasses import replace
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.run_files import CAMERAS, PLANTS, RUN_FILE
from weed_core.imaging.photos import is_photo
from weed_core.runs.class_folders import read_class_folders, split_folders, subfolders
from weed_core.runs.example import TEST, VAL, Dataset, Example, match_labels
from weed_core.runs.folders import awaits_name
from weed_tools.datasets.coco import is_coco, read_coco
from weed_tools.datasets.label_files import LABEL_FOLDERS, files_below
from weed_tools.datasets.outlines import has_only_outlines
from weed_tools.datasets.table import labels_in, read_tables
from weed_tools.datasets.yolo import is_yolo, read_yolo

_TABLES, _COCO, _YOLO = (".csv", ".tsv"), (".json",), (".yaml", ".yml", ".names")
_OTHER_LABELS = (".xml", ".json", ".txt", ".csv", ".tfrecord")


def read_dataset(path: Path, fold: int | None = None) -> Dataset:
    """`fold` chooses among the files of a data set that brings its own folds."""
    if not path.exists():
        raise WeedscoutError(f"{path} does not exist")
    if (path / RUN_FILE).exists():
        dataset = _read_run(path)
    elif has_only_outlines(path):
        raise WeedscoutError(f"{path} marks where plants stand, but names no species")
    else:
        dataset = _read_folder(path, fold) if path.is_dir() else _read_file(path)
    if not dataset.examples:
        raise WeedscoutError(f"{path} has no labelled photos")
    return replace(dataset, examples=_without_repeats(match_labels(dataset.examples)))


def held_out(dataset: Dataset) -> list[Example]:
    """The test split, or else the validation split, or everything where there is neither."""
    return dataset.split(TEST) or dataset.split(VAL) or dataset.examples


def _read_run(run: Path) -> Dataset:
    """The plants that have been named, of every camera."""
    folders = [*run.glob(f"{PLANTS}/"), *sorted(run.glob(f"{CAMERAS}/*/{PLANTS}/"))]
    if not folders:
        raise WeedscoutError(f"the run {run} has kept no plants")
    named = [f for f in folders if not all(awaits_name(each.name) for each in subfolders(f))]
    return Dataset([e for f in named or folders for e in _read_folder(f, None).examples])


def _read_file(path: Path) -> Dataset:
    if path.suffix.lower() in _TABLES:
        return read_tables(path.parent, [path])
    if path.suffix.lower() in _COCO:
        return read_coco([path])
    if path.suffix.lower() in _YOLO:
        return read_yolo(path.parent)
    raise WeedscoutError(f"{path} is not a folder, a CSV file, COCO JSON or a YOLO data.yaml")


def _read_folder(folder: Path, fold: int | None) -> Dataset:
    if is_yolo(folder):
        return read_yolo(folder)
    files, parts = files_below(folder), list(split_folders(folder))
    inner = [child for part in {folder, *parts} for child in subfolders(part) if child not in parts]
    places = {folder, *parts, *(child for child in inner if child.name.lower() in LABEL_FOLDERS)}
    documents = [path for path in files if path.suffix.lower() in _COCO and path.parent in places]
    tables = [path for path in files if path.suffix.lower() in _TABLES and path.parent in places]
    classes = {fold_label(child.name) for child in inner}
    if len(inner) >= 2 and classes.isdisjoint(("images", *LABEL_FOLDERS)):
        # Notes among class folders, or a table that repeats them, do not make them another form.
        documents = list(filter(is_coco, documents))
        labels = {path: set(map(fold_label, labels_in(path))) for path in tables}
        is_repeated = any(classes & each for each in labels.values())
        tables = [path for path in tables if labels[path] and not is_repeated]
    if documents:
        return read_coco(documents)
    if tables:
        return read_tables(folder, tables, fold)
    _refuse_other_labels(folder, files)
    return read_class_folders(folder)


def _refuse_other_labels(folder: Path, files: list[Path]) -> None:
    """Such as Pascal VOC's, without which the photos' folders would be taken for classes."""
    photos = {path.stem for path in files if is_photo(path)}
    for path in files:
        name = str(path.relative_to(folder)).lower()
        if path.suffix.lower() in _OTHER_LABELS and (path.stem in photos or "annotation" in name):
            raise WeedscoutError(
                f"{path} seems to hold labels that are not understood: export them as YOLO or "
                "COCO, or take the file away if the folders are the classes"
            )


def _without_repeats(examples: list[Example]) -> list[Example]:
    first: dict[object, Example] = {}
    for example in examples:
        earlier = first.setdefault((example.path, example.box), example)
        if earlier.label != example.label:
            raise WeedscoutError(f"{example.path} is both {earlier.label} and {example.label}")
        if earlier.split != example.split:
            raise WeedscoutError(f"{example.path} is in both {earlier.split} and {example.split}")
    return list(first.values())
