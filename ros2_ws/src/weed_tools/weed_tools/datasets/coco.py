"""COCO, and WeedCOCO, whose category names give a role: "crop: zea mays"."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import CROP
from weed_core.common.text_files import read_text
from weed_core.runs.example import Box, Dataset, Example, split_called, split_within
from weed_tools.datasets.frames import BoxDataset
from weed_tools.datasets.label_files import PhotoLocator, fit_boxes


def read_coco(paths: Sequence[Path]) -> Dataset:
    examples: list[Example] = []
    labels: list[str] = []
    boxed: dict[Path, list[str]] = {}
    for path in paths:
        try:
            document = json.loads(read_text(path))
            names = {entry["id"]: entry["name"].strip() for entry in document["categories"]}
            if not all(names.values()):
                raise ValueError("a category has no name")
            examples += _read_examples(path, document, names)
            boxed[path] = _fully_boxed(document)
        except KeyError as error:
            raise WeedscoutError(f"{path} is not whole COCO: it has no entry {error}") from error
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise WeedscoutError(f"{path} is not COCO: {error}") from error
        labels += (name for name in names.values() if name not in labels)
    crops = [name for name in labels if name.partition(":")[0] == CROP]
    return BoxDataset(examples, labels, crops, lambda: _locate_all(boxed))


def _split_of(path: Path) -> str:
    return split_within(path.stem) or split_called(path.parent.name)


def is_coco(path: Path) -> bool:
    text = read_text(path)
    return '"annotations"' in text and '"categories"' in text


def _fully_boxed(document: dict[str, Any]) -> list[str]:
    """The photos' names. A crowd, or a label without a box, leaves the number of plants open."""
    annotations = document["annotations"]
    vague = {
        entry.get("image_id") for entry in annotations if entry.get("iscrowd") or not _box(entry)
    }
    return [str(entry["file_name"]) for entry in document["images"] if entry["id"] not in vague]


def _locate_all(names: dict[Path, list[str]]) -> list[Example]:
    return [
        Example(photo, split=_split_of(path))
        for path in names
        for photo in map(PhotoLocator(path), names[path])
    ]


def _read_examples(path: Path, document: dict[str, Any], names: dict[Any, str]) -> list[Example]:
    locate = PhotoLocator(path)
    split = _split_of(path)
    images = {entry["id"]: entry for entry in document["images"]}
    examples, sizes = [], {}
    for entry in document["annotations"]:
        if not entry.get("iscrowd"):
            image = images[entry["image_id"]]
            photo = locate(image["file_name"])
            examples.append(Example(photo, names[entry["category_id"]], split, _box(entry)))
            if min(size := (float(image.get("width") or 0), float(image.get("height") or 0))) > 0:
                sizes[photo] = size
    return sorted(fit_boxes(examples, sizes), key=lambda example: example.path)


def _box(annotation: dict[str, Any]) -> Box | None:
    outlines = annotation.get("segmentation")
    polygons = [[*map(float, each)] for each in outlines or () if isinstance(each, list)]
    if annotation.get("bbox"):
        x, y, width, height = map(float, annotation["bbox"])
        return Box(x, y, width, height, in_pixels=True).outlined_by(polygons)
    if not outlines:
        return None
    if not polygons:
        raise ValueError(f"annotation {annotation.get('id')} has a mask but no bbox")
    points = [value for polygon in polygons for value in polygon]
    return Box.around(points, in_pixels=True).outlined_by(polygons)
