"""What stands on the ground between the camera and the nozzles, and what became of each weed.

It is a raster along the odometry's axes that moves on with the robot. The newest view of a piece
of ground stands, since the odometry has had least way to go wrong from there.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.labels import fold_label, split_labels
from weed_core.common.roles import CROP, WEED, is_background
from weed_core.detection.detections import Polygon
from weed_core.detection.outlines import Owners
from weed_core.geometry.ground import GroundProjector, Points, as_pairs
from weed_core.geometry.odometry import Pose
from weed_core.mapping import spray_report
from weed_core.mapping.cover import CoverGrid
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.spray_report import WeedOutcome
from weed_core.mapping.view import GroundView
from weed_core.spraying.settings import Boom, SprayerSettings

# What `look` says of a point, as bits.
WANTED, SPARED, UNSEEN = 1, 2, 4
# `mark` takes indices of these. The first is for ground that no nozzle has passed.
MARKS = (
    spray_report.NOT_REACHED,
    spray_report.SPRAYED,
    spray_report.NEAR_CROP,
    spray_report.OUTSIDE_AREA,
    spray_report.UNSEEN,
    spray_report.TOO_SLOW,
)

_FINEST_CELL_M, _MAX_CELLS = 0.004, 1200
_SLACK_M = 0.5  # the raster is moved after this much travel
# Plants are cut up as they leave the view, so this share of it only fills in unseen ground.
_TRAILING_SHARE = 0.12
_TRUSTED_REACHES = 1.5  # how long a view holds, in ways from its far edge to the nozzles
_PASSED_M, _NEAR_BOOM_M = 0.05, 0.2
# Numbers below those of plants stand for no plant, and for vegetation that has no id.
_ANY_WANTED, _ANY_SPARED, _NUMBERS = WANTED, SPARED, range(3, 2**16)
_SHIFT = 4  # bits of a corner that are a fraction of a cell
_FAR_CELLS = 20_000
_SPECK = np.ones((2, 2), np.uint8)

Window = tuple[slice, slice]


@dataclass
class _Plant:
    number: int
    label: str = ""
    role: str = ""
    position: complex = 0j
    size_m: float = 0.0
    fault: str = ""  # that held while the nozzles passed


class GroundMemory:
    def __init__(self, settings: SprayerSettings, boom: Boom, views: Points) -> None:
        """`views` are the corners of the ground that the cameras show."""
        self._settings = settings
        self._boom_m = float(boom.nozzles.real.min()), float(boom.nozzles.real.max())
        self._border_m = max(settings.weed_margin_m, settings.crop_buffer_m)
        corners = np.r_[views, boom.ends.ravel()]
        self._middle = complex(*(as_pairs(corners).min(0) + as_pairs(corners).max(0)) / 2)
        side_m = 2 * (float(np.abs(corners - self._middle).max()) + self._border_m + 2 * _SLACK_M)
        self.cell_m = max(_FINEST_CELL_M, side_m / _MAX_CELLS)
        # About how far ahead of the robot ground is seen for the last time.
        self.last_seen_m = views.real.min() + 1.5 * _TRAILING_SHARE * np.ptp(views.real)
        self._trusted_m = _TRUSTED_REACHES * (views.real.max() - self._boom_m[0]) + _SLACK_M
        side = math.ceil(side_m / self.cell_m)
        self._owners = np.zeros((side, side), np.uint16)
        self._marks = np.zeros((side, side), np.uint8)
        self._seen_m = np.full((side, side), -np.inf)  # the travel at which each cell was
        self._origin = complex(math.inf)  # the middle of the first cell
        self._valid_from_m = 0.0
        self._bits = np.zeros(_NUMBERS.stop, np.uint8)  # by number
        self._bits[[_ANY_WANTED, _ANY_SPARED]] = WANTED, SPARED
        self._noted_m = np.full(_NUMBERS.stop, -np.inf)  # by number: the travel when last seen
        self._plants: dict[tuple[str, int], _Plant] = {}
        self._numbers = cycle(_NUMBERS)

    def see(
        self,
        camera: str,
        view: GroundView,
        scene: FrameDetections,
        polygons: Sequence[Sequence[Polygon]],
    ) -> None:
        """`polygons` has those of each detection."""
        self._follow(view.pose)
        outline = view.ground.outline
        window, corner = self._window(view.place(outline), 0)
        if not (shape := self._owners[window].shape)[0] * shape[1]:
            return

        def fill(picture: NDArray[Any], offsets: Points, value: int) -> NDArray[Any]:
            cells = as_pairs(self._cells(view.place(offsets)) - corner)
            corners = np.rint(cells.clip(-_FAR_CELLS, _FAR_CELLS) * 2**_SHIFT).astype(np.int32)
            return cv2.fillPoly(picture, [corners], [value], shift=_SHIFT)

        whole, ahead = (
            fill(np.zeros(shape, np.uint8), outline + shift_m, 1).view(bool)
            for shift_m in (0, _TRAILING_SHARE * np.ptp(outline.real))
        )
        owners = np.zeros(shape, np.uint16)
        pieces = self._pieces(camera, view, scene, polygons)
        # What is spared goes on top, since a weed's outline takes in whatever it surrounds.
        for number, offsets in sorted(pieces, key=lambda piece: self._bits[piece[0]]):
            fill(owners, offsets, number)
        is_unseen = self._seen_m[window] < self._valid_from_m
        is_new = whole & (ahead | is_unseen)
        before = self._owners[window] * (is_new & ~is_unseen)
        self._keep_overlooked(before, owners, [number for number, _ in pieces])
        np.copyto(self._owners[window], owners, where=is_new)
        np.copyto(self._seen_m[window], view.pose.travel_m, where=is_new)
        np.copyto(self._marks[window], 0, where=is_new)

    def forget(self, pose: Pose) -> None:
        """All ground that was seen before this pose counts as unseen."""
        self._valid_from_m = max(self._valid_from_m, pose.travel_m)

    def look(self, points: Points) -> NDArray[np.uint8]:
        """For rows of points: whether each is in a weed's margin or a crop's buffer, or unseen."""
        window, corner = self._window(points, self._border_m)
        bits = self._bits.take(self._owners[window])
        if not bits.size:
            return np.full(points.shape, UNSEEN, np.uint8)
        found = (self._seen_m[window] < self._valid_from_m).view(np.uint8) * np.uint8(UNSEEN)
        # Drawing widens an outline a little, which the crop may keep.
        margin_m = max(0.0, self._settings.weed_margin_m - self.cell_m / 4)
        for bit, reach_m in ((WANTED, margin_m), (SPARED, self._settings.crop_buffer_m)):
            if not (elsewhere := bits != bit).all():
                distances = cv2.distanceTransform(elsewhere.view(np.uint8), cv2.DIST_L2, 5)
                found |= (distances <= reach_m / self.cell_m).view(np.uint8) * np.uint8(bit)
        cells = as_pairs(self._cells(points) - corner).astype(np.float32)
        return np.asarray(cv2.remap(found, cells, None, cv2.INTER_NEAREST, borderValue=[UNSEEN]))

    def mark(self, points: Points, marks: NDArray[np.uint8]) -> None:
        """Notes what the nozzles did there. Where two pass, wet ground stays wet."""
        cells = np.rint(as_pairs(self._cells(points))).clip(0, len(self._marks) - 1).astype(np.intp)
        where = cells[..., 1], cells[..., 0]
        sprayed = MARKS.index(spray_report.SPRAYED)
        is_wet = (marks == sprayed) | (self._marks[where] == sprayed)
        self._marks[where] = marks
        self._marks[where[0][is_wet], where[1][is_wet]] = sprayed

    def advance(self, pose: Pose, fault: str) -> list[WeedOutcome]:
        """Gives the weeds that the nozzles have left behind."""
        self._follow(pose)
        self._valid_from_m = max(self._valid_from_m, pose.travel_m - self._trusted_m)
        backwards = complex(math.cos(pose.yaw), -math.sin(pose.yaw))
        rear_m, front_m = self._boom_m

        def is_done(plant: _Plant) -> bool:
            ahead_m, half_m = ((plant.position - pose.position) * backwards).real, plant.size_m / 2
            if fault and rear_m - half_m <= ahead_m <= front_m + half_m + _NEAR_BOOM_M:
                plant.fault = fault
            is_old = bool(pose.travel_m - self._noted_m[plant.number] > self._trusted_m)
            return is_old or ahead_m + half_m < rear_m - _PASSED_M

        return self._finish(is_done)

    def flush(self) -> list[WeedOutcome]:
        return self._finish(lambda _: True)

    def _keep_overlooked(self, before: Owners, owners: Owners, shown: list[int]) -> None:
        """Puts back the plants that this frame lacks, as one in which the detector missed them.

        One gives way if most of it is something else now, but a spared one only to another.
        """
        cells = np.flatnonzero(before >= _NUMBERS.start)
        numbers, successors = before.take(cells), owners.take(cells)
        for number in set(np.unique(numbers).tolist()).difference(shown):
            own, now = cells[is_own := numbers == number], successors[is_own]
            is_free = now == 0
            if self._bits[number] == SPARED:
                is_free = (self._bits[now] != SPARED) | (now == _ANY_SPARED)
            if is_free.mean() > 0.5 and self._noted_m[number] >= self._valid_from_m:
                owners.put(own[is_free], number)

    def _pieces(
        self,
        camera: str,
        view: GroundView,
        scene: FrameDetections,
        polygons: Sequence[Sequence[Polygon]],
    ) -> list[tuple[int, Points]]:
        """Each outline on the ground, with the number of its owner."""
        unreported = _spared_in(scene.cover, view.ground) if scene.cover else []
        *outlines, others = _project(view.ground, [*polygons, unreported])
        pieces = [(_ANY_SPARED, offsets) for offsets in others]
        for (number, label, role, *_), own in zip(scene.detections, outlines, strict=True):
            if is_background(label) or not own:
                continue
            if scene.detections.are_tiles:
                owner = _ANY_SPARED if role != WEED else _ANY_WANTED * self._is_species(label)
            else:
                owner = self._note((camera, number), label, role, view, np.concatenate(own))
            pieces += [(owner, offsets) for offsets in own]
        return pieces

    def _note(
        self, key: tuple[str, int], label: str, role: str, view: GroundView, offsets: Points
    ) -> int:
        """A plant's newest label holds for all of it, also for what has left the view."""
        if not (plant := self._plants.get(key)):
            plant = _Plant(next(self._numbers))
            # Numbers have come round while the robot stood, and this one's ground is still there.
            if self._noted_m[plant.number] >= self._valid_from_m:
                self._seen_m.fill(-np.inf)
                self._noted_m.fill(-np.inf)
                self._plants.clear()
            self._plants[key] = plant
        middle, radius_m = cv2.minEnclosingCircle(as_pairs(offsets).astype(np.float32))
        plant.label, plant.role, plant.size_m = label, role, max(plant.size_m, 2 * radius_m)
        plant.position = view.pose.place(complex(*middle))
        self._noted_m[plant.number] = view.pose.travel_m
        self._bits[plant.number] = SPARED if role != WEED else WANTED * self._is_chosen(plant)
        return plant.number

    def _is_chosen(self, plant: _Plant) -> bool:
        least_m, most_m = self._settings.min_weed_size_m, self._settings.max_weed_size_m
        return least_m <= plant.size_m <= most_m and self._is_species(plant.label)

    def _is_species(self, label: str) -> bool:
        chosen = self._settings.spray_species
        return not chosen or fold_label(label) in map(fold_label, split_labels(chosen, [label]))

    def _finish(self, is_done: Callable[[_Plant], bool]) -> list[WeedOutcome]:
        weeds = []
        for key in [key for key, plant in self._plants.items() if is_done(plant)]:
            if not (plant := self._plants.pop(key, None)) or plant.role != WEED:
                continue
            numbers = [plant.number, *(self._plants.pop(k).number for k in self._twins(key, plant))]
            window, corner = self._window(np.array([plant.position]), plant.size_m + _NEAR_BOOM_M)
            rows, columns = np.nonzero(np.isin(self._owners[window], numbers))
            if len(rows):  # or later views showed that it was not there
                middle = corner + complex(columns.mean(), rows.mean())
                outcome = self._outcome(plant, self._marks[window][rows, columns])
                weeds.append(
                    WeedOutcome(key[1], plant.label, self._origin + self.cell_m * middle, outcome)
                )
        return weeds

    def _twins(self, key: tuple[str, int], weed: _Plant) -> list[tuple[str, int]]:
        """The same weed, as other cameras know it."""
        return [
            other_key
            for other_key, other in self._plants.items()
            if other_key[0] != key[0]
            and other.role == WEED
            and abs(other.position - weed.position) < max(other.size_m, weed.size_m) / 2
        ]

    def _outcome(self, plant: _Plant, marks: NDArray[np.uint8]) -> str:
        if not self._is_chosen(plant):
            return spray_report.NOT_CHOSEN
        counts = dict(zip(MARKS, np.bincount(marks, minlength=len(MARKS)).tolist(), strict=True))
        if counts.pop(spray_report.SPRAYED) > len(marks) / 2:
            return spray_report.SPRAYED
        outcome = max(counts, key=counts.__getitem__)
        return (plant.fault or outcome) if outcome == spray_report.NOT_REACHED else outcome

    def _follow(self, pose: Pose) -> None:
        side = len(self._owners)
        origin = pose.place(self._middle) - (1 + 1j) * side * self.cell_m / 2
        if (moved_m := abs(origin - self._origin)) < _SLACK_M:
            return
        if moved_m < side * self.cell_m:
            step = (origin - self._origin) / self.cell_m
            columns, rows = round(step.real), round(step.imag)
            origin = self._origin + self.cell_m * complex(columns, rows)
        else:
            columns = rows = side
        self._origin = origin
        old, new = (
            tuple(slice(max(0, n), side + min(0, n)) for n in (sign * rows, sign * columns))
            for sign in (1, -1)
        )
        for raster, blank in ((self._owners, 0), (self._marks, 0), (self._seen_m, -np.inf)):
            kept = raster[old].copy()
            raster.fill(blank)
            raster[new] = kept

    def _cells(self, points: Points) -> Points:
        return (points - self._origin) * (1 / self.cell_m)  # complex division is slow

    def _window(self, points: Points, border_m: float) -> tuple[Window, complex]:
        """The part of the raster around the points, and its first column and row."""
        low = complex(points.real.min() - border_m, points.imag.min() - border_m)
        high = complex(points.real.max() + border_m, points.imag.max() + border_m)
        bounds = as_pairs(self._cells(np.array([low, high]))) + np.array([[-1], [3]])
        (left, top), (right, bottom) = bounds.clip(0, len(self._owners)).astype(int).tolist()
        return (slice(top, bottom), slice(left, right)), complex(left, top)


