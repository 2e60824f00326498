"""What every data set is read into."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from weed_core.common.errors import BadImageError
from weed_core.common.labels import as_unicode, fold_label
from weed_core.common.parallel import map_photos
from weed_core.detection.portrait import crop_plant
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import read_photo

TRAIN, VAL, TEST = "train", "val", "test"
_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), VAL),
    **dict.fromkeys(("test", "testing"), TEST),
}


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    in_pixels: bool  # or else in shares of the photo's sides
    polygons: tuple[tuple[float, ...], ...] = ()  # x and y in turn, in shares of the box's sides

    @staticmethod
    def around(points: Sequence[float], in_pixels: bool) -> "Box":
        """`points` alternate x and y."""
        xs, ys = points[0::2], points[1::2]
        return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys), in_pixels)

    def outlined_by(self, polygons: Iterable[Sequence[float]]) -> "Box":
        """They are in the box's own units."""
        if not (self.width > 0 and self.height > 0):
            return self
        starts, sides = (self.x, self.y), (self.width, self.height)
        shares = (
            tuple((value - starts[i % 2]) / sides[i % 2] for i, value in enumerate(polygon))
            for polygon in polygons
            if len(polygon) >= 6 and len(polygon) % 2 == 0
        )
        return self._replace(polygons=tuple(shares))


class Example(NamedTuple):
    path: Path
    label: str = ""
    split: str = ""
    box: Box | None = None  # None is the whole photo
    group: str = ""  # examples of one group stay in one split


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]
    declared_labels: Sequence[str] = field(default_factory=list)
    crops: Sequence[str] = field(default_factory=list)

    def used_crops(self) -> list[str]:
        present = {fold_label(example.label) for example in self.examples}
        return [crop for crop in self.crops if fold_label(crop) in present]

    def split(self, name: str) -> list[Example]:
        return [example for example in self.examples if example.split == name]


def split_called(word: str) -> str:
    """Empty if the word names no split."""
    return _SPLIT_OF_WORD.get(word.strip().lower(), "")


def split_within(name: str) -> str:
    """The split that a name such as "instances_val2017" or "train_subset0" mentions."""
    return next(filter(None, map(split_called, re.findall("[A-Za-z]+", name))), "")


def match_labels(examples: Sequence[Example], known: Iterable[str] = ()) -> list[Example]:
    """With one spelling for each class: that in `known`, or else the first that occurs."""
    spelling = {fold_label(label): label for label in known}
    respelt = {
        label: spelling.setdefault(fold_label(label), as_unicode(label))
        for label in dict.fromkeys(example.label for example in examples)
    }
    return [example._replace(label=respelt[example.label]) for example in examples]


def read_pictures(
    examples: Iterable[Example],
    report: Callable[[BadImageError], None],
    shrink: Callable[[Pixels], Pixels] = lambda picture: picture,
) -> Iterator[tuple[Example, Pixels]]:
    """In order, without those that are reported. Neighbours in one photo decode it once."""

    def read(members: list[Example]) -> list[Pixels]:
        pixels = read_photo(members[0].path)
        return [shrink(_cut(pixels, example)) for example in members]

    photos = (list(members) for _, members in groupby(examples, lambda example: example.path))
    for members, pictures in map_photos(read, photos, report):
        yield from zip(members, pictures, strict=True)


def _cut(pixels: Pixels, example: Example) -> Pixels:
    """As the robot would cut the plant from a frame."""
    if example.box is None:
        return pixels
    height, width = pixels.shape[:2]
    across, down = (1, 1) if example.box.in_pixels else (width, height)
    x, y, box_width, box_height = example.box[:4]
    left, right = max(0, x * across), min(width, (x + box_width) * across)
    top, bottom = max(0, y * down), min(height, (y + box_height) * down)
    if left >= right or top >= bottom or math.isnan(sum(example.box[:4])):
        raise BadImageError(f"a {example.label} box is empty or lies outside {example.path}")
    box = [int(left), int(top), max(1, round(right - left)), max(1, round(bottom - top))]
    return crop_plant(pixels, box)
