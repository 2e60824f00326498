"""CSV files of file names and labels, as DeepWeeds has, and with boxes, as Roboflow writes."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.text_files import read_pixel, read_rows
from weed_core.runs.example import Box, Dataset, Example, split_called, split_within
from weed_tools.datasets.label_files import PhotoLocator, Size, fit_boxes

_CORNERS, _SIZE = ("xmin", "ymin", "xmax", "ymax"), ("width", "height")
# The titles that each column may have, best first.
_TITLES = {
    "file": ("filename", "file", "filepath", "path", "image", "imagename", "imageid", "photo"),
    "label": ("species", "classname", "label", "class", "category", "choice"),
    "number": ("label",),
    "split": ("split", "subset", "set"),
    "group": ("group",),
    **{name: (name,) for name in (*_CORNERS, *_SIZE)},
}
_ALL_LABELS = "labels.csv"


def read_tables(folder: Path, paths: Sequence[Path], fold: int | None = None) -> Dataset:
    """A file named for a split, or in one's subfolder, gives it to its rows. Others then yield."""
    splits = {
        p: split_within(p.stem) or split_called(p.relative_to(folder).parent.name) for p in paths
    }
    parts = [path for path in paths if splits[path]]
    if any(_fold_of(path) is not None for path in parts) and len(paths) > 1:
        parts = [path for path in parts if _fold_of(path) == (fold or 0)]
        if not parts:
            raise WeedscoutError(f"{paths[0].parent} has no files for fold {fold or 0}")
    parts = parts or [path for path in paths if path.name.lower() == _ALL_LABELS] or list(paths)
    if len(parts) > 1 and not splits[parts[0]]:
        raise WeedscoutError(f"{parts[0]} or {parts[1]} may hold the labels: name one")
    return Dataset([example for path in parts for example in _read_examples(path, splits[path])])


def labels_in(path: Path) -> set[str]:
    """Empty for a table of something else."""
    try:
        return {row["label"] for _, row in _read_rows(path)}
    except WeedscoutError:
        return set()


def _fold_of(path: Path) -> int | None:
    match = re.search(r"(?:subset|fold)_?(\d+)$", path.stem)
    return int(match[1]) if match else None


def _read_examples(path: Path, its_split: str) -> list[Example]:
    locate, examples, sizes = PhotoLocator(path), [], dict[Path, Size]()
    # DeepWeeds' fold files give only a number, which labels.csv explains.
    key = path.with_name(_ALL_LABELS)
    has_key = _fold_of(path) is not None and key.is_file()
    names = {row.get("number"): row["label"] for _, row in _read_rows(key)} if has_key else {}
    for line, row in _read_rows(path):
        if missing := [column for column in ("file", "label") if not row[column]]:
            raise WeedscoutError(f"line {line} of {path} has no {missing[0]}")
        split = split_called(row["split"]) if "split" in row else its_split
        if "split" in row and not split:
            raise WeedscoutError(
                f"line {line} of {path}: the split '{row['split']}' is not train, val or test"
            )
        label = re.sub(r"^(\d+)\.0+$", r"\1", row["label"])  # pandas writes 3 as 3.0
        if re.match(r'\[?\{"\w+":', label):  # Label Studio's boxes
            raise WeedscoutError(f"line {line} of {path} has JSON for a label: export YOLO or COCO")
        photo, box = locate(row["file"]), None
        if any(map(row.get, _CORNERS)):
            corners = [read_pixel(path, line, name, row.get(name, "")) for name in _CORNERS]
            box = Box.around(corners, in_pixels=max(corners) > 1)
            if box.in_pixels and all(map(row.get, _SIZE)):
                width, height = (read_pixel(path, line, name, row[name]) for name in _SIZE)
                sizes |= {photo: (width, height)} if min(width, height) > 0 else {}
        examples.append(Example(photo, names.get(label, label), split, box, row.get("group", "")))
    return fit_boxes(examples, sizes)


def _read_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    # Taps without their header end up here too.
    header = "the columns Filename and Label, and for taps also x and y"
    return read_rows(path, _TITLES, ("file", "label"), header)
