"""CSV files of file names and labels, DeepWeeds' among them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.text_files import read_rows
from weed_core.runs.example import Dataset, Example, split_called, split_within
from weed_tools.datasets.label_files import PhotoLocator

# The titles that each column may have, best first.
_TITLES = {
    "file": ("filename", "file", "filepath", "path", "image", "imagename", "imageid", "photo"),
    "label": ("species", "classname", "label", "class", "category"),
    "number": ("label",),
    "split": ("split", "subset", "set"),
    "group": ("group",),
}
_ALL_LABELS = "labels.csv"


def read_tables(paths: Sequence[Path], fold: int | None = None) -> Dataset:
    """Files that are named for a split give it to their rows, and replace a file with all rows."""
    parts = [path for path in paths if split_within(path.stem)]
    if any(_fold_of(path) is not None for path in parts) and len(paths) > 1:
        parts = [path for path in parts if _fold_of(path) == (fold or 0)]
        if not parts:
            raise WeedscoutError(f"{paths[0].parent} has no files for fold {fold or 0}")
    parts = parts or [path for path in paths if path.name.lower() == _ALL_LABELS] or list(paths)
    if len(parts) > 1 and not split_within(parts[0].stem):
        raise WeedscoutError(f"{parts[0]} or {parts[1]} may hold the labels: name one")
    return Dataset([example for path in parts for example in _read_examples(path)])


def _fold_of(path: Path) -> int | None:
    match = re.search(r"(?:subset|fold)_?(\d+)$", path.stem)
    return int(match[1]) if match else None


def _read_examples(path: Path) -> Iterator[Example]:
    locate = PhotoLocator(path)
    # DeepWeeds' fold files give only a number, which labels.csv explains.
    key = path.with_name(_ALL_LABELS)
    has_key = _fold_of(path) is not None and key.is_file()
    names = {row.get("number"): row["label"] for _, row in _read_rows(key)} if has_key else {}
    for line, row in _read_rows(path):
        if missing := [column for column in ("file", "label") if not row[column]]:
            raise WeedscoutError(f"line {line} of {path} has no {missing[0]}")
        split = split_called(row["split"]) if "split" in row else split_within(path.stem)
        if "split" in row and not split:
            raise WeedscoutError(
                f"line {line} of {path}: the split '{row['split']}' is not train, val or test"
            )
        label = re.sub(r"^(\d+)\.0+$", r"\1", row["label"])  # pandas writes 3 as 3.0
        yield Example(
            locate(row["file"]), names.get(label, label), split, group=row.get("group", "")
        )


def _read_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    return read_rows(path, _TITLES, ("file", "label"), "the columns Filename and Label")
