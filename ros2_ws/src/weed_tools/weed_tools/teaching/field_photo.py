"""A field's photo as the network sees it, and the cells that a tap, box or mask selects in it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import SENSITIVITY
from weed_core.detection.cell_classifier import COLOURS, describe_cells
from weed_core.detection.detections import Polygon
from weed_core.detection.parts import Parts, find_vegetation
from weed_core.detection.plant_detector import threshold_of
from weed_core.detection.segmenter import FrameSegmenter, brightened
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import read_photo
from weed_core.inference.head import Floats, Indices

Flags = NDArray[np.bool_]

# These are in pixels of the reduced photo.
FEATURE_CELL_PX = 8
_FINGER_PX = 10
# A tap speaks for the leaves around it. Farther off, its plant may have run into another.
_TAP_REACH_PX, _TAP_LIKENESS = 10, 0.3
_MIN_WEIGHT = 0.03
_MIN_BOXED_SHARE = 0.6


class MarkedArea(NamedTuple):
    """The cells that one tap, box or region stands for."""

    cells: Indices  # in the flattened map
    weights: Floats  # the share of each that it fills


class FieldPhoto:
    def __init__(self, path: Path, segmenter: FrameSegmenter) -> None:
        pixels = read_photo(path)
        self.path, self.size = path, np.array(pixels.shape[1::-1])
        prepared = segmenter.prepare(pixels)
        maps = segmenter.run(prepared)
        vegetation = find_vegetation(maps.vegetation, threshold_of(SENSITIVITY))
        self.cells = describe_cells(prepared, maps.features, vegetation)
        parts = Parts(maps, vegetation)
        # For each pixel of the reduced photo, 0 on soil and else a number for its plant.
        self.plants = np.r_[0, parts.plants() + 1].astype(np.uint16).take(parts.grid)
        self.scale = np.array(self.plants.shape[::-1]) / self.size

    def read(self) -> Pixels:
        """At its full size, and as bright as the network saw it."""
        return brightened(read_photo(self.path))

    def plant_at(self, x: float, y: float) -> tuple[int, int] | None:
        """The row and column of the nearest vegetation, if a finger could have meant it."""
        if not (0 <= x <= self.size[0] and 0 <= y <= self.size[1]):
            raise WeedscoutError(
                f"the tap at {x:g}, {y:g} lies outside {self.path}, "
                f"which is {self.size[0]}x{self.size[1]} when upright"
            )
        column, row = (self.scale * (x, y)).astype(int).tolist()
        top, left = max(0, row - _FINGER_PX), max(0, column - _FINGER_PX)
        near = np.argwhere(self.plants[top : row + _FINGER_PX, left : column + _FINGER_PX])
        if not len(near):
            return None
        nearest = near[np.square(near - (row - top, column - left)).sum(axis=1).argmin()]
        return top + int(nearest[0]), left + int(nearest[1])

    def tapped(self, x: float, y: float, may_be_soil: bool = False) -> MarkedArea | None:
        place = self.plant_at(x, y)
        if not (place or may_be_soil):
            return None
        if place:
            filled = self.filled(self.plants == self.plants[place])
        else:
            filled, place = 1 - self.cells.vegetation, (self.scale * (x, y))[::-1].tolist()
        ys, xs = (np.indices(filled.shape) + 0.5) * FEATURE_CELL_PX
        weights = filled * np.exp(
            -((ys - place[0]) ** 2 + (xs - place[1]) ** 2) / (2 * _TAP_REACH_PX**2)
        )
        features = self.cells.values[..., :-COLOURS]
        tapped = features[np.unravel_index(weights.argmax(), weights.shape)]
        return _selection(weights * np.exp((features @ tapped - 1) / _TAP_LIKENESS))

    def boxed(self, box: NDArray[np.float64]) -> Flags:
        """The vegetation in a box, less the neighbours that only reach into it."""
        left, top = (self.scale * box[:2]).astype(int).tolist()
        right, bottom = np.ceil(self.scale * (box[:2] + box[2:])).astype(int).tolist()
        inside = self.plants[top:bottom, left:right]
        within = np.bincount(inside.ravel(), minlength=len(self._areas))
        within[0] = 0
        is_meant = (within >= _MIN_BOXED_SHARE * self._areas) | (within == within.max())
        pixels = np.zeros(self.plants.shape, bool)
        pixels[top:bottom, left:right] = (is_meant & (within > 0))[inside]
        return pixels

    def outlined(self, box: NDArray[np.float64], polygons: Iterable[Sequence[float]]) -> Flags:
        """`polygons` are in shares of the box."""
        pixels = np.zeros(self.plants.shape, np.uint8)
        for polygon in polygons:
            corners = self.scale * (box[:2] + box[2:] * np.reshape(polygon, (-1, 2)).clip(0, 1))
            cv2.fillPoly(pixels, [corners.astype(np.int32)], 1)
        return pixels.view(bool)

    def selected(self, pixels: Flags) -> MarkedArea | None:
        return _selection(self.filled(pixels))

    def filled(self, pixels: Flags) -> Floats:
        size = self.cells.vegetation.shape[::-1]
        return np.asarray(
            cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA), np.float32
        )

    def outline(self, x: float, y: float) -> list[Polygon]:
        """Of the plant at a pixel of the photo; empty on soil."""
        place = self.plant_at(x, y)
        if not place:
            return []
        plant = (self.plants == self.plants[place]).view(np.uint8)
        edges = cv2.findContours(plant, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return [((edge[:, 0] + 0.5) / self.scale).astype(np.int32) for edge in edges]

    def typical_cells(self, count: int) -> tuple[Indices, Indices]:
        """Cells of vegetation and their plants, drawn so that large plants do not take them all."""
        rows, columns = np.nonzero(self.plants[::2, ::2])
        plants = self.plants[2 * rows, 2 * columns].astype(np.intp)
        if not len(plants):
            return plants, plants
        chances = self._areas[plants] ** -0.5 * np.minimum(self._areas[plants] / 40, 1) ** 2
        drawn = np.random.default_rng(0).choice(len(plants), count, p=chances / chances.sum())
        row, column = (2 * each[drawn] // FEATURE_CELL_PX for each in (rows, columns))
        return row * self.cells.vegetation.shape[1] + column, plants[drawn]

    @cached_property
    def _areas(self) -> Indices:
        return np.bincount(self.plants.ravel())


def thickest_point(pixels: Flags) -> tuple[int, int]:
    """Its x and y."""
    left, top, width, height = cv2.boundingRect(pixels.view(np.uint8))
    around = np.pad(pixels[top : top + height, left : left + width], 1).view(np.uint8)
    x, y = cv2.minMaxLoc(cv2.distanceTransform(around, cv2.DIST_L2, 5))[3]
    return left + x - 1, top + y - 1


def _selection(weights: NDArray[np.floating]) -> MarkedArea | None:
    cells = np.flatnonzero(weights > _MIN_WEIGHT * weights.max())
    return MarkedArea(cells, weights.ravel()[cells].astype(np.float32)) if len(cells) else None
