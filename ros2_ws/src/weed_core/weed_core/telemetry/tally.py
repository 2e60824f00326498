"""Turning a run's survey records into totals, alerts and sums for the map."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.labels import fold_label
from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED
from weed_core.geometry.cells import Cell, cell_of, newly_covered_m2
from weed_core.geometry.ground import Points
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping import records
from weed_core.telemetry.alerts import AlertTally, Line
from weed_core.telemetry.blocks import FINEST, SEEN, Square, Sums
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.records import (
    LEAVES,
    LEAVES_M2,
    Grid,
    Position,
    Run,
    RunState,
    Species,
    Total,
    grid_origin,
)

# No robot sweeps this far between two views: its position has been corrected.
_LONGEST_SWEEP_DIAGONALS = 1.0
# Thinner cover is left to the plants' counts, which saves airtime.
_MAT_SHARE = 0.5


@dataclass
class Progress:
    """How far a run has been read. It is stored as JSON."""

    block_m: int
    read_s: float  # when its last lines were written, by the outbox's clock
    offset: int = 0
    of_tiles: bool = False
    origin: Position | None = None
    totals: list[list[Any]] = field(default_factory=list)  # label, role and count, from kind 1
    alerts: int = 0  # watch-listed plants so far
    outline: Sequence[records.Row] = field(default_factory=list)
    last_view: records.Row | None = None
    last_pose: records.Row | None = None  # of that view
    camera: str = FIRST_CAMERA  # whose those are
    other_cameras: dict[str, list[Any]] = field(default_factory=dict)  # outline and last view
    last_fix: records.Row | None = None  # stamp, latitude and longitude
    elapsed_s: float = 0.0  # from its first finding to its last lines

    @property
    def has_begun(self) -> bool:
        return bool(self.totals or self.origin)


class RunTally:
    """For one batch of lines, within one of the outbox's transactions."""

    def __init__(
        self, outbox: Outbox, run: int, progress: Progress, watched: set[str], age_s: float
    ) -> None:
        self._outbox, self._run, self._progress = outbox, run, progress
        self._watched, self._age_s = watched, age_s
        self._kinds = {(row[0], row[1]): kind for kind, row in enumerate(progress.totals, 1)}
        self._plane = LocalPlane(*progress.origin) if progress.origin else None
        self._counted: set[int] = set()
        self._sums: dict[Square, Sums] = {}
        self._cell_m = progress.block_m / FINEST
        self._alerts = AlertTally(outbox, run, age_s)
        self._found_bytes = 0

    def take(self, line: records.SurveyRecord | None) -> None:
        """The progress's offset is at the line's end."""
        match line:
            case records.PoseRecord() if line.fix:
                self._progress.last_fix = [line.stamp, *line.fix[:2]]
            case records.PlantRecord() | records.TileRecord():
                self._announce(of_tiles=isinstance(line, records.TileRecord))
                self._take_plant(line)
            case records.TileCountsRecord():
                self._announce(of_tiles=True)
                for label, role, count in line.counts:
                    self._count(records.TileRecord(label, role), max(0, int(count)))
            case records.OutlineRecord():
                self._turn_to(line.camera)
                outline = line.corners if line.unshared is None else line.unshared
                self._progress.outline, self._progress.last_view = outline, None
            case records.ViewRecord():
                self._turn_to(line.camera)
                self._take_view(line)
            case records.CoverRecord():
                self._take_cover(line)
            case records.GapRecord():
                self._progress.last_view = None
                self._progress.other_cameras.clear()

    def finish(self) -> None:
        for kind in sorted(self._counted):
            self._outbox.put(Total(self._run, kind, self._progress.totals[kind - 1][2]), kind)
        for square, sums in self._sums.items():
            self._outbox.put_sums(square, sums)
        self._alerts.finish([count for _, _, count in self._progress.totals])
        if self._found_bytes:
            length_s, revision = self._progress.elapsed_s, self._outbox.map_revision(self._run)
            self._outbox.put(RunState(self._run, round(length_s), self._found_bytes, revision))

    def _turn_to(self, camera: str | None) -> None:
        progress, camera = self._progress, camera or FIRST_CAMERA
        if camera != progress.camera:
            progress.other_cameras[progress.camera] = [progress.outline, progress.last_view]
            progress.outline, progress.last_view = progress.other_cameras.pop(camera, ([], None))
            progress.camera = camera

    def _announce(self, of_tiles: bool) -> None:
        self._found_bytes = self._progress.offset
        if not self._progress.has_begun:
            self._progress.of_tiles = of_tiles
            self._outbox.put(Run(self._run, 0, of_tiles), age_s=self._age_s)

    def _take_plant(self, line: Line) -> None:
        if not (isinstance(line, records.PlantRecord) and line.is_repeat):
            self._count(line, 1)
        if line.earth:
            if isinstance(line, records.TileRecord):
                self._alerts.place_earlier(line)
            elif line.is_repeat and self._is_watched(line):
                self._alerts.place_plant(line.id, line.earth)
            cell = cell_of(self._position(line.earth), self._cell_m)
            if line.role != CROP:
                self._add(self._kind(line), cell, 1)
            if self._progress.of_tiles:
                self._add(SEEN, cell, 1)

    def _take_view(self, line: records.ViewRecord) -> None:
        before, self._progress.last_view = self._progress.last_view, line.earth
        self._progress.last_pose = line.pose
        if not (line.earth and self._progress.outline):
            return
        self._announce(of_tiles=False)
        self._alerts.place_earlier(line)
        outline = self._outline(line.earth)
        earlier = self._outline(before) if before and line.follows else None
        if earlier is not None:
            diagonal_m = np.abs(outline - outline[:, None]).max()
            if np.abs(outline - earlier).min() > _LONGEST_SWEEP_DIAGONALS * diagonal_m:
                earlier = None
        for cell, area_m2 in newly_covered_m2(outline, earlier, self._cell_m):
            self._add(SEEN, cell, area_m2)

    def _take_cover(self, line: records.CoverRecord) -> None:
        earth, pose = self._progress.last_view, self._progress.last_pose
        if not (earth and pose and self._plane and line.pieces):
            return
        pieces, roles = np.array(line.pieces), np.array([role for _, role in line.kinds])
        for role in (WEED, UNKNOWN):
            is_its = np.isin(roles, [WEED, SUSPECTED] if role == WEED else [UNKNOWN])
            is_mat = pieces[:, 2:][:, is_its].sum(axis=1) >= _MAT_SHARE * LEAVES_M2 * 1e4
            for forward, left in pieces[is_mat, :2].tolist():
                point = complex(*line.pose[:2]) + complex(forward, left) * cmath.rect(
                    1, line.pose[2]
                )
                way = (point - complex(*pose[:2])) * cmath.rect(1, earth[2] - pose[2])
                cell = cell_of(self._position(earth) + way, self._cell_m)
                self._add(self._kind(records.TileRecord(LEAVES, role)), cell, 1)
                self._found_bytes = self._progress.offset

    def _outline(self, earth: records.Row) -> Points:
        corners = np.array([complex(*corner) for corner in self._progress.outline])
        outline: Points = self._position(earth) + corners * cmath.rect(1, earth[2])
        return outline

    def _position(self, earth: records.Row) -> complex:
        if not self._plane:
            origin = self._progress.origin = grid_origin(earth[0], earth[1])
            self._plane = LocalPlane(*origin)
            self._outbox.put(Grid(self._run, origin, self._progress.block_m))
        return self._plane.position(earth[0], earth[1])

    def _kind(self, line: Line) -> int:
        label, role = name = line.label, line.role
        if name not in self._kinds:
            kind = len(self._kinds) + 1
            self._outbox.put(Species(self._run, kind, label, role), kind)
            self._kinds[name] = kind
            self._progress.totals.append([label, role, 0])
        return self._kinds[name]

    def _count(self, line: Line, count: int) -> None:
        kind = self._kind(line)
        self._progress.totals[kind - 1][2] += count
        self._counted.add(kind)
        if self._is_watched(line):
            number, self._progress.alerts = self._progress.alerts + 1, self._progress.alerts + count
            self._alerts.add(line, number, kind, count, self._progress.last_fix)

    def _is_watched(self, line: Line) -> bool:
        return line.role == SUSPECTED or (
            bool(self._watched) and fold_label(line.label) in self._watched
        )

    def _add(self, kind: int, cell: Cell, amount: float) -> None:
        (column, right), (row, up) = divmod(cell[0], FINEST), divmod(cell[1], FINEST)
        if (sums := self._sums.get(square := Square(self._run, column, row))) is None:
            sums = self._outbox.sums(square)
            sums = self._sums[square] = sums or Sums(
                self._progress.block_m, self._progress.of_tiles
            )
        sums.add(kind, right, up, amount)
