"""Reading a run folder of any version, whole or cut short."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.journal import read_journal
from weed_core.common.labels import as_unicode
from weed_core.geometry.odometry import JUMP_M
from weed_core.imaging.photos import RUN_FILE
from weed_core.mapping.log import SURVEY_FILE
from weed_core.runs.folders import DETECTIONS_FILE, FORMAT_VERSION
from weed_core.runs.route import SmoothedRoute
from weed_core.runs.survey import Kind, Numbers, Plants, Survey, Texts, Tiles, Views

Record = dict[str, Any]
Placer = Callable[[Numbers, Any], tuple[Numbers, Numbers]]
# A frame or two at either end of any run come before the first pose or after the last.
_MIN_NOTED_FRAMES = 3


def read_survey(folder: Path, description: Record | None = None) -> Survey:
    if not any((folder / name).is_file() for name in (RUN_FILE, SURVEY_FILE)):
        raise WeedscoutError(f"{folder} is not a run folder")
    reader = _Reader()
    if description is None:
        description = read_description(folder, reader.notes)
    if (folder / SURVEY_FILE).exists():
        records = read_journal(folder / SURVEY_FILE)
    else:
        records = _as_plants(folder / DETECTIONS_FILE)
        reader.notes.append("it was made without a mapper, so its detections are only counted")
        if description.get("format_version") == 1:
            reader.notes.append("plants were not followed, so each counts once for each frame")
    damaged = 0
    for record in records:
        try:
            reader.take(record or {})
        except (KeyError, TypeError, ValueError):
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


def _as_plants(path: Path) -> Iterator[Record | None]:
    latest: dict[int, Record] = {}
    for frame in read_journal(path) if path.exists() else ():
        if frame is None:
            yield None
        for plant in (frame or {}).get("detections", ()):
            latest[plant["id"]] = {"type": "plant", "label": plant["label"], "role": plant["role"]}
    yield from (plant | {"id": number} for number, plant in latest.items())


def _kind(label: str, role: str) -> Kind:
    return as_unicode(label), role


class _Reader:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._route = SmoothedRoute()
        self._kinds: dict[Kind, int] = {}
        self._plants, self._views, self._tiles = array("d"), array("d"), array("d")
        self._outlines: list[list[complex]] = []
        self._unplaced: dict[int, Kind] = {}
        self._unplaced_tiles: Counter[Kind] = Counter()
        self._readings: defaultdict[str, list[list[float]]] = defaultdict(list)
        self._frames: Counter[str] = Counter()
        self._timelines = {"pose": array("d"), "plant": array("d")}

    def take(self, record: Record) -> None:
        match record["type"]:
            case "plant" if "pose" in record:
                row = [*record["pose"], *record["offset"], record["id"], record["stamp"]]
                row += record["score"], record["size_m"], record["sigma_m"], self._number(record)
                _append(self._plants, row, 12)
                self._unplaced.pop(record["id"], None)
            case "plant":
                self._unplaced[record["id"]] = _kind(record["label"], record["role"])
            case "view" if self._outlines:
                row = [*record["pose"], record["follows"], len(self._outlines) - 1]
                _append(self._views, row, 6)
            case "pose":
                self._route.add(record)
            case "outline":
                self._outlines.append([complex(*corner) for corner in record["corners"]])
            case "tile":
                corners = (number for corner in record["corners"] for number in corner)
                _append(self._tiles, [*record["pose"], *corners, self._number(record)], 13)
            case "tiles":
                self._unplaced_tiles.update({_kind(a, b): n for a, b, n in record["counts"]})
            case "reading":
                self._readings[record["sensor"]].append([record["stamp"], record["value"]])
            case "frames":
                self._frames[record["status"]] += record["count"]
        if record["type"] in self._timelines and "stamp" in record:
            row = [record["stamp"], record.get("pose", [0])[-1], self._frames.total()]
            self._timelines[record["type"]].fromlist(row)

    def survey(self, folder: Path, description: Record) -> Survey:
        on_earth = self._route.finish()
        place = self._route.on_earth if on_earth else self._route.in_odometry
        unplaced = Counter(self._unplaced.values())
        poses = np.reshape(self._route.poses, (-1, 4))
        path = place(poses, np.zeros((len(poses), 1)))[0][:, 0]
        plants = self._place_plants(place, unplaced)
        self._add_notes(on_earth, poses)
        return Survey(
            folder,
            description,
            on_earth,
            plants,
            unplaced,
            self._place_views(place),
            self._place_tiles(place),
            self._unplaced_tiles,
            path[~np.isnan(path[:, 0])],
            np.reshape(self._timelines["pose"] or self._timelines["plant"], (-1, 3)),
            {sensor: np.array(readings, float) for sensor, readings in self._readings.items()},
            self.notes,
        )

    def _number(self, record: Record) -> int:
        return self._kinds.setdefault(_kind(record["label"], record["role"]), len(self._kinds))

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
        rows = np.reshape(self._views, (-1, 6))
        most = max(map(len, self._outlines), default=4)
        padded = [outline + outline[-1:] * (most - len(outline)) for outline in self._outlines]
        corners = place(rows[:, :4], np.reshape(padded, (-1, most))[rows[:, 5].astype(int)])[0]
        placed = ~np.isnan(corners[:, 0, 0])
        follows = (rows[:, 4] > 0) & np.r_[False, placed][:-1]
        return Views(corners[placed], rows[placed, 3], follows[placed])

    def _place_tiles(self, place: Placer) -> Tiles:
        rows = np.reshape(self._tiles, (-1, 13))
        corners = place(rows[:, :4], rows[:, 4:12:2] + 1j * rows[:, 5:12:2])[0]
        placed = ~np.isnan(corners[:, 0, 0])
        self._unplaced_tiles.update(zip(*self._names(rows[~placed, -1]), strict=True))
        return Tiles(corners[placed], *self._names(rows[placed, -1]))

    def _add_notes(self, on_earth: bool, poses: Numbers) -> None:
        total = self._frames.total()
        for status, count in self._frames.most_common():
            if status and count >= min(total, _MIN_NOTED_FRAMES):
                self.notes.append(f"in {count} of its {total} frames: {status}")
        if self._route.has_fixes and not on_earth:
            self.notes.append("it drove too short a way for its GNSS fixes to show the heading")
        if not on_earth and len(poses) and poses[-1, 3] >= JUMP_M:
            self.notes.append("its odometry jumped, so its parts may not fit together")


def _append(rows: "array[float]", row: list[float], length: int) -> None:
    if len(row) != length:
        raise ValueError
    rows.fromlist(row)
