"""Whole frames in which every plant is marked, for scoring how well plants are found."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import BadImageError
from weed_core.runs.example import TEST, VAL, Dataset, Example

# (n, 4): x, y, width and height, in pixels.
TrueBoxes = NDArray[np.float64]


class MarkedFrame(NamedTuple):
    path: Path
    split: str
    # Given the photo's width and height, which only decoding it tells.
    plants: Callable[[int, int], TrueBoxes]
    mask: Path | None = None


@dataclass(frozen=True)
class BoxDataset(Dataset):
    # The photos that have a box for each of their plants, bare ones too. Listed on demand,
    # since training has no use for a bare photo and should not fail on one.
    list_photos: Callable[[], list[Example]] = list


def boxed_frames(dataset: Dataset) -> list[MarkedFrame]:
    """Empty for a data set that does not say where its plants stand."""
    if not isinstance(dataset, BoxDataset):
        return []
    plants = defaultdict(list)
    for example in dataset.examples:
        plants[example.path].append(example)
    return [
        MarkedFrame(photo.path, photo.split, partial(in_pixels, plants[photo.path]))
        for photo in dict.fromkeys(dataset.list_photos())
    ]


def held_out_frames(frames: Sequence[MarkedFrame], splits: set[str]) -> list[MarkedFrame]:
    """Those of the test split if that is among `splits`, or else of val, or else all."""
    split = next((name for name in (TEST, VAL) if name in splits), None)
    return [frame for frame in frames if split in (None, frame.split)]


def in_pixels(examples: Sequence[Example], width: int, height: int) -> TrueBoxes:
    boxes = []
    for example in examples:
        if box := example.box:
            across, down = (1, 1) if box.in_pixels else (width, height)
            start = np.maximum([box.x * across, box.y * down], 0)
            end = np.minimum(
                [(box.x + box.width) * across, (box.y + box.height) * down], [width, height]
            )
            if not (start < end).all():
                raise BadImageError(
                    f"a {example.label} box is empty or lies outside {example.path}"
                )
            boxes.append([*start, *(end - start)])
    return np.array(boxes, np.float64).reshape(-1, 4)
