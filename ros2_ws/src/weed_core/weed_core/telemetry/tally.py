"""Turning a run's survey records into totals, alerts and sums for the map."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from weed_core.common.labels import fold_label
from weed_core.common.roles import CROP, SUSPECTED
from weed_core.geometry.cells import Cell, cell_of, newly_covered_m2
from weed_core.geometry.ground import Points
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping import records
from weed_core.telemetry.blocks import FINEST, SEEN, Square, Sums
from weed_core.telemetry.outbox import Outbox
from weed_core.telemetry.records import Alert, Grid, Position, Run, Species, Total

Line = records.PlantRecord | records.TileRecord
# Watch-listed plants join a waiting alert that is this near, or any once so many are waiting.
_SAME_PATCH_M, MAX_WAITING_ALERTS = 3.0, 6
# No robot sweeps this far between two views: its position has been corrected.
_LONGEST_SWEEP_DIAGONALS = 1.0


@dataclass
class Progress:
    """How far a run has been read. It is stored as JSON."""

    block_m: int
    read_s: float
    offset: int = 0
    of_tiles: bool = False
    origin: Position | None = None
    totals: list[list[Any]] = field(default_factory=list)  # label, role and count, from kind 1
    alerts: int = 0  # watch-listed plants so far
    outline: Sequence[records.Row] = field(default_factory=list)
    last_view: records.Row | None = None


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

    def take(self, line: records.SurveyRecord | None) -> None:
        match line:
            case records.PlantRecord() | records.TileRecord():
                self._announce(of_tiles=isinstance(line, records.TileRecord))
                self._take_plant(line)
            case records.TileCountsRecord():
                self._announce(of_tiles=True)
                for label, role, count in line.counts:
                    self._count(records.TileRecord(label, role), max(0, int(count)))
            case records.OutlineRecord():
                self._progress.outline, self._progress.last_view = line.corners, None
            case records.ViewRecord():
                self._take_view(line)
            case records.GapRecord():
                self._progress.last_view = None

    def finish(self) -> None:
        for kind in sorted(self._counted):
            self._outbox.put(Total(self._run, kind, self._progress.totals[kind - 1][2]), kind)
        for square, sums in self._sums.items():
            self._outbox.put_sums(square, sums)

    def _announce(self, of_tiles: bool) -> None:
        if not (self._progress.totals or self._plane):
            self._progress.of_tiles = of_tiles
            self._outbox.put(Run(self._run, 0, of_tiles), age_s=self._age_s)

    def _take_plant(self, line: Line) -> None:
        if not (isinstance(line, records.PlantRecord) and line.is_repeat):
            self._count(line, 1)
        if line.earth:
            cell = cell_of(self._position(line.earth), self._cell_m)
            if line.role != CROP:
                self._add(self._kind(line), cell, 1)
            if self._progress.of_tiles:
                self._add(SEEN, cell, 1)

    def _take_view(self, line: records.ViewRecord) -> None:
        before, self._progress.last_view = self._progress.last_view, line.earth
        if not (line.earth and self._progress.outline):
            return
        self._announce(of_tiles=False)
        outline = self._outline(line.earth)
        earlier = self._outline(before) if before and line.follows else None
        if earlier is not None:
            diagonal_m = np.abs(outline - outline[:, None]).max()
            if np.abs(outline - earlier).min() > _LONGEST_SWEEP_DIAGONALS * diagonal_m:
                earlier = None
        for cell, area_m2 in newly_covered_m2(outline, earlier, self._cell_m):
            self._add(SEEN, cell, area_m2)

    def _outline(self, earth: records.Row) -> Points:
        corners = np.array([complex(*corner) for corner in self._progress.outline])
        outline: Points = self._position(earth) + corners * cmath.rect(1, earth[2])
        return outline

    def _position(self, earth: records.Row) -> complex:
        if not self._plane:
            origin = self._progress.origin = round(earth[0], 6), round(earth[1], 6)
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
        if line.role == SUSPECTED or (self._watched and fold_label(line.label) in self._watched):
            position = (line.earth[0], line.earth[1]) if line.earth else None
            number, self._progress.alerts = self._progress.alerts + 1, self._progress.alerts + count
            self._alert(Alert(self._run, number, kind, count, 0, line.score, position))

    def _alert(self, new: Alert) -> None:
        entries = self._outbox.waiting(Alert, 100, newest_first=True)
        waiting = [
            e.record for e in entries if isinstance(e.record, Alert) and e.record.run == new.run
        ]
        for old in waiting:
            if old.kind == new.kind and (
                len(waiting) >= MAX_WAITING_ALERTS or _are_near(old.position, new.position)
            ):
                self._outbox.put(replace(old, count=old.count + new.count, age_s=0), old.number)
                return
        self._outbox.put(new, new.number, self._age_s)

    def _add(self, kind: int, cell: Cell, amount: float) -> None:
        (column, right), (row, up) = divmod(cell[0], FINEST), divmod(cell[1], FINEST)
        if (sums := self._sums.get(square := Square(self._run, column, row))) is None:
            sums = self._outbox.sums(square)
            sums = self._sums[square] = sums or Sums(
                self._progress.block_m, self._progress.of_tiles
            )
        sums.add(kind, right, up, amount)


def _are_near(one: Position | None, other: Position | None) -> bool:
    if one and other:
        return abs(LocalPlane(*one).position(*other)) <= _SAME_PATCH_M
    return one == other
