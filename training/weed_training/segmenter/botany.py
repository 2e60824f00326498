"""Invented species, drawn from above.

The permitted photos show about twenty species and do not part their plants. Drawn ones have exact
outlines, and as many leaf shapes and habits as the network has time for.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_training.segmenter.cutouts import PHOTOGRAPHED_KINDS, PlantCutout, clouds, log_uniform

Points = NDArray[np.complex128]

_CANVAS_PX = 384
_GREEN = np.array([80.0, 150.0, 105.0])
_GOLDEN_ANGLE = 2.4
_ALONG = np.linspace(0, 1, 48)
_HABITS = {"paired": 0.2, "rosette": 0.2, "grass": 0.16, "cereal": 0.1, "compound": 0.24}
_HABITS["creeper"] = 1 - sum(_HABITS.values())


class InventedSpecies:
    """Lengths are in radii of a grown plant, and points are complex numbers."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._habit = habit = str(rng.choice(list(_HABITS), p=list(_HABITS.values())))
        is_blade = habit in ("grass", "cereal")
        widths = {"grass": (0.018, 0.05), "cereal": (0.06, 0.13), "rosette": (0.09, 0.36)}
        narrowest, widest = widths.get(habit, (0.13, 0.55))
        self._width = log_uniform(narrowest, widest, rng)
        base, tip = (0.25, 0.6) if is_blade else rng.uniform(0.4, 1.1, 2)
        profile = _ALONG**base * (1 - _ALONG) ** tip
        is_lobed = not is_blade and rng.random() < 0.45
        lobes, depth = rng.integers(3, 9), rng.uniform(0.15, 0.8) * is_lobed
        self._profile = (
            profile / profile.max() * (1 - depth * np.abs(np.sin(np.pi * lobes * _ALONG)))
        )
        self._sweep = rng.uniform(-0.2, 0.9) * is_lobed
        self._stalk = 0.0 if is_blade else max(0.0, rng.uniform(-0.15, 0.5))
        self._stalk_width = rng.uniform(0.008, 0.022)
        self._stalk_colour = _GREEN * [1, 1, rng.choice([1.1, 1.2, 1.6])] * rng.uniform(0.8, 1.2)
        self._bend = rng.uniform(0.3, 1.2) if is_blade else rng.uniform(0.1, 0.5)
        self._fold = rng.uniform(0.02, 0.22)
        self._rib = rng.choice([1.0, 1.2, 1.45, 0.75])
        self._veins = 0 if is_blade else int(rng.choice([0, 0, 3, 5]))
        self._mottle = log_uniform(0.02, 0.16, rng), log_uniform(14, 90, rng)
        self._relief = 0.1
        if rng.random() < 0.15:  # waxy leaves under an even sky show nothing but their colour
            self._mottle, self._relief, self._fold, self._rib = (0.0, 1.0), 0.01, 0.01, 1.0
        self._young = rng.uniform([0.7, 1.0, 0.95], [1.3, 1.3, 1.45])
        self._leaves = int(
            rng.integers(4, 9) if habit in ("paired", "cereal") else rng.integers(4, 15)
        )
        self._pairs = int(rng.integers(1, 5))
        self._is_feathery = habit == "compound" and rng.random() < 0.4
        self._raggedness = rng.uniform(0.1, 0.5)
        traits = is_lobed and depth > 0.3, self._width**2 > narrowest * widest, self._is_feathery
        family = 8 * list(_HABITS).index(habit) + int(np.dot(traits, [1, 2, 4]))
        self._kind = PHOTOGRAPHED_KINDS + family

    def grow(self, age: float) -> PlantCutout:
        """`age` runs from 0 for a seedling to 1."""
        rng = self._rng
        self._canvas = np.zeros((_CANVAS_PX, _CANVAS_PX, 4), np.uint8)
        self._canvas[..., :3] = _GREEN
        count = max(1 if self._habit == "grass" else 2, round(self._leaves * age))
        for leaf in range(count):
            youth = (leaf // 2 * 2 if self._habit == "paired" else leaf) / count
            length = (1 - 0.65 * youth) * (1 - self._raggedness * rng.random())
            colour = _GREEN * self._young**youth * rng.uniform(0.78, 1.18) * rng.normal(1, 0.04, 3)
            heading = np.exp(1j * self._angle(leaf))
            if self._habit == "compound":
                self._compound(0j, length * heading, colour, self._is_feathery)
            elif self._habit == "creeper":
                self._runner(length * heading, colour)
            else:
                end = self._stem(0j, self._stalk * length * heading)[-1]
                self._leaf(end, (1 - self._stalk) * length * heading, colour)
        small = cv2.resize(cv2.blur(self._canvas, (2, 2)), None, fx=0.66, fy=0.66)
        strength, cells = self._mottle
        shade = 1 + strength * clouds(len(small), cells, rng)
        shade += self._relief * clouds(len(small), 9, rng)
        colours = np.clip(small[..., :3] * shade[..., None], 0, 255).astype(np.uint8)
        return PlantCutout(
            colours, np.ascontiguousarray(small[..., 3]), 0.4 + 0.6 * age, self._kind
        )

    def _angle(self, leaf: int) -> float:
        if self._habit == "paired":
            return math.pi * (leaf + leaf // 2 / 2) + self._rng.normal(0, 0.15)
        if self._habit == "cereal":
            return math.pi * leaf + self._rng.normal(0, 0.45)
        return _GOLDEN_ANGLE * leaf + self._rng.normal(
            0, 0.6 if self._habit == "grass" else self._raggedness
        )

    def _curve(self, start: complex, reach: complex) -> Points:
        turning = np.exp(1j * self._rng.normal(0, self._bend) * _ALONG**1.5)
        return np.asarray(start + reach * (turning.cumsum() - turning[0]) / len(_ALONG))

    def _stem(self, start: complex, reach: complex) -> Points:
        path = self._curve(start, reach)
        self._line(path, self._stalk_colour, self._stalk_width)
        return path

    def _leaf(self, start: complex, reach: complex, colour: NDArray[np.float64]) -> None:
        rng, rib = self._rng, self._curve(start, reach)
        ahead = np.gradient(rib)
        ahead /= np.abs(ahead)
        # A leaf that stands tilted looks narrower, and on one side more than on the other.
        across = abs(reach) * self._width * self._profile * ahead * rng.uniform(0.7, 1.1)
        edges = [rib + across * (side * rng.uniform(0.75, 1.1) + self._sweep) for side in (1j, -1j)]
        self._darken_below(np.r_[edges[0], edges[1][::-1]] + 0.025 + 0.02j)
        fold = rng.normal(0, self._fold)
        for edge, light in zip(edges, (1 + fold, 1 - fold), strict=True):
            cv2.fillPoly(self._canvas, [_in_pixels(np.r_[edge, rib[::-1]])], [*colour * light, 255])
        if abs(reach) > 0.25 and self._rib != 1 and self._width > 0.04:
            self._line(rib[:-5], colour * self._rib, 0.012)
            for at in np.linspace(4, 32, self._veins).astype(int):
                vein = np.array([edges[0][at + 7], rib[at], edges[1][at + 7]])
                self._line(vein, colour * self._rib, 0.005)

    def _compound(
        self, start: complex, reach: complex, colour: NDArray[np.float64], is_feathery: bool
    ) -> None:
        leaflet = reach * (0.5 if start else (0.8 - 0.6 * self._stalk) / (1 + 0.5 * self._pairs))
        path = self._stem(start, reach - (0.3 if is_feathery else 1) * leaflet)
        places = np.linspace(47, 14 + 48 * self._stalk, self._pairs).astype(int).tolist()
        for at, angle in [*((at, side) for at in places for side in (-1.05, 1.05)), (47, 0)]:
            turned = leaflet * np.exp(1j * (angle + self._rng.normal(0, 0.15)))
            shade = colour * self._rng.uniform(0.88, 1.12)
            if is_feathery and angle:
                self._compound(path[at], turned, shade, is_feathery=False)
            else:
                self._leaf(path[at], turned * (0.4 if is_feathery else 1), shade)

    def _runner(self, reach: complex, colour: NDArray[np.float64]) -> None:
        path = self._stem(0j, 0.8 * reach)
        for at in np.linspace(10, 47, 2 * self._pairs + 3).astype(int).tolist():
            turned = reach / abs(reach) * np.exp(1j * self._rng.uniform(-1.9, 1.9))
            length = self._rng.uniform(0.7, 1.1) * 0.42 / math.sqrt(1 + self._pairs)
            self._leaf(path[at], length * turned, colour * self._rng.uniform(0.8, 1.2))

    def _line(self, path: Points, colour: NDArray[np.float64], width: float) -> None:
        thickness = max(1, round(width * _CANVAS_PX / 2.3))
        cv2.polylines(self._canvas, [_in_pixels(path)], False, [*colour, 255], thickness)

    def _darken_below(self, outline: Points) -> None:
        corners = _in_pixels(outline).clip(0, _CANVAS_PX - 1)
        x, y, width, height = cv2.boundingRect(corners)
        below = self._canvas[y : y + height, x : x + width]
        light = cv2.fillPoly(np.full_like(below, 255), [corners - (x, y)], (185, 185, 185, 255))
        below[:] = cv2.multiply(below, light, scale=1 / 255)


def _in_pixels(points: Points) -> NDArray[np.int32]:
    places = np.column_stack([points.real, points.imag])
    return np.asarray(_CANVAS_PX * (0.5 + places / 2.3), np.int32)


def invent_species(rng: np.random.Generator, plants: int = 6) -> list[PlantCutout]:
    species, age = InventedSpecies(rng), rng.uniform(0.3, 1)
    return [species.grow(float(np.clip(rng.normal(age, 0.18), 0.1, 1))) for _ in range(plants)]
