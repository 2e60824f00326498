"""Writing a run's survey.jsonl. docs/runs.md describes the format."""

import math
from collections import Counter, deque
from pathlib import Path
from typing import Any

from weed_core.common.journal import Journal
from weed_core.geometry.ground import Points, as_pairs
from weed_core.geometry.odometry import Pose
from weed_core.inference.decision_policy import Prediction
from weed_core.mapping.counter import Candidate
from weed_core.mapping.gnss_filter import Fix

SURVEY_FILE = "survey.jsonl"
Earth = tuple[float, ...]  # latitude and longitude, and a view's heading; empty if not known
_EARLY_RECORDS = 100
_DIGITS = 4
_FRAMES_IN_A_TALLY = 30


class SurveyLog:
    """It saves nothing unless it is opened."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self._journal: Journal | None = None
        self._early: deque[dict[str, Any]] = deque(maxlen=_EARLY_RECORDS)
        self._outline: Points | None = None
        self._status, self._frames = "", 0

    @property
    def fault(self) -> str:
        return self._journal.fault if self._journal else ""

    def open(self, folder: Path) -> None:
        self.close()
        self.folder, self._outline = folder, None
        self._journal = Journal(folder / SURVEY_FILE)
        while self._early:
            self._journal.append(self._early.popleft())

    def close(self) -> None:
        if self._journal:
            self._tally()
            self._journal.close()
            self._journal = None

    def pose(self, stamp_ns: int, pose: Pose) -> None:
        self._write("pose", stamp=stamp_ns / 1e9, pose=_numbers(pose))

    def fix(self, stamp_ns: int, pose: Pose, latitude: float, longitude: float, fix: Fix) -> None:
        found = [round(latitude, 9), round(longitude, 9), round(fix.sigma_m, _DIGITS)]
        antenna = _pair(fix.antenna)
        self._write("pose", stamp=stamp_ns / 1e9, pose=_numbers(pose), fix=found, antenna=antenna)

    def view(self, pose: Pose, outline: Points, follows: bool, earth: Earth = ()) -> None:
        if outline is not self._outline:
            self._outline = outline
            self._write("outline", corners=as_pairs(outline).round(_DIGITS).tolist())
        self._write("view", pose=_numbers(pose), follows=follows, **_where(earth))

    def plant(self, plant: Candidate, is_repeat: bool = False, earth: Earth = ()) -> None:
        record = {"id": plant.id, "stamp": plant.stamp_ns / 1e9, **plant.name._asdict()}
        if place := plant.place:
            record |= {"pose": _numbers(place.pose), "offset": _pair(place.offset)}
            record |= {"size_m": round(place.size_m, 3), "sigma_m": round(place.sigma_m, 3)}
        if is_repeat:
            record["is_repeat"] = True
        self._write("plant", **record, **_where(earth))

    def tile(self, pose: Pose, corners: Points, name: Prediction, earth: Earth = ()) -> None:
        pairs = as_pairs(corners).round(_DIGITS).tolist()
        self._write("tile", pose=_numbers(pose), corners=pairs, **name._asdict(), **_where(earth))

    def unplaced_tiles(self, names: list[Prediction]) -> None:
        counts = Counter((name.label, name.role) for name in names)
        self._write("tiles", counts=[[*kind, count] for kind, count in counts.items()])

    def reading(self, stamp_ns: int, sensor: str, value: float) -> None:
        if math.isfinite(value):
            self._write("reading", stamp=stamp_ns / 1e9, sensor=sensor, value=round(value, _DIGITS))

    def frame(self, status: str) -> None:
        """`status` says why it is not on the map, or is empty."""
        if status != self._status or self._frames >= _FRAMES_IN_A_TALLY:
            self._tally()
        self._status = status
        self._frames += 1

    def _tally(self) -> None:
        if self._frames:
            self._write("frames", count=self._frames, status=self._status)
        self._frames = 0

    def _write(self, kind: str, **fields: Any) -> None:
        (self._journal or self._early).append({"type": kind, **fields})


def _where(earth: Earth) -> dict[str, list[float]]:
    return {"earth": [round(number, 7) for number in earth]} if earth else {}


def _pair(point: complex) -> list[float]:
    return [round(point.real, _DIGITS), round(point.imag, _DIGITS)]


def _numbers(pose: Pose) -> list[float]:
    return [*_pair(pose.position), round(pose.yaw, 5), round(pose.travel_m, _DIGITS)]