def _project(ground: GroundProjector, groups: Sequence[Sequence[Polygon]]) -> list[list[Points]]:
    """All at once, which is much quicker. Corners in the sky are left out."""
    polygons = [polygon for group in groups for polygon in group]
    corners = ground.project(np.concatenate([np.empty((0, 2)), *polygons]) + 0.5)
    pieces = iter(np.split(corners, np.cumsum([len(polygon) for polygon in polygons])))
    projected = ([next(pieces) for _ in group] for group in groups)
    return [[p[on] for p in group if (on := np.isfinite(p)).any()] for group in projected]


def _spared_in(cover: CoverGrid, ground: GroundProjector) -> list[Polygon]:
    """Crop that is no detection is spared too, and so is anything doubtful but a speck."""
    is_crop = np.array([role == CROP for _, role in cover.kinds], np.uint8)
    is_doubtful = np.array(
        [role != WEED and not is_background(label) for label, role in cover.kinds], np.uint8
    )
    doubtful = is_doubtful[cover.cells]
    middles = cv2.erode(doubtful, _SPECK, anchor=(0, 0))
    spared = is_crop[cover.cells] | cv2.dilate(middles, _SPECK, anchor=(1, 1)).astype(np.uint8)
    scale = (ground.end_px - ground.start_px) / cover.cells.shape[::-1]
    edges = cv2.findContours(spared, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [(ground.start_px + (edge[:, 0] + 0.5) * scale).astype(np.int32) for edge in edges]
