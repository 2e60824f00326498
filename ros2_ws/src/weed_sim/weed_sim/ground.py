"""The field from above, painted plot by plot as the camera comes near."""

import math
from functools import lru_cache
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels
from weed_sim.cutout import Cutout
from weed_sim.layout import PLOT_M, Layout, Plot, Standing, around
from weed_sim.soil import Daylight, draw_soil
from weed_sim.stock import Stock

_SOIL_PLOTS = 2  # after so many, the soil's grain repeats, in other light
_MAX_PX_PER_M = 2000
_CACHED_PLOTS = 16
_LIGHT_SAMPLES, _FULL_LIGHT = 64, 180
_PATCH_RADII = 1.4  # a plant's own soil ends within this


class GroundTexture:
    """Pixel (column, row) has its middle at x = column / px_per_m and y = -row / px_per_m."""

    def __init__(
        self, layout: Layout, stock: Stock, px_per_m: float, random: np.random.Generator
    ) -> None:
        self._layout, self._stock = layout, stock
        self._side = round(PLOT_M * min(px_per_m, _MAX_PX_PER_M))
        self.px_from_m = np.array([1, -1]) * self._side / PLOT_M
        self._daylight = Daylight(random)
        self._soil = draw_soil(_SOIL_PLOTS * PLOT_M, _SOIL_PLOTS * self._side, random)
        self._piece = lru_cache(_CACHED_PLOTS)(self._paint)

    def picture(self, start: NDArray[np.int64], end: NDArray[np.int64]) -> Pixels:
        """From one column and row up to another."""
        picture = np.empty((*(end - start)[::-1], 3), np.uint8)
        spans = map(range, start // self._side, (end - 1) // self._side + 1)
        for column, row in product(*spans):
            corner = self._side * np.array([column, row])
            first, last = np.maximum(start, corner), np.minimum(end, corner + self._side)
            part = self._piece(int(column), int(row))[_window(first - corner, last - corner)]
            picture[_window(first - start, last - start)] = part
        return picture

    def _paint(self, column: int, row: int) -> Pixels:
        cell = np.array([column, row])
        corner, in_soil = self._side * cell, self._side * (cell % _SOIL_PLOTS)
        piece = self._soil[_window(in_soil, in_soil + self._side)].copy()
        plot: Plot = column, -1 - row
        for near in around(plot):
            for plant in self._layout.plants(near):
                self._set_plant(piece, corner, plant)
        samples = (np.arange(_LIGHT_SAMPLES) + 0.5) / _LIGHT_SAMPLES
        gains = self._daylight.gains(PLOT_M * (column + samples), -PLOT_M * (row + samples))
        light = cv2.resize(cv2.convertScaleAbs(gains, alpha=_FULL_LIGHT), piece.shape[:2])
        return cv2.multiply(piece, light, scale=1 / _FULL_LIGHT)

    def _set_plant(self, piece: Pixels, corner: NDArray[np.int64], plant: Standing) -> None:
        middle = self.px_from_m * (plant.x_m, plant.y_m) - corner
        radius = self.px_from_m[0] * plant.radius_m
        first = np.maximum(np.floor(middle - _PATCH_RADII * radius), 0).astype(int)
        last = np.minimum(np.ceil(middle + _PATCH_RADII * radius), self._side).astype(int)
        if (first >= last).any():
            return
        cutout, turn, centre, reach_px = _looks(plant, self._stock)
        scale = radius / reach_px
        source, shift = cutout.pixels, middle - first - scale * centre
        while scale < 0.5:  # or a plant that is much reduced would sparkle
            source, scale = cv2.pyrDown(source), 2 * scale
        warp = np.column_stack([scale * turn, shift])
        patch = cv2.warpAffine(source, warp, (last - first).tolist())
        below = piece[_window(first, last)]
        clear = cv2.cvtColor(255 - patch[..., 3], cv2.COLOR_GRAY2BGR)
        colours = cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR)
        below[:] = cv2.add(cv2.multiply(below, clear, scale=1 / 255), colours)


def leaf_hull_m(plant: Standing, stock: Stock) -> NDArray[np.float64]:
    """The corners of the convex hull of its leaves, in the drive's frame."""
    cutout, turn, centre, reach_px = _looks(plant, stock)
    offsets_m = (cutout.outline @ turn.T - centre) * plant.radius_m / reach_px
    return np.asarray(offsets_m * (1, -1) + (plant.x_m, plant.y_m))


def _looks(
    plant: Standing, stock: Stock
) -> tuple[Cutout, NDArray[np.float64], NDArray[np.float64], float]:
    """Its picture, how that is turned, and its middle and radius in the turned picture."""
    random = np.random.default_rng(plant.seed)
    cutout = stock.pick(plant.label, random)
    angle = random.uniform(0, math.tau)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    outline = cutout.outline @ turn.T
    centre = (outline.min(axis=0) + outline.max(axis=0)) / 2
    return cutout, turn, centre, np.linalg.norm(outline - centre, axis=1).max()


def _window(start: NDArray[np.int64], end: NDArray[np.int64]) -> tuple[slice, slice]:
    return slice(start[1], end[1]), slice(start[0], end[0])
