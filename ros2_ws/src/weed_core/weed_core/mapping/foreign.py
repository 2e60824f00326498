"""Another program's detections: their roles, and tracking them by where they stand."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from weed_core.common.labels import fold_label
from weed_core.common.roles import UNKNOWN, WEED, assign_roles, is_background, is_fallow
from weed_core.detection.detections import Detections
from weed_core.inference.decision_policy import Prediction
from weed_core.mapping.map_builder import nothing_seen
from weed_core.mapping.view import GroundView
from weed_core.pipeline import CROWDED, MAX_PLANTS

_MIN_REACH_M, _REACH_IN_SIZES = 0.04, 0.6
# From this movement on, as a share of the view's breadth, there may be no second look.
_LEAP = 0.3
_REMEMBERED_NS = 10 * 10**9
_BOXES_FOR_ADVICE = 200


class ForeignReader:
    """Reads vision_msgs/Detection2DArray. `crops` are class ids, or `none`.

    No list of classes comes with the messages, and a misspelt crop would make the crop a weed.
    So the other classes are unknown until each crop has been detected.
    """

    def __init__(self, crops: Sequence[str]) -> None:
        self._crops = crops
        self._unheard = [] if is_fallow(crops) else list(crops)
        self._labels: Counter[str] = Counter()

    @property
    def warning(self) -> str:
        labels = self._labels.copy()  # another thread counts
        if not self._unheard or labels.total() < _BOXES_FOR_ADVICE:
            return ""
        seen = ", ".join(label for label, _ in labels.most_common(10))
        return (
            f"no plant counts as a weed until the crop {', '.join(self._unheard)} is detected; "
            f"the classes are {seen}: correct crop, or set it to none"
        )

    def read(self, message: Any, size: tuple[int, int]) -> Detections:
        """Without ids, which GroundTracker gives."""
        if len(message.detections) > MAX_PLANTS:
            return nothing_seen(CROWDED)
        best = [max(d.results, key=_score_of, default=None) for d in message.detections]
        if self._unheard:
            self._note_classes([result.hypothesis.class_id for result in best if result])
        found = [
            (d.bbox, self._prediction(r)) for d, r in zip(message.detections, best, strict=True)
        ]
        found = [(box, name) for box, name in found if not is_background(name.label)]
        rows = [
            (b.center.position.x, b.center.position.y, b.center.theta, b.size_x, b.size_y)
            for b, _ in found
        ]
        x, y, turn, width, height = np.nan_to_num(np.reshape(rows, (-1, 5)), posinf=0, neginf=0).T
        cos, sin = np.abs(np.cos(turn)), np.abs(np.sin(turn))
        halves = np.column_stack([cos * width + sin * height, sin * width + cos * height]) / 2
        starts, ends = ((np.c_[x, y] + side * halves).round().clip(0, size) for side in (-1, 1))
        kept = np.flatnonzero((ends > starts).all(axis=1))
        boxes = np.hstack([starts, ends - starts])[kept].astype(np.int32)
        return Detections(np.zeros(len(kept), np.int64), boxes, [found[i][1] for i in kept])

    def _note_classes(self, labels: list[str]) -> None:
        self._labels.update(labels)
        heard = set(map(fold_label, labels))
        self._unheard = [crop for crop in self._unheard if fold_label(crop) not in heard]

    def _prediction(self, result: Any) -> Prediction:
        if not result or fold_label(label := result.hypothesis.class_id) in ("", UNKNOWN):
            return Prediction(UNKNOWN, UNKNOWN, 0.0)
        role, score = assign_roles([label, *self._crops], self._crops)[0], _score_of(result)
        role = UNKNOWN if self._unheard and role == WEED else role
        return Prediction(label, role, score if 0 <= score <= 1 else 0.0)


def _score_of(result: Any) -> float:
    return float(result.hypothesis.score)


@dataclass
class _Track:
    id: int
    position: complex = 0j
    size_m: float = 0.0
    last_ns: int = 0
    looks: int = 0
    scores: defaultdict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))

    @property
    def name(self) -> Prediction:
        kind, total = max(self.scores.items(), key=lambda pair: pair[1])
        return Prediction(*kind, total / self.looks)


class GroundTracker:
    """For one camera. It needs no pixels, since the odometry says how the ground has moved."""

    def __init__(self, ids: Iterator[int]) -> None:
        self._ids = ids
        self._tracks: list[_Track] = []
        self._last: GroundView | None = None

    def update(self, view: GroundView, detections: Detections) -> Detections:
        is_leap = self._last is not None and (
            view.moved_m(self._last) >= _LEAP * view.ground.breadth_m
        )
        self._last, middle = view, view.middle
        self._tracks = [
            track
            for track in self._tracks
            if abs(track.position - middle) < view.ground.diagonal_m
            and abs(view.stamp_ns - track.last_ns) < _REMEMBERED_NS
        ]
        starts, sides = np.hsplit(detections.boxes.astype(float), 2)
        corner, centre = view.ground.project(np.stack([starts, starts + sides / 2]))
        positions, sizes_m = view.place(centre), np.sqrt(2) * np.abs(centre - corner)
        tracks = self._match(positions, sizes_m)
        for track, name, position, size_m in zip(
            tracks, detections.names, positions.tolist(), sizes_m.tolist(), strict=True
        ):
            track.position, track.size_m, track.last_ns = position, size_m, view.stamp_ns
            track.looks += 1
            track.scores[name.label, name.role] += name.score
        return replace(
            detections,
            ids=np.array([track.id for track in tracks], np.int64),
            names=[track.name for track in tracks],
            unsettled=frozenset(track.id for track in tracks if track.looks < 2 and not is_leap),
        )

    def _match(self, positions: Any, sizes_m: Any) -> list[_Track]:
        """A track for each detection: one to one and nearest first, or else a new one."""
        gaps_m = np.abs(positions[:, None] - np.array([t.position for t in self._tracks], complex))
        larger_m = np.fmax(sizes_m[:, None], [track.size_m for track in self._tracks])
        pairs = np.argwhere(gaps_m < np.fmax(_MIN_REACH_M, _REACH_IN_SIZES * larger_m))
        matched: dict[int, _Track] = {}
        free = dict(enumerate(self._tracks))
        for new, old in pairs[np.argsort(gaps_m[tuple(pairs.T)], kind="stable")].tolist():
            if new not in matched and old in free:
                matched[new] = free.pop(old)
        tracks = [matched.get(new) or _Track(next(self._ids)) for new in range(len(positions))]
        self._tracks = [*free.values(), *tracks]
        return tracks
