"""Following plants from frame to frame by the pictures alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.detection.detections import Boxes
from weed_core.tracking.matching import Corners, Match, Vector, area, match, middle, shared_area
from weed_core.tracking.motion import Motion, MotionMeter
from weed_core.tracking.visibility import Thumbnail
from weed_core.tracking.votes import Votes

# Where the pictures do not show the shift, so many boxes, and this share of them, must.
_CONVINCING_PAIRS, _CONVINCING_SHARE, _CONVINCING_OVERLAP = 3, 0.5, 0.6
_MIN_SHIFT_PX = 0.7
# On very smooth ground only the plants show that the picture moves, by fitting this much better.
_MOVED_OVERLAP = 0.04
# Ground comes in through an edge when this share of the shift is across it.
_MIN_INFLOW = 0.4
# A cut plant that reaches this far into the frame may never be seen whole.
_MAX_ENTERING_DEPTH = 0.5
# From this shift on, as a share of the frame, a plant may be seen whole only once.
_LEAP = 0.22
# A lost plant is remembered to this distance outside the frame, as a share of it.
_REMEMBERED_BEYOND = 0.5
_MAX_UNCOUNTED_MISSES = 5
# A new box that lies so far within a known plant's is a part of it. What falls into more
# parts was several plants all along.
_MIN_PART_SHARE, _MAX_PARTS = 0.7, 4
# A plant may go undetected for so much more of the frame than it was detected.
_GRACE = 0.15
# The id of a plant that is still coming into view.
_UNSEEN = -1

Roles = NDArray[np.str_]


@dataclass
class Track:
    id: int = _UNSEEN
    votes: Votes | None = None
    has_settled: bool = False
    misses: int = 0
    # How much farther it has travelled through the picture detected than undetected, in pixels.
    evidence_px: float | None = None
    boxes: list[int] = field(default_factory=list)  # which of its latest frame's it is made of

    @property
    def is_worth_keeping(self) -> bool:
        patience = 0 if self.id == _UNSEEN else _MAX_UNCOUNTED_MISSES
        return self.has_settled or self.misses <= patience


class Sighting(NamedTuple):
    track: Track
    box: list[int]
    is_cut: bool
    is_entering: bool
    is_leaving: bool
    is_proven: bool  # it has shown for most of its way, so it is no flicker


class TrackingResult(NamedTuple):
    sightings: list[Sighting]
    is_leap: bool  # the frames overlap too little for a second look at each plant
    travel: float  # since the last update, as a share of the frame
    is_still: bool
    is_measured: bool  # the pictures themselves show the shift from the frame before
    fault: str


class Tracker:
    def __init__(self) -> None:
        self.ids: Iterator[int] = count()
        self.reset()

    def reset(self) -> None:
        self._meter: MotionMeter | None = None
        self.step: Vector = np.zeros(2)  # of the newest frame from the one before
        self.coasted: Vector = np.zeros(2)  # the shift since the last update
        self._clear_travel_px = 0.0  # since the last frame in which plants may have been hidden
        self.tracks: list[Track] = []
        self._corners: Corners = np.empty((0, 4))

    def coast(self, thumbnail: Thumbnail, shift: Vector) -> bool:
        """Passes a frame that has moved so far since the last update. Says whether it is still."""
        assert self._meter
        self.step, self.coasted = shift - self.coasted, shift
        return self._meter.advance(thumbnail, self.step) and math.hypot(*self.step) < _MIN_SHIFT_PX

    def update(
        self, thumbnail: Thumbnail, boxes: Boxes, roles: Sequence[str], is_clear: bool
    ) -> TrackingResult:
        """A new plant that is still coming into view is left out: it may be loose leaves yet."""
        size = np.array(thumbnail.size, float)
        present = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).astype(float)
        is_first = self._meter is None or self._meter.size != thumbnail.size
        if is_first or self._meter is None:
            self.reset()
            self._meter = MotionMeter(thumbnail)
        motion = self._meter(thumbnail)
        found = self._match(present, motion, thumbnail)
        if found is None:
            self.tracks, self._corners = [], np.empty((0, 4))
        shift = found.shift if found else np.zeros(2)
        self.step, self.coasted = shift - self.coasted * bool(found), np.zeros(2)
        self._corners += np.tile(shift, 2)

        seen = self._update(present, np.array(roles), found.pairs if found else [], size)

        is_proven = self._weigh_evidence(
            shift, size, is_clear and found is not None and not motion.fault
        )

        corners = self._corners[seen]
        sides = corners[:, 2:] - corners[:, :2]
        at_edge = np.hstack([corners[:, :2] <= 0, corners[:, 2:] >= size])
        is_inlet = np.r_[shift, -shift] >= max(_MIN_SHIFT_PX, _MIN_INFLOW * np.hypot(*shift))
        entering = at_edge & is_inlet & np.tile(sides < _MAX_ENTERING_DEPTH * size, 2)
        ahead = corners + np.tile(shift, 2)
        leaving = np.hstack([ahead[:, :2] <= 0, ahead[:, 2:] >= size]) & np.roll(is_inlet, 2)
        sightings = map(
            Sighting,
            (self.tracks[index] for index in seen),
            np.hstack([corners[:, :2], sides]).astype(int).tolist(),
            *(np.asarray(flags.any(axis=1)).tolist() for flags in (at_edge, entering, leaving)),
            (is_proven[index] for index in seen),
        )
        reported = [s for s in sightings if s.track.id != _UNSEEN or not s.is_entering]
        for sighting in reported:
            if sighting.track.id == _UNSEEN:
                sighting.track.id = next(self.ids)
        return TrackingResult(
            reported,
            is_leap=found is None or bool((np.abs(self.step) >= _LEAP * size).any()),
            travel=float(np.abs(shift / size).max()),
            is_still=motion.is_still and not self.step.any(),
            is_measured=motion.is_sure and not is_first,
            fault=motion.fault,
        )

    def _weigh_evidence(self, shift: Vector, size: Vector, is_clear: bool) -> list[bool]:
        """Over many frames, every doubtful speck would sooner or later be detected twice."""
        step = float(np.hypot(*shift))
        behind = np.where(shift > 0, self._corners[:, :2], size - self._corners[:, 2:])
        frames_in_view = (behind / np.maximum(np.abs(shift), 1e-6)).min(axis=1) // 1
        undetected = np.minimum(frames_in_view * step, self._clear_travel_px)
        self._clear_travel_px = (self._clear_travel_px + step) * is_clear
        least, is_proven = -_GRACE * float(np.abs(shift) @ size) / max(step, 1e-6), []
        for track, before_px in zip(self.tracks, undetected.tolist(), strict=True):
            if track.evidence_px is None:
                track.evidence_px = -max(before_px, 0)
            elif not track.misses:
                track.evidence_px += step
            elif is_clear:
                track.evidence_px -= step
            is_proven.append(track.evidence_px >= least or step < _MIN_SHIFT_PX)
        return is_proven

    def _match(self, present: Corners, motion: Motion, thumbnail: Thumbnail) -> Match | None:
        """None where this frame has nothing to do with the last."""
        assert self._meter
        size = np.array(thumbnail.size, float)

        def fit(step: Vector) -> Match:
            return match(self._corners, present, self.coasted + step, size)

        best = fit(motion.shift if motion.is_sure else self.step)
        possible = min(sum(not track.misses for track in self.tracks), len(present))
        if motion.is_still:
            unmoved = fit(np.zeros(2))
            best = best if best.overlap > unmoved.overlap + _MOVED_OVERLAP * possible else unmoved
        if best.overlap >= _CONVINCING_OVERLAP * possible and (motion.is_sure or possible != 1):
            return best
        if not motion.is_sure:
            guesses = [motion.shift]
        elif (np.abs(motion.shift) < thumbnail.scale).all():
            # The robot's own parts or shadow may have drawn the picture's shift to zero.
            guesses = [self.step, self._meter.shift_by_pattern()]
        else:
            return best
        for other in map(fit, guesses):
            if other.overlap > best.overlap + 0.5 and _convinces(other, possible):
                best = other
        return best if motion.is_sure or _convinces(best, possible) else None

    def _update(
        self, present: Corners, roles: Roles, pairs: list[tuple[int, int]], size: Vector
    ) -> list[int]:
        """Returns the indices of the tracks that are in this frame, top to bottom."""
        for track in self.tracks:
            track.misses += 1
        olds, news = [old for old, _ in pairs], [new for _, new in pairs]
        for track, new in ((self.tracks[old], new) for old, new in pairs):
            if track.misses > _MAX_UNCOUNTED_MISSES:  # something else may stand there now
                track.votes = None
            track.misses, track.boxes = 0, [new]
        parents = [old for old in olds if self.tracks[old].id != _UNSEEN]
        expected = self._corners[parents]
        self._corners[olds] = present[news]
        born = self._rejoin(
            present, roles, np.delete(np.arange(len(present)), news), parents, expected
        )

        is_near = np.abs(middle(self._corners) / size - 0.5).max(axis=1) < 0.5 + _REMEMBERED_BEYOND
        kept = [i for i, track in enumerate(self.tracks) if is_near[i] and track.is_worth_keeping]
        self.tracks = [self.tracks[index] for index in kept] + [Track(boxes=[new]) for new in born]
        self._corners = np.vstack([self._corners[kept], present[born]])
        order = np.lexsort((self._corners[:, 0], self._corners[:, 1])).tolist()
        return [index for index in order if not self.tracks[index].misses]

    def _rejoin(
        self,
        present: Corners,
        roles: Roles,
        strays: NDArray[np.intp],
        parents: list[int],
        expected: Corners,
    ) -> list[int]:
        """The detector may part a plant that it had whole. Returns the strays that are no part."""
        if not (parents and len(strays)):
            return list(strays.tolist())
        shares = shared_area(present[strays], expected) / area(present[strays])[:, None]
        # A weed under a crop plant lies in its box, and is no part of it.
        shares *= roles[strays, None] == roles[[self.tracks[each].boxes[0] for each in parents]]
        shares *= (shares >= _MIN_PART_SHARE).sum(axis=0) <= _MAX_PARTS
        is_part = shares.max(axis=1) >= _MIN_PART_SHARE
        for stray, parent in zip(strays[is_part], shares[is_part].argmax(axis=1), strict=True):
            whole, part = self._corners[parents[parent]], present[stray]
            whole[:] = *np.minimum(whole[:2], part[:2]), *np.maximum(whole[2:], part[2:])
            self.tracks[parents[parent]].boxes.append(int(stray))
        return list(strays[~is_part].tolist())


def _convinces(found: Match, possible: int) -> bool:
    pairs = len(found.pairs)
    return (
        pairs >= max(_CONVINCING_PAIRS, _CONVINCING_SHARE * possible)
        and found.overlap >= _CONVINCING_OVERLAP * pairs
    )
