"""Reading a run folder of any version, whole or cut short."""

import json
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.common.journal import read_journal
from weed_core.common.labels import as_unicode
from weed_core.common.run_files import (
    CAMERAS,
    DETECTIONS_FILE,
    RUN_FILE,
    SURVEY_FILE,
    SUSPECTED_PLANTS,
)
from weed_core.geometry.odometry import JUMP_M
from weed_core.mapping import records
from weed_core.runs.as_applied import AsAppliedReader
from weed_core.runs.folders import FORMAT_VERSION
from weed_core.runs.photo_reading import PhotoReader
from weed_core.runs.route import SmoothedRoute
from weed_core.runs.survey import Cover, Kind, Numbers, Plants, Survey, Texts, Tiles, Views

Record = dict[str, Any]
Placer = Callable[[Numbers, Any], tuple[Numbers, Numbers]]
# A frame or two at either end of any run come before the first pose or after the last.
_MIN_NOTED_FRAMES = 3
_FIRST_VERSION_WITH_END = 3
_PHOTO_NAME = re.compile(r".*-\d+-(\d{1,18})")


def read_survey(folder: Path, description: Record | None = None) -> Survey:
    if not any((folder / name).is_file() for name in (RUN_FILE, SURVEY_FILE)):
        raise WeedscoutError(f"{folder} is not a run folder")
    reader = _Reader()
    lines: Iterator[records.SurveyRecord | None]
    if description is None:
        description = read_description(folder, reader.notes)
    if (folder / SURVEY_FILE).exists():
        lines = map(records.decode, read_journal(folder / SURVEY_FILE))
        reader.awaits_end = description.get("format_version", 0) >= _FIRST_VERSION_WITH_END
    else:
        lines = _as_plants(folder / DETECTIONS_FILE)
        reader.notes.append("it was made without a mapper, so its detections are only counted")
        if description.get("format_version") == 1:
            reader.notes.append("plants were not followed, so each counts once for each frame")
    damaged = 0
    for record in lines:
        try:
            reader.take(record)
        except (TypeError, ValueError):
            reader.note_gap()
            damaged += 1
    if damaged:
        reader.notes.append(f"{damaged} damaged line(s) were passed over, as a power cut leaves")
    return reader.survey(folder, description)


