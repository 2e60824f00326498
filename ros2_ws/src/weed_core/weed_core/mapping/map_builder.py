"""What one frame adds to the map, once its pose is known or known to be missing."""

import collections
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.roles import WEED
from weed_core.detection.detections import Detections
from weed_core.mapping.cameras import unshared_outline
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
    camera: str = FIRST_CAMERA
    is_tracked: bool = True  # or else its ids mean nothing


def nothing_seen(fault: str) -> Detections:
    return Detections(np.zeros(0, np.int64), np.zeros((0, 4), np.int32), [], fault=fault)


@dataclass
class _Strip:
    """The ground that passes under one camera."""

    counter: PlantCounter = field(default_factory=PlantCounter)
    last: GroundView | None = None
    stored: GroundView | None = None
    last_changed: GroundView | None = None


class MapBuilder:
    def __init__(self, log: SurveyLog, locator: Locator, publish: Callable[[Plant], None]) -> None:
        self.counts: collections.Counter[tuple[str, str]] = collections.Counter()
        self.published = 0
        self.density = DensityMap()
        self._log, self._locator, self._publish = log, locator, publish
        self._repeats, self._cover = RevisitFilter(), CoverMeter(self._store_cover)
        self._strips: collections.defaultdict[str, _Strip] = collections.defaultdict(_Strip)

    def count(self, scene: FrameDetections) -> None:
        strip = self._strips[scene.camera]
        if strip.last:
            self.pause(scene.camera)
        if scene.detections.are_tiles:
            self._log.unplaced_tiles(scene.detections.names)
        elif not scene.detections.is_carried:
            self._report(scene.camera, strip.counter.see(scene.stamp_ns, scene.detections, None))

    def map(self, scene: FrameDetections, view: GroundView, is_pivoting: bool) -> str:
        """Returns what is wrong with the frame, if anything."""
        strip, detections, ground = self._strips[view.camera], scene.detections, view.ground
        is_frozen = _is_frozen(strip, view, detections.is_still)
        fault = detections.fault or ("frozen or covered" if is_frozen else "")
        if fault or is_pivoting:
            self.pause(view.camera)
            return "" if is_pivoting else fault
        if detections.is_carried:  # its new ground is unseen, and its boxes are only estimates
            return ""
        if (last := strip.last) and (
            last.ground is not ground or view.moved_m(last) > _MAX_STRIDE * ground.breadth_m
        ):
            self.pause(view.camera)
        strip.last = view
        if _is_due(strip, view, detections.are_tiles):
            self._store(view, detections)
        if scene.cover:
            self._cover.see(view, scene.cover)
        if not detections.are_tiles:
            due = strip.counter.see(scene.stamp_ns, detections, (ground, view.pose))
            self._report(view.camera, due)
            self._repeats.note_in_view(detections.ids.tolist(), scene.stamp_ns)
        return ""

    def pause(self, camera: str) -> None:
        strip = self._strips[camera]
        self._report(camera, strip.counter.flush())
        self._cover.flush(camera)
        if strip.last and strip.last is not strip.stored:
            self._store(strip.last, None)
        strip.last = strip.stored = None

    def pause_all(self) -> None:
        for camera in self._strips:
            self.pause(camera)

    def forget_ids(self) -> None:
        """A new run has seen the ground in view, so it must hold the plants on it too."""
        self._repeats = RevisitFilter()
        for strip in self._strips.values():
            strip.counter = PlantCounter()

    def forget_odometry(self) -> None:
        self.pause_all()
        self._repeats.forget_odometry()
        self.density = DensityMap()
        for strip in self._strips.values():
            strip.last_changed = None

    def _store(self, view: GroundView, detections: Detections | None) -> None:
        strip = self._strips[view.camera]
        before, strip.stored = strip.stored, view
        if detections is not None and detections.are_tiles:
            self._store_tiles(view, detections)
        working = tuple(other.last.ground for other in self._strips.values() if other.last)
        outline = unshared_outline(view.ground, working)
        # Tiles say by themselves what was seen.
        earth = () if self.density.is_of_tiles else self._locator.bearings(view.pose)
        self._log.view(view, outline, before is not None, earth)
        if len(outline) and not self.density.is_of_tiles:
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

    def _report(self, camera: str, candidates: list[Candidate]) -> None:
        counter = self._strips[camera].counter
        for candidate in candidates:
            is_new = not counter.was_published(candidate.id)
            counter.note_counted(candidate)
            if place := candidate.place:
                is_recent = self._repeats.is_recent(candidate, place, camera)
                plant = None if is_recent else self._place(candidate, place, is_new)
            else:
                self._log.plant(candidate, not is_new)
                plant = Plant(candidate.id, candidate.stamp_ns, *candidate.name, *[math.nan] * 6)
            if plant and is_new:
                self.counts[plant.label, plant.role] += 1
                self.published += 1
                self._publish(plant)

    def _place(self, candidate: Candidate, place: Place, is_new: bool) -> Plant | None:
        """None for one that has been published before."""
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


def _is_frozen(strip: _Strip, view: GroundView, is_still: bool) -> bool:
    since = strip.last_changed
    if since and is_still and view.moved_m(since) > _MAX_STILL_M:
        return True
    # A parked robot's heading may creep, so the movement is not added up for long.
    if not (since and is_still) or view.stamp_ns - since.stamp_ns > _MAX_STILL_NS:
        strip.last_changed = view
    return False


def _is_due(strip: _Strip, view: GroundView, are_tiles: bool) -> bool:
    if not strip.stored:
        return True
    moved_m = view.moved_m(strip.stored)
    is_old = view.stamp_ns - strip.stored.stamp_ns >= _MAX_VIEW_AGE_NS and not are_tiles
    return moved_m >= (_MIN_VIEW_MOVE_M if is_old else _VIEW_SPACING * view.ground.breadth_m)
