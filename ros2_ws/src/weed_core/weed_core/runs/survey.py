"""What one run found, as columns."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.runs.as_applied import AsApplied

Numbers = NDArray[np.float64]
Texts = NDArray[np.object_]
Kind = tuple[str, str]  # a label and its role


class Plants(NamedTuple):
    """A plant that was passed twice stands here twice."""

    id: NDArray[np.int64]
    stamp: Numbers  # seconds
    label: Texts
    role: Texts
    score: Numbers
    position: Numbers  # (n, 2)
    size_m: Numbers
    uncertainty_m: Numbers  # one sigma
    travel_m: Numbers  # how far the view had moved over the ground since the run began


class Views(NamedTuple):
    """The ground that usable frames showed, camera by camera and in their order."""

    corners: Numbers  # (n, corners, 2): convex, and a corner may be repeated
    travel_m: Numbers
    follows: NDArray[np.bool_]  # whether the ground swept since the view before was seen too


class Tiles(NamedTuple):
    """What a tile model saw. They overlap."""

    corners: Numbers  # (n, 4, 2)
    label: Texts
    role: Texts


class Cover(NamedTuple):
    """What grew on the seen ground, which is cut into small pieces, once for each pass.

    A piece has a row for each kind of vegetation on it, and one with the role SOIL for the rest.
    """

    label: Texts = np.empty(0, object)
    role: Texts = np.empty(0, object)
    area_m2: Numbers = np.empty(0)
    position: Numbers = np.empty((0, 2))  # the piece's middle
    stamp: Numbers = np.empty(0)
    travel_m: Numbers = np.empty(0)


class Photos(NamedTuple):
    """Each is a sample of the ground around it. What is not known is NaN."""

    file: Texts = np.empty(0, object)
    fault: Texts = np.empty(0, object)  # why it could not be counted, or empty
    position: Numbers = np.empty((0, 2))
    uncertainty_m: Numbers = np.empty(0)
    taken_s: Numbers = np.empty(0)
    area_m2: Numbers = np.empty(0)
    counts: NDArray[np.object_] = np.empty(0, object)  # a mapping from kinds for each
    cover: NDArray[np.object_] = np.empty(0, object)  # the same with shares, or None

    @property
    def are_placed(self) -> NDArray[np.bool_]:
        return np.isfinite(self.position[:, 0])


@dataclass(frozen=True)
class Survey:
    """Positions are longitude and latitude if `on_earth`, else metres in the odometry's frame."""

    folder: Path
    description: dict[str, Any]  # the run's weedscout-run.json
    on_earth: bool
    plants: Plants
    unplaced: Counter[Kind]  # plants that have no position, which only count
    views: Views
    tiles: Tiles
    unplaced_tiles: Counter[Kind]
    path: Numbers  # (n, 2)
    timeline: Numbers  # (n, 3), as recorded: a stamp, the travel by then, and the frames by then
    sensors: dict[str, Numbers]  # temperature, humidity, illuminance: (n, 2) of stamp and value
    notes: list[str]  # what a reader of the map must be told
    cover: Cover = field(default_factory=Cover)  # none from tile models, or before format 3
    is_cut_short: bool = False  # by a power cut, or by being copied before its end
    photos: Photos = field(default_factory=Photos)  # if that is what was scanned
    spraying: list[AsApplied] = field(default_factory=list)

    @property
    def started_s(self) -> float | None:
        try:
            return datetime.fromisoformat(self.description["started"]).timestamp()
        except (KeyError, TypeError, ValueError):  # A power cut can take the description.
            return None
