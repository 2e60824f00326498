"""The named plants of one frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.inference.decision_policy import Prediction

# (n, 4): x, y, width and height, in pixels of the upright frame.
Boxes = NDArray[np.int32]


class FrameWindow(NamedTuple):
    """The part of a frame that is looked at, in pixels."""

    x: int
    y: int
    width: int
    height: int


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
    names: list[Prediction]
    unsettled: frozenset[int] = frozenset()  # ids whose name may yet change
    repeated: frozenset[int] = frozenset()  # ids that had settled in an earlier frame
    are_tiles: bool = False
    is_still: bool = False  # the picture is the same as the one before
    fault: str = ""  # why the frame does not show the ground
    window: FrameWindow | None = None  # what a mask leaves of the frame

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

    def newly_settled(self) -> list[Detection]:
        """Through a run's frames, this gives each plant once."""
        return [p for p in self if p.id not in self.unsettled and p.id not in self.repeated]
