"""Measuring what covers each piece of ground, once.

It needs no plant to be whole or followed, so it also works on a closed mat. Ground is measured
in the view whose middle it is nearest, where leaves are seen from above and are seldom cut.
"""

import math
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.cameras import MAX_CAMERAS
from weed_core.common.roles import SOIL
from weed_core.detection.detections import Detections
from weed_core.geometry.ground import GroundProjector, Points
from weed_core.mapping.revisits import RECENT_DIAGONALS
from weed_core.mapping.view import GroundView

PIECE_M = 0.25
_SPACING = 0.25  # of the views that are measured, as a share of their breadth
# About a centimetre apart in a usual view, and few enough to send with every frame.
_GRID_CELLS = 8000


class CoverGrid(NamedTuple):
    """Even samples of a frame's window."""

    kinds: list[tuple[str, str]]  # labels and roles, with bare ground first
    cells: NDArray[np.uint16]  # [row, column]: an index of `kinds`


def cover_grid(detections: Detections) -> CoverGrid | None:
    """None for tiles, which say by themselves what covers the ground, and between keyframes."""
    if detections.are_tiles or detections.is_carried or not (outlines := detections.outlines):
        return None
    scale = min(1.0, math.sqrt(_GRID_CELLS / outlines.parts.size))
    rows, columns = (math.ceil(side * scale) for side in outlines.parts.shape)
    parts = cv2.resize(outlines.parts, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
    kinds = {(SOIL, SOIL): 0}
    names = [*detections.names, *detections.unreported]
    kind_of_owner = np.array([0, *(kinds.setdefault(n[:2], len(kinds)) for n in names)], np.uint16)
    return CoverGrid(
        list(kinds), kind_of_owner[outlines.owner_of_part].take(np.asarray(parts, np.uint16))
    )


class Pieces(NamedTuple):
    offsets: Points  # of their middles
    kinds: list[tuple[str, str]]
    areas_m2: NDArray[np.float64]  # [piece, kind]


class _Cells(NamedTuple):
    """Those of a grid's cells that show the ground."""

    indices: NDArray[np.intp]
    offsets: Points
    areas_m2: NDArray[np.float64]
    pieces: NDArray[np.intp]


class _Claim(NamedTuple):
    """The ground in a view, as far as halfway to the next."""

    view: GroundView
    step: complex

    def leaves(self, positions: Points) -> NDArray[np.bool_]:
        """Whether each is left to the next view."""
        halfway = self.view.middle + self.step / 2
        return np.asarray(((positions - halfway) * self.step.conjugate()).real > 0)

    def holds(self, positions: Points) -> NDArray[np.bool_]:
        return self.view.ground.shows(self.view.offsets(positions)) & ~self.leaves(positions)


class CoverMeter:
    """Its cameras share their claims, so the ground that two of them see is measured once."""

    def __init__(self, report: Callable[[GroundView, Pieces], None]) -> None:
        self._report = report
        self._claims: deque[_Claim] = deque()
        # By camera. A view is held until the next is known.
        self._held: dict[str, tuple[GroundView, CoverGrid]] = {}
        self._newest: dict[str, tuple[GroundView, CoverGrid]] = {}

    def see(self, view: GroundView, grid: CoverGrid) -> None:
        self._newest[view.camera], held = (view, grid), self._held.get(view.camera)
        if not held or view.moved_m(held[0]) >= _SPACING * view.ground.breadth_m:
            self._advance(view.camera)

    def flush(self, camera: str) -> None:
        """For when the next view will not join on to the last."""
        if self._newest.get(camera) is not self._held.get(camera):
            self._advance(camera)
        self._newest.pop(camera, None)
        self._advance(camera)

    def _advance(self, camera: str) -> None:
        newest = self._newest.get(camera)
        if held := self._held.pop(camera, None):
            view, grid = held
            self._measure(_Claim(view, newest[0].middle - view.middle if newest else 0j), grid)
        if newest:
            self._held[camera] = newest

    def _measure(self, claim: _Claim, grid: CoverGrid) -> None:
        view = claim.view
        # As for plants, ground that comes into view again after this much travel is a new pass.
        recent_m = RECENT_DIAGONALS * view.ground.diagonal_m
        while self._claims and view.pose.travel_m - self._claims[-1].view.pose.travel_m > recent_m:
            self._claims.pop()
        cells = _cells_on_ground(view.ground, *grid.cells.shape)
        positions = view.place(cells.offsets)
        new = np.flatnonzero(~claim.leaves(positions))
        for earlier in self._claims:
            if abs(earlier.view.middle - view.middle) < view.ground.diagonal_m:
                new = new[~earlier.holds(positions[new])]
        if len(new):
            self._claims.appendleft(claim)
            self._report(view, _sum_up(_Cells._make(column[new] for column in cells), grid))


def _sum_up(cells: _Cells, grid: CoverGrid) -> Pieces:
    pieces = np.unique(cells.pieces, return_inverse=True)[1]
    numbers, kinds = np.unique(grid.cells.ravel()[cells.indices], return_inverse=True)
    shape = pieces.max() + 1, len(numbers)
    areas_m2 = np.bincount(pieces * len(numbers) + kinds, cells.areas_m2, math.prod(shape))
    forward, left = (
        np.bincount(pieces, axis) / np.bincount(pieces)
        for axis in (cells.offsets.real, cells.offsets.imag)
    )
    return Pieces(forward + 1j * left, [grid.kinds[n] for n in numbers], areas_m2.reshape(shape))


@lru_cache(maxsize=2 * MAX_CAMERAS)
def _cells_on_ground(ground: GroundProjector, rows: int, columns: int) -> _Cells:
    edges = map(np.linspace, ground.start_px, ground.end_px, (columns + 1, rows + 1))
    corners = ground.project(np.stack(np.meshgrid(*edges), axis=-1))
    falling, rising = corners[1:, 1:] - corners[:-1, :-1], corners[:-1, 1:] - corners[1:, :-1]
    offsets = (corners[:-1, :-1] + falling / 2).ravel()
    areas_m2 = np.abs((falling.conjugate() * rising).imag).ravel() / 2
    indices = np.flatnonzero(ground.shows(offsets) & np.isfinite(areas_m2))
    squares = np.round((offsets[indices] - ground.middle) / PIECE_M)
    pieces = np.unique(squares, return_inverse=True)[1]
    return _Cells(indices, offsets[indices], areas_m2[indices], pieces)
