"""The photos whose licences let them train the shipped backbone."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from weed_core.common.errors import BadImageError
from weed_core.imaging.frame import Pixels
from weed_core.runs.example import TRAIN, Example, read_pictures
from weed_tools.datasets.reading import read_dataset
from weed_training.backbone.scenes import WeightedPhotos

CREDIT = (
    "backbone (CC BY-SA 4.0): Plant Seedlings Dataset, Giselsson et al. 2017, © 2014 Dyrmann and "
    "Christiansen, CC BY-SA 4.0; DeepWeeds, Olsen et al. 2019, CC BY 4.0; crop and weed detection "
    "data, ravirajsinh45, CC0"
)


def read_albums(data: Path, device: torch.device) -> tuple[WeightedPhotos, WeightedPhotos]:
    """Single plants, and ground with whatever grows on it."""
    seedlings, sesame, rangeland = (
        read_dataset(data / name).split(TRAIN) for name in ("seedlings", "sesame", "deepweeds")
    )
    frames = map(Example, sorted({example.path for example in sesame}))
    plants = WeightedPhotos([_pictures(seedlings), _pictures(sesame)], device)
    return plants, WeightedPhotos([_pictures(rangeland), _pictures(frames)], device)


def _pictures(examples: Iterable[Example]) -> Iterator[Pixels]:
    faults: list[BadImageError] = []
    yield from (picture for _, picture in read_pictures(examples, faults.append))
    BadImageError.raise_all(faults)
