"""The named plants of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.inference.classifier import Name

# (n, 4): x, y, width and height, in pixels of the upright frame.
Boxes = NDArray[np.int32]


class Detection(NamedTuple):
    id: int
    label: str
    role: str
    score: float
    box: list[int]


@dataclass(frozen=True)
class Detections:
    ids: NDArray[np.int64]
    boxes: Boxes
    names: list[Name]

    def __post_init__(self) -> None:
        if self.boxes.shape != (len(self.names), 4) or self.ids.shape != (len(self.names),):
            raise ValueError("each detection needs one id, one box and one name")

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Detection]:
        for plant, name, box in zip(
            self.ids.tolist(), self.names, self.boxes.tolist(), strict=True
        ):
            yield Detection(plant, *name, box)
