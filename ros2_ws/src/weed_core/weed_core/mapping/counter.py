"""Choosing the moment to count each followed plant, and its best sighting."""

import math
from collections import OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np

from weed_core.detection.detections import Boxes, Detections
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.odometry import Pose
from weed_core.inference.decision_policy import Prediction

# A plant is measured best in the middle of the view, but must be on disk within a second.
_PATIENCE_NS = 400_000_000
_RECEDING_M = 0.01
_REMEMBERED_IDS = 20_000
# What the frame's edge always cuts, and is this much smaller than the last whole plants, is a
# leaf of a plant outside.
_LEAF_TIP, _REMEMBERED_SIZES = 0.35, 50


class Place(NamedTuple):
    pose: Pose
    offset: complex  # forward and to the left of the robot
    size_m: float
    sigma_m: float
    remoteness_m: float  # from the middle of the view
    is_cut: bool
    is_in_view: bool
    diagonal_m: float  # of the view


@dataclass
class Candidate:
    id: int
    first_ns: int
    name: Prediction
    is_trusted: bool
    stamp_ns: int
    last_ns: int
    place: Place | None = None
    nearest_m: float = math.inf  # that it has come to the middle of the view


class PlantCounter:
    def __init__(self) -> None:
        self._candidates: dict[int, Candidate] = {}
        self._is_placed: OrderedDict[int, bool] = OrderedDict()
        self._last_ns: int | None = None
        self._whole_sizes_m: deque[float] = deque(maxlen=_REMEMBERED_SIZES)

    def see(
        self, stamp_ns: int, detections: Detections, view: tuple[GroundProjector, Pose] | None
    ) -> list[Candidate]:
        """Returns the plants to count now."""
        # One that was counted without a position is placed when it can be.
        wanted = [
            index
            for index, plant in enumerate(detections.ids.tolist())
            if (was_placed := self._is_placed.get(plant)) is None or (view and not was_placed)
        ]
        places = _places(detections.boxes[wanted], *view) if view and wanted else None
        # The first frame's plants may leave before a second look.
        is_first, self._last_ns = self._last_ns is None, stamp_ns
        due = []
        for index in wanted:
            plant, name = int(detections.ids[index]), detections.names[index]
            new = Candidate(plant, stamp_ns, name, is_first, stamp_ns, stamp_ns)
            candidate = self._candidates.setdefault(plant, new)
            candidate.name, candidate.last_ns = name, stamp_ns
            is_ripe = _observe(candidate, stamp_ns, next(places)) if places else True
            if plant not in detections.unsettled:
                candidate.is_trusted = True
                if is_ripe:
                    due.append(candidate)
        lost = [
            candidate
            for candidate in self._candidates.values()
            if stamp_ns - candidate.last_ns >= _PATIENCE_NS
            or (candidate.last_ns < stamp_ns and view and _has_passed(candidate, *view))
        ]
        return self._close(due + lost)

    def flush(self) -> list[Candidate]:
        """When the ground goes out of sight, the plants in view have had their chance."""
        for candidate in self._candidates.values():
            candidate.is_trusted |= candidate.last_ns == self._last_ns
        self._last_ns = None
        return self._close(list(self._candidates.values()))

    def was_published(self, plant: int) -> bool:
        return plant in self._is_placed

    def note_counted(self, candidate: Candidate) -> None:
        self._is_placed[candidate.id] = candidate.place is not None
        if len(self._is_placed) > _REMEMBERED_IDS:
            self._is_placed.popitem(last=False)

    def _close(self, candidates: list[Candidate]) -> list[Candidate]:
        for candidate in candidates:
            del self._candidates[candidate.id]
        return [
            c for c in candidates if c.is_trusted and (not c.place or self._stands_here(c.place))
        ]

    def _stands_here(self, place: Place) -> bool:
        """One whose middle lies beside the seen ground belongs to the next row."""
        if not place.is_cut:
            self._whole_sizes_m.append(place.size_m)
            return True
        is_leaf_tip = bool(self._whole_sizes_m) and place.size_m < _LEAF_TIP * median(
            self._whole_sizes_m
        )
        return place.is_in_view and not is_leaf_tip


def _observe(candidate: Candidate, stamp_ns: int, place: Place) -> bool:
    """Keeps the better sighting, and says whether it will do."""
    best = candidate.place
    if not best or (place.is_cut, place.remoteness_m) < (best.is_cut, best.remoteness_m):
        candidate.place = best = place
        candidate.stamp_ns = stamp_ns
    candidate.nearest_m = min(candidate.nearest_m, place.remoteness_m)
    is_receding = place.remoteness_m > candidate.nearest_m + _RECEDING_M
    has_waited = not best.is_cut and stamp_ns - candidate.first_ns >= _PATIENCE_NS
    return best.is_in_view and (is_receding or has_waited)


def _has_passed(candidate: Candidate, ground: GroundProjector, pose: Pose) -> bool:
    """For one that this frame does not show: whether the odometry has it leaving the middle."""
    if not (candidate.is_trusted and (place := candidate.place) and place.is_in_view):
        return False
    remoteness_m = abs(place.pose.place(place.offset) - pose.place(ground.middle))
    candidate.nearest_m = min(candidate.nearest_m, remoteness_m)
    return remoteness_m > candidate.nearest_m + _RECEDING_M


def _places(boxes: Boxes, ground: GroundProjector, pose: Pose) -> Iterator[Place]:
    starts, sides = boxes[:, :2].astype(float), boxes[:, 2:].astype(float)
    cut_before, cut_after = starts <= ground.start_px, starts + sides >= ground.end_px
    # Plants are about as wide as long, which tells where the middle of a cut one is.
    missing = sides.max(axis=1, keepdims=True) - sides
    middles = starts + sides / 2 + missing / 2 * (cut_after.astype(int) - cut_before)
    radii = sides.max(axis=1, keepdims=True) / 2
    across = np.stack([middles, middles - radii * (1, 0), middles + radii * (1, 0)])
    offsets, lefts, rights = ground.project(across)
    for offset, size_m, is_cut, is_in_view in zip(
        offsets.tolist(),
        np.nan_to_num(np.abs(rights - lefts)).tolist(),
        (cut_before | cut_after).any(axis=1).tolist(),
        ground.shows(offsets).tolist(),
        strict=True,
    ):
        remoteness_m = abs(offset - ground.middle) if is_in_view else math.inf
        sigma_m = ground.sigma_m(offset, size_m)
        flags = is_cut or not is_in_view, is_in_view
        yield Place(pose, offset, size_m, sigma_m, remoteness_m, *flags, ground.diagonal_m)
