"""What one frame adds to the map, once its pose is known or known to be missing."""

import collections
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from weed_core.common.roles import WEED
from weed_core.detection.detections import Detections
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.odometry import Pose
from weed_core.mapping.counter import Candidate, Place, PlantCounter
from weed_core.mapping.cover import CoverGrid, CoverMeter, Pieces
from weed_core.mapping.density import DensityMap
from weed_core.mapping.locator import Locator
from weed_core.mapping.log import SurveyLog
from weed_core.mapping.plant import Plant
from weed_core.mapping.revisits import RevisitFilter
from weed_core.mapping.view import GroundView

# As shares of the view's breadth: how often a view is stored, and how far frames may lie apart
# for each plant between them to be whole in one.
_VIEW_SPACING, _MAX_STRIDE = 0.25, 0.8
_MAX_VIEW_AGE_NS, _MIN_VIEW_MOVE_M = 400_000_000, 0.02
# A picture that stays the same over this much travel does not show the ground.
_MAX_STILL_M, _MAX_STILL_NS = 0.04, 5 * 10**9
_BOX_CORNERS = np.array([[0, 0], [0, 1], [1, 1], [1, 0]])


class FrameDetections(NamedTuple):
    stamp_ns: int
    size: tuple[int, int]
    detections: Detections
    is_photo: bool = False
    cover: CoverGrid | None = None


class MapBuilder:
    def __init__(self, log: SurveyLog, locator: Locator, publish: Callable[[Plant], None]) -> None:
        self.counts: collections.Counter[tuple[str, str]] = collections.Counter()
        self.published = 0
        self.density = DensityMap()
        self._log, self._locator, self._publish = log, locator, publish
        self._counter, self._repeats = PlantCounter(), RevisitFilter()
        self._cover = CoverMeter(self._store_cover)
        self._last: GroundView | None = None
        self._stored: GroundView | None = None
        self._last_changed: GroundView | None = None

    def count(self, scene: FrameDetections) -> None:
        if self._last:
            self.pause()
        if scene.detections.are_tiles:
            self._log.unplaced_tiles(scene.detections.names)
            return
        self._report(self._counter.see(scene.stamp_ns, scene.detections, None))

    def map(
        self, scene: FrameDetections, ground: GroundProjector, pose: Pose, is_pivoting: bool
    ) -> str:
        """Returns what is wrong with the frame, if anything."""
        view, detections = GroundView(scene.stamp_ns, ground, pose), scene.detections
        is_frozen = self._is_frozen(view, detections.is_still)
        fault = detections.fault or ("frozen or covered" if is_frozen else "")
        if fault or is_pivoting:
            self.pause()
            return "" if is_pivoting else fault
        if (last := self._last) and (
            last.ground is not ground or view.moved_m(last) > _MAX_STRIDE * ground.breadth_m
        ):
            self.pause()
        self._last = view
        if self._is_due(view, detections.are_tiles):
            self._store(view, detections)
        if scene.cover:
            self._cover.see(view, scene.cover)
        if not detections.are_tiles:
            due = self._counter.see(scene.stamp_ns, detections, (ground, pose))
            self._report(due)
            self._repeats.note_in_view(detections.ids.tolist(), scene.stamp_ns)
        return ""

    def pause(self) -> None:
        self._report(self._counter.flush())
        self._cover.flush()
        if self._last and self._last is not self._stored:
            self._store(self._last, None)
        self._last = self._stored = None

    def forget_ids(self) -> None:
        self._counter = PlantCounter()

    def forget_odometry(self) -> None:
        self.pause()
        self._repeats.forget_odometry()
        self.density, self._last_changed = DensityMap(), None

    def _is_frozen(self, view: GroundView, is_still: bool) -> bool:
        since = self._last_changed
        if since and is_still and view.moved_m(since) > _MAX_STILL_M:
            return True
        # A parked robot's heading may creep, so the movement is not added up for long.
        if not (since and is_still) or view.stamp_ns - since.stamp_ns > _MAX_STILL_NS:
            self._last_changed = view
        return False

    def _is_due(self, view: GroundView, are_tiles: bool) -> bool:
        if not self._stored:
            return True
        moved_m = view.moved_m(self._stored)
        is_old = view.stamp_ns - self._stored.stamp_ns >= _MAX_VIEW_AGE_NS and not are_tiles
        return moved_m >= (_MIN_VIEW_MOVE_M if is_old else _VIEW_SPACING * view.ground.breadth_m)

    def _store(self, view: GroundView, detections: Detections | None) -> None:
        outline, before = view.ground.outline, self._stored
        self._stored = view
        if detections is not None and detections.are_tiles:
            self._store_tiles(view, detections)
        # Tiles say by themselves what was seen.
        earth = () if self.density.is_of_tiles else self._locator.bearings(view.pose)
        self._log.view(view.pose, outline, before is not None, earth)
        if not self.density.is_of_tiles:
            self.density.add_view(view.place(outline), before.place(outline) if before else None)

    def _store_cover(self, view: GroundView, pieces: Pieces) -> None:
        self._log.cover(view.stamp_ns, view.pose, pieces)
        self.density.add_cover(view.place(pieces.offsets), pieces)

    def _store_tiles(self, view: GroundView, tiles: Detections) -> None:
        boxes = tiles.boxes[:, None].astype(float)
        corners = view.ground.project(boxes[..., :2] + boxes[..., 2:] * _BOX_CORNERS)
        in_range = view.ground.shows(corners.mean(axis=1))
        for index in np.flatnonzero(in_range).tolist():
            middle = self._locator.on_earth(view.pose, complex(corners[index].mean()))
            self._log.tile(
                view.pose, corners[index], tiles.names[index], self._locator.degrees(middle)
            )
            self.density.add_tile(view.place(corners[index]), tiles.names[index].role == WEED)

    def _report(self, candidates: list[Candidate]) -> None:
        for candidate in candidates:
            is_new = not self._counter.was_published(candidate.id)
            self._counter.note_counted(candidate)
            if place := candidate.place:
                plant = self._place(candidate, place, is_new)
            else:
                self._log.plant(candidate, not is_new)
                plant = Plant(candidate.id, candidate.stamp_ns, *candidate.name, *[math.nan] * 6)
            if plant and is_new:
                self.counts[plant.label, plant.role] += 1
                self.published += 1
                self._publish(plant)

    def _place(self, candidate: Candidate, place: Place, is_new: bool) -> Plant | None:
        """None for one that has been published before."""
        if self._repeats.is_recent(candidate, place):
            return None
        position = place.pose.place(place.offset)
        self.density.add_plant(position, candidate.name.role)
        earth = self._locator.on_earth(place.pose, place.offset)
        degrees = self._locator.degrees(earth)
        is_repeat = self._repeats.is_from_earlier_pass(candidate, place, earth)
        # A later pass is stored whole: the map gives each piece of ground to one pass.
        self._log.plant(candidate, is_repeat or not is_new, degrees)
        if is_repeat:
            return None
        latitude, longitude = degrees or (math.nan, math.nan)
        return Plant(
            candidate.id,
            candidate.stamp_ns,
            *candidate.name,
            position.real,
            position.imag,
            place.size_m,
            latitude,
            longitude,
            math.hypot(place.sigma_m, earth[1] if earth else 0),
        )