def read_description(folder: Path, notes: list[str]) -> Record:
    try:
        description = dict(json.loads((folder / RUN_FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        notes.append(f"its {RUN_FILE} is missing or damaged")
        return {}
    if description.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise WeedscoutError(f"{folder} is from a later weedscout: upgrade to open it")
    return description


def suspect_photos(folder: Path) -> dict[int, Path]:
    """The photo of each plant of a watched species, sure or suspected, by the plant's id."""
    pattern = f"{SUSPECTED_PLANTS}/[!.]*.jpg"
    paths = sorted([*folder.glob(pattern), *folder.glob(f"{CAMERAS}/*/{pattern}")])
    return {int(name[1]): path for path in paths if (name := _PHOTO_NAME.fullmatch(path.stem))}


def _as_plants(path: Path) -> Iterator[records.PlantRecord | None]:
    latest: dict[int, Kind] = {}
    for frame in read_journal(path) if path.exists() else ():
        if frame is None:
            yield None
        for plant in (frame or {}).get("detections", ()):
            latest[plant["id"]] = plant["label"], plant["role"]
    yield from (records.PlantRecord(*kind, id=number) for number, kind in latest.items())


def _kind(label: str, role: str) -> Kind:
    return as_unicode(label), role


class _Reader:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self.awaits_end = False
        self._route = SmoothedRoute()
        self._kinds: dict[Kind, int] = {}
        self._plants, self._views, self._tiles = array("d"), array("d"), array("d")
        self._outlines: list[list[complex]] = []
        self._cameras: dict[str | None, int] = {}  # each one's latest outline
        self._unplaced: dict[int, Kind] = {}
        self._unplaced_tiles: Counter[Kind] = Counter()
        self._readings: defaultdict[str, list[list[float]]] = defaultdict(list)
        self._frames: Counter[str] = Counter()
        self._cover, self._spraying = array("d"), AsAppliedReader()
        self._gaps: list[int] = []  # how many views came before each
        self._lost = 0
        self._photos = PhotoReader()
        self._timelines = {"pose": array("d"), "plant": array("d")}

    def take(self, record: records.SurveyRecord | None) -> None:
        """Raises TypeError or ValueError for a damaged one."""
        match record:
            case records.PlantRecord(label, role, score, number, stamp, [*pose], [*offset]):
                row = [*pose, *offset, number, stamp, score, record.size_m, record.sigma_m]
                _append(self._plants, [*row, self._number(label, role)], 12)
                self._unplaced.pop(number, None)
            case records.PlantRecord(pose=None):
                if not self._photos.place(record):
                    self._unplaced[record.id] = _kind(record.label, record.role)
            case records.PhotoRecord(file=str()):
                self._photos.add(record)
            case records.ViewRecord(follows, [*pose], _, camera):
                if camera in self._cameras:
                    number = list(self._cameras).index(camera)
                    _append(self._views, [*pose, follows, self._cameras[camera], number], 7)
            case records.CoverRecord():
                self._take_cover(record)
            case records.SprayRecord():
                self._spraying.take(record)
            case records.PoseRecord():
                self._route.add(record)
            case records.OutlineRecord(corners, camera):
                self._outlines.append([complex(*corner) for corner in corners])
                self._cameras[camera] = len(self._outlines) - 1
            case records.TileRecord(label, role, _, [*pose], [*corners]):
                _append(self._tiles, [*pose, *chain(*corners), self._number(label, role)], 13)
            case records.TileCountsRecord(counts):
                self._unplaced_tiles.update({_kind(a, b): n for a, b, n in counts})
            case records.ReadingRecord(stamp, sensor, value):
                self._readings[sensor].append([stamp, value])
            case records.FramesRecord(count, status):
                self._frames[status] += count
            case records.NoteRecord(str(text)):
                self.notes.append(text)
            case records.GapRecord(lost):
                self._lost += lost
                self.note_gap()
            case records.EndRecord():
                self.awaits_end = False
            case _:
                raise ValueError
        if isinstance(record, records.PoseRecord | records.PlantRecord) and (
            record.pose or record.stamp
        ):
            timeline = "pose" if isinstance(record, records.PoseRecord) else "plant"
            travel_m = record.pose[-1] if record.pose else 0
            self._timelines[timeline].fromlist([record.stamp, travel_m, self._frames.total()])

    def note_gap(self) -> None:
        self._gaps.append(len(self._views) // 7)

    def _take_cover(self, record: records.CoverRecord) -> None:
        kinds = [self._number(*kind) for kind in record.kinds]
        for forward, left, *areas_cm2 in record.pieces:
            where = [*record.pose, forward, left, record.stamp]
            for area_cm2, kind in zip(areas_cm2, kinds, strict=True):
                if area_cm2:
                    _append(self._cover, [*where, area_cm2, kind], 9)

    def survey(self, folder: Path, description: Record) -> Survey:
        if self.awaits_end:
            self.note_gap()
        on_earth = self._route.finish()
        place = self._route.on_earth if on_earth else self._route.in_odometry
        unplaced = Counter(self._unplaced.values())
        poses = np.reshape(self._route.poses, (-1, 4))
        path = place(poses, np.zeros((len(poses), 1)))[0][:, 0]
        plants = self._photos.plants() or self._place_plants(place, unplaced)
        photos = self._photos.photos()
        self._add_notes(on_earth, poses)
        return Survey(
            folder,
            description,
            on_earth or bool(photos.are_placed.any()),
            plants,
            unplaced,
            self._place_views(place),
            self._place_tiles(place),
            self._unplaced_tiles,
            path[~np.isnan(path[:, 0])],
            np.reshape(self._timelines["pose"] or self._timelines["plant"], (-1, 3)),
            {sensor: np.array(readings, float) for sensor, readings in self._readings.items()},
            self.notes,
            self._place_cover(place),
            self.awaits_end,
            photos,
            self._spraying.placed(place),
        )

    def _number(self, label: str, role: str) -> int:
        return self._kinds.setdefault(_kind(label, role), len(self._kinds))

    def _names(self, numbers: Numbers) -> tuple[Texts, Texts]:
        labels, roles = np.array(list(self._kinds), object).reshape(-1, 2)[numbers.astype(int)].T
        return labels, roles

    def _place_plants(self, place: Placer, unplaced: Counter[Kind]) -> Plants:
        rows = np.reshape(self._plants, (-1, 12))
        positions, sigmas_m = place(rows[:, :4], rows[:, 4:5] + 1j * rows[:, 5:6])
        placed = ~np.isnan(positions[:, 0, 0])
        unplaced.update(zip(*self._names(rows[~placed, -1]), strict=True))
        ids, stamps, scores, sizes_m, own_sigmas_m, kinds = rows[placed, 6:].T
        return Plants(
            ids.astype(np.int64),
            stamps,
            *self._names(kinds),
            scores,
            positions[placed, 0],
            sizes_m,
            np.hypot(own_sigmas_m, sigmas_m[placed, 0]),
            rows[placed, 3],
        )

    def _place_views(self, place: Placer) -> Views:
        rows = np.reshape(self._views, (-1, 7))
        order = np.argsort(rows[:, 6], kind="stable")
        rows, are_beside_gaps = rows[order], self._are_beside_gaps(rows[:, 3])[order]
        most = max(map(len, self._outlines), default=4)
        padded = [outline + outline[-1:] * (most - len(outline)) for outline in self._outlines]
        corners = place(rows[:, :4], np.reshape(padded, (-1, most))[rows[:, 5].astype(int)])[0]
        placed = ~np.isnan(corners[:, 0, 0]) & ~are_beside_gaps
        follows = (
            (rows[:, 4] > 0) & np.r_[False, placed][:-1] & (np.diff(rows[:, 6], prepend=-1) == 0)
        )
        return Views(corners[placed], rows[placed, 3], follows[placed])

    def _are_beside_gaps(self, travel_m: Numbers) -> NDArray[np.bool_]:
        """A plant is saved between coming into view and passing the middle, so may be in a gap."""
        outlines = map(np.array, self._outlines)
        diagonal_m = max((np.abs(o - o[:, None]).max(initial=0) for o in outlines), default=0)
        beside = np.zeros(len(travel_m), bool)
        for gap in set(self._gaps):
            before, after = travel_m[:gap], travel_m[gap:]
            beside[:gap] |= before >= before[-1:] - diagonal_m / 2
            beside[gap:] |= after <= after[:1] + diagonal_m
        return beside

    def _place_cover(self, place: Placer) -> Cover:
        rows = np.reshape(self._cover, (-1, 9))
        positions = place(rows[:, :4], rows[:, 4:5] + 1j * rows[:, 5:6])[0][:, 0]
        placed = ~np.isnan(positions[:, 0])
        travel_m, _, _, stamps, areas_cm2, kinds = rows[placed, 3:].T
        return Cover(*self._names(kinds), areas_cm2 / 1e4, positions[placed], stamps, travel_m)

    def _place_tiles(self, place: Placer) -> Tiles:
        rows = np.reshape(self._tiles, (-1, 13))
        corners = place(rows[:, :4], rows[:, 4:12:2] + 1j * rows[:, 5:12:2])[0]
        placed = ~np.isnan(corners[:, 0, 0])
        self._unplaced_tiles.update(zip(*self._names(rows[~placed, -1]), strict=True))
        return Tiles(corners[placed], *self._names(rows[placed, -1]))

    def _add_notes(self, on_earth: bool, poses: Numbers) -> None:
        total = self._frames.total()
        for status, count in self._frames.most_common():
            if status and count >= min(total, _MIN_NOTED_FRAMES) and not self._photos:
                self.notes.append(f"in {count} of its {total} frames: {status}")
        if self._lost:
            self.notes.append("its disk failed for a time, and the ground driven then is unseen")
        if self.awaits_end:
            self.notes.append("it ends abruptly, as after a power cut or in a copy made too early")
        self.notes += self._route.notes
        if not on_earth and len(poses) and poses[-1, 3] >= JUMP_M:
            self.notes.append("its odometry jumped, so its parts may not fit together")


def _append(rows: "array[float]", row: list[Any], length: int) -> None:
    if len(row) != length:
        raise ValueError
    rows.fromlist(row)
