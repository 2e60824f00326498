"""How well detections agree with the marked plants, whatever their species."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.detection.detections import Boxes
from weed_tools.datasets.frames import TrueBoxes

# Part of the score's definition, so it does not follow the detector's setting.
_MIN_COUNTED_FRACTION = 0.0005


class DetectionCounts(NamedTuple):
    hits: int
    missed: int
    false_detections: int


@dataclass(frozen=True)
class DetectionScore:
    frames: int
    hits: int
    missed: int
    false_detections: int
    precision: float
    recall: float
    f1: float


def are_counted(plants: NDArray[Any], frame_area: int) -> NDArray[np.bool_]:
    """Which of the labelled plants' boxes are large enough to be scored."""
    return np.asarray(plants[:, 2] * plants[:, 3] >= _MIN_COUNTED_FRACTION * frame_area)


def tally(found: Boxes, plants: TrueBoxes, frame_area: int) -> DetectionCounts:
    """A hit is a detection whose centre lies in a plant's box, one to one and nearest first."""
    centres = found[:, :2] + found[:, 2:] / 2
    counted = are_counted(plants, frame_area)
    # Tiny plants count neither way: they excuse a detection, but take none from a larger plant.
    spare = _unmatched(centres, plants[counted])
    hits = len(centres) - len(spare)
    return DetectionCounts(
        hits, int(counted.sum()) - hits, len(_unmatched(spare, plants[~counted]))
    )


def summarise(tallies: list[DetectionCounts]) -> DetectionScore:
    """Over all plants together, so that a bare frame adds its false detections and no more."""
    hits, missed, false = map(sum, zip(*tallies, strict=True))

    def share(right: int, wrong: int) -> float:
        return right / (right + wrong) if right else float(not (missed or false))

    return DetectionScore(
        len(tallies),
        hits,
        missed,
        false,
        precision=share(hits, false),
        recall=share(hits, missed),
        f1=share(2 * hits, missed + false),
    )


def _unmatched(centres: TrueBoxes, plants: TrueBoxes) -> TrueBoxes:
    offsets = centres[:, None] - (plants[:, :2] + plants[:, 2:] / 2)
    pairs = np.argwhere((np.abs(offsets) <= plants[:, 2:] / 2).all(2))
    distances = np.linalg.norm(offsets[pairs[:, 0], pairs[:, 1]], axis=1)
    free_centres, free_plants = np.ones(len(centres), bool), np.ones(len(plants), bool)
    for centre, plant in pairs[np.argsort(distances, kind="stable")]:
        if free_centres[centre] and free_plants[plant]:
            free_centres[centre] = free_plants[plant] = False
    return centres[free_centres]
