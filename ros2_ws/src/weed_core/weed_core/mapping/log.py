"""Writing a run's survey.jsonl."""

import cmath
import math
import re
from collections import Counter, deque
from pathlib import Path

import numpy as np

from weed_core.common.journal import Journal
from weed_core.common.run_files import SURVEY_FILE
from weed_core.geometry.ground import Points, as_pairs
from weed_core.geometry.odometry import Pose
from weed_core.inference.decision_policy import Prediction
from weed_core.mapping import records
from weed_core.mapping.counter import Candidate
from weed_core.mapping.cover import Pieces
from weed_core.mapping.gnss_filter import Fix
from weed_core.mapping.spray_report import SprayReport
from weed_core.mapping.view import GroundView

Earth = tuple[float, ...]  # latitude and longitude, and a view's heading; empty if not known
_EARLY_RECORDS = 5000
_DIGITS = 4
_FRAMES_IN_A_TALLY = 30
_NUMBER = re.compile(r"[\d.]+")


class SurveyLog:
    """Until it is opened, it holds the latest records and saves nothing."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self.notes: dict[str, str] = {}
        self._journal: Journal | None = None
        self._early: deque[records.SurveyRecord] = deque(maxlen=_EARLY_RECORDS)
        self._outlines: dict[str, Points] = {}  # each camera's unshared one, as last written
        self._frames: Counter[str] = Counter()  # by status, since the last tally
        self._lost, self._last_fault = 0, ""

    @property
    def fault(self) -> str:
        return self._journal.fault if self._journal else self._last_fault

    def open(self, folder: Path) -> None:
        self.close()
        if self.folder:
            self.notes.clear()
        self.folder, self._journal = folder, Journal(folder / SURVEY_FILE)
        while self._early:
            self._write(self._early.popleft())

    def close(self) -> None:
        if self._journal:
            self._tally()
            self._write(records.EndRecord())
            self._journal.close()
            self._last_fault, self._journal = self._journal.fault, None
            self._outlines, self._lost = {}, 0

    def pose(self, stamp_ns: int, pose: Pose) -> None:
        self._write(records.PoseRecord(stamp_ns / 1e9, _numbers(pose)))

    def fix(
        self,
        stamp_ns: int,
        pose: Pose,
        degrees: Earth,
        fix: Fix,
        other_pose: Pose | tuple[()] | None,
    ) -> None:
        record = records.PoseRecord(
            stamp_ns / 1e9,
            _numbers(pose),
            [*(round(angle, 9) for angle in degrees), round(fix.sigma_m, _DIGITS)],
            _pair(fix.antenna),
            round(fix.doubt_m, 3) or None,
            _numbers(other_pose) if other_pose else other_pose,
        )
        self._write(record)

    def note(self, text: str) -> None:
        """Once, also if it comes again with other numbers."""
        if (gist := _NUMBER.sub("", text)) not in self.notes:
            self.notes[gist] = text
            self._write(records.NoteRecord(text))

    def view(self, view: GroundView, unshared: Points, follows: bool, earth: Earth = ()) -> None:
        outline, camera = view.ground.outline, view.camera or None
        if unshared is not self._outlines.get(view.camera):
            self._outlines[view.camera] = unshared
            part = None if unshared is outline else _pairs(unshared)
            self._write(records.OutlineRecord(_pairs(outline), camera, part))
        self._write(records.ViewRecord(follows, _numbers(view.pose), _where(earth), camera))

    def plant(self, plant: Candidate, is_repeat: bool = False, earth: Earth = ()) -> None:
        record = records.PlantRecord(
            *plant.name,
            plant.id,
            plant.stamp_ns / 1e9,
            is_repeat=is_repeat or None,
            earth=_where(earth),
        )
        if place := plant.place:
            record = record._replace(
                pose=_numbers(place.pose),
                offset=_pair(place.offset),
                size_m=round(place.size_m, 3),
                sigma_m=round(place.sigma_m, 3),
            )
        self._write(record)

    def cover(self, stamp_ns: int, pose: Pose, pieces: Pieces) -> None:
        rows = np.hstack([as_pairs(pieces.offsets).round(3), (1e4 * pieces.areas_m2).round(1)])
        self._write(
            records.CoverRecord(stamp_ns / 1e9, _numbers(pose), pieces.kinds, rows.tolist())
        )

    def tile(self, pose: Pose, corners: Points, name: Prediction, earth: Earth = ()) -> None:
        self._write(records.TileRecord(*name, _numbers(pose), _pairs(corners), _where(earth)))

    def unplaced_tiles(self, names: list[Prediction]) -> None:
        counts = Counter((name.label, name.role) for name in names)
        self._write(records.TileCountsRecord([[*kind, count] for kind, count in counts.items()]))

    def photo(self, record: records.PhotoRecord) -> None:
        self._write(record)

    def spraying(self, report: SprayReport, pose: Pose) -> None:
        backwards = cmath.rect(1, -pose.yaw)
        patches = as_pairs((report.patches - pose.position) * backwards).reshape(-1, 8)
        weeds = [
            [weed.id, weed.label, weed.outcome, *_pair((weed.position - pose.position) * backwards)]
            for weed in report.weeds
        ]
        self._write(
            records.SprayRecord(
                report.stamp_ns / 1e9,
                _numbers(pose),
                report.flow_l_min,
                round(report.open_s, _DIGITS),
                round(report.blanket_s, _DIGITS),
                patches.round(3).tolist(),
                weeds,
                report.is_dry_run or None,
            )
        )

    def reading(self, stamp_ns: int, sensor: str, value: float) -> None:
        if math.isfinite(value):
            self._write(records.ReadingRecord(stamp_ns / 1e9, sensor, round(value, _DIGITS)))

    def frame(self, status: str) -> None:
        """`status` says why it is not on the map, or is empty."""
        if self._frames.total() >= _FRAMES_IN_A_TALLY:
            self._tally()
        self._frames[status] += 1

    def _tally(self) -> None:
        for status, count in self._frames.items():
            self._write(records.FramesRecord(count, status))
        self._frames.clear()

    def _write(self, record: records.SurveyRecord) -> None:
        if not self._journal:
            if len(self._early) == _EARLY_RECORDS:
                self._lose()
            self._early.append(record)
            return
        if self._lost and self._journal.append(records.encode(records.GapRecord(self._lost))):
            self._lost = 0
        if self._lost or not self._journal.append(records.encode(record)):
            self._lose()

    def _lose(self) -> None:
        self._lost += 1
        self._outlines.clear()  # they may be among the lost


def _where(earth: Earth) -> list[float] | None:
    return [round(number, 7) for number in earth] or None


def _pair(point: complex) -> list[float]:
    return [round(point.real, _DIGITS), round(point.imag, _DIGITS)]


def _pairs(points: Points) -> list[list[float]]:
    pairs: list[list[float]] = as_pairs(points).round(_DIGITS).tolist()
    return pairs


def _numbers(pose: Pose) -> list[float]:
    return [*_pair(pose.position), round(pose.yaw, 5), round(pose.travel_m, _DIGITS)]
