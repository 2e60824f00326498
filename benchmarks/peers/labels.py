"""The two sets whose plants are marked as crop or weed."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml
from PIL import Image

from weed_core.config.defaults import MIN_PLANT_FRACTION
from weed_core.imaging.photos import find_photos
from weed_core.runs.example import TEST, TRAIN, VAL
from weed_tools.datasets.frames import TrueBoxes, boxed_frames
from weed_tools.datasets.reading import read_dataset

SETS = ("carrot", "sesame")
CLASSES = ("crop", "weed")
_MASK_VALUES = (2, 1)


class Labelled(NamedTuple):
    path: Path
    size: tuple[int, int]
    plants: list[TrueBoxes]  # for each class

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]


def read_split(folder: Path, split: str) -> list[Labelled]:
    """Neither set has a validation split, so every fourth photo of `train` makes one."""
    folder /= TEST if split == TEST else TRAIN
    photos = find_photos(folder / "images")
    if split != TEST:
        photos = [photo for i, photo in enumerate(photos) if (i % 4 == 3) == (split == VAL)]
    return (_from_masks if (folder / "masks").is_dir() else _from_boxes)(folder, photos)


def write_yolo_set(source: Path, folder: Path, repeats: int) -> None:
    """An epoch shows each photo `repeats` times, so that validation takes little of the time."""
    for split in (TRAIN, VAL):
        images, labels = folder / split / "images", folder / split / "labels"
        images.mkdir(parents=True, exist_ok=True)
        labels.mkdir(exist_ok=True)
        for path, size, plants in read_split(source, split):
            shutil.copyfile(path, images / path.name)
            lines = [
                f"{number} {x + width / 2} {y + height / 2} {width} {height}\n"
                for number, boxes in enumerate(plants)
                for x, y, width, height in boxes / (size * 2)
                if width * height >= MIN_PLANT_FRACTION
            ]
            (labels / f"{path.stem}.txt").write_text("".join(lines))
    layout = {TRAIN: [f"{TRAIN}/images"] * repeats, VAL: f"{VAL}/images", "names": list(CLASSES)}
    (folder / "data.yaml").write_text(yaml.safe_dump(layout))


def _from_masks(folder: Path, photos: list[Path]) -> list[Labelled]:
    frames = []
    for photo in photos:
        with Image.open(folder / "masks" / f"{photo.stem}.png") as mask:
            classes = [(np.array(mask) == value).astype(np.uint8) for value in _MASK_VALUES]
        plants = [cv2.connectedComponentsWithStats(one)[2][1:, :4] for one in classes]
        frames.append(Labelled(photo, mask.size, [boxes.astype(np.float64) for boxes in plants]))
    return frames


def _from_boxes(folder: Path, photos: list[Path]) -> list[Labelled]:
    dataset, readers = read_dataset(folder), []
    for number in range(len(CLASSES)):
        examples = [example for example in dataset.examples if example.label == str(number)]
        readers.append(
            {f.path: f.plants for f in boxed_frames(replace(dataset, examples=examples))}
        )
    frames = []
    for photo in photos:
        with Image.open(photo) as image:
            frames.append(Labelled(photo, image.size, [r[photo](*image.size) for r in readers]))
    return frames
