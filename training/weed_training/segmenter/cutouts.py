"""Plants without their soil, and how they are laid into a scene."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels

Colour = NDArray[np.float64]  # blue, green and red, from 0 to 255
PlantIds = NDArray[np.uint16]

SOIL, DOUBTFUL = 0, 1  # in a map of plant ids
NO_SPECIES = NO_KIND = -1
# The photographed species, and then families of invented ones that look alike.
PHOTOGRAPHED_KINDS, KINDS = 16, 64
_LUMA = np.array([0.114, 0.587, 0.299])
_MIN_OPACITY = 85


class PlantCutout:
    def __init__(
        self, colours: Pixels, opacity: Pixels, size: float = 1.0, kind: int = NO_KIND
    ) -> None:
        """`size` is its width against a grown plant of its species. `kind` is one of KINDS."""
        x, y, width, height = cv2.boundingRect(opacity)
        within = np.s_[y : y + height, x : x + width]
        layers = cv2.cvtColor(np.dstack([colours[within], opacity[within]]), cv2.COLOR_RGBA2mRGBA)
        self.size, self.kind = size, kind
        totals = np.array(cv2.sumElems(layers))
        self.colour: Colour = 255 * totals[:3] / totals[3]
        # Each is half as wide as the one before, so that shrinking does not alias.
        self._levels = [layers]
        while min(self._levels[-1].shape[:2]) >= 8:
            self._levels.append(
                cv2.resize(self._levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )

    @property
    def width_px(self) -> int:
        return int(max(self._levels[0].shape[:2]))

    def at_least(self, width_px: float) -> Pixels:
        """Premultiplied BGRA."""
        fitting = [level for level in self._levels if max(level.shape[:2]) >= width_px]
        return (fitting or self._levels[:1])[-1]

    def recolouring(self, colour: Colour) -> NDArray[np.float64]:
        """A matrix that gives it this mean colour, and keeps its shading and its markings."""
        matrix = np.eye(4)
        matrix[:3, :3] += np.outer(colour - self.colour, _LUMA) / (_LUMA @ self.colour)
        return matrix


@dataclass(frozen=True)
class Sun:
    direction: tuple[float, float]  # a shadow's offset, in widths of its plant
    darkness: float


@dataclass
class Scene:
    colours: Pixels
    plants: PlantIds
    # For each id. Plants of one species share a number, and a lone plant has its own centre.
    species: list[int] = field(default_factory=lambda: [NO_SPECIES, NO_SPECIES])
    is_lone: list[bool] = field(default_factory=lambda: [False, False])
    kinds: list[int] = field(default_factory=lambda: [NO_KIND, NO_KIND])

    def new_plant(self, species: int, is_lone: bool = True, kind: int = NO_KIND) -> int:
        self.kinds.append(kind)
        self.species.append(species)
        self.is_lone.append(is_lone)
        return len(self.species) - 1

    def lay(
        self,
        cutout: PlantCutout,
        plant: int,
        centre: tuple[float, float],
        width_px: float,
        colour: Colour,
        sun: Sun,
        rng: np.random.Generator,
    ) -> None:
        """Turned at random, and with its shadow. `plant` is its id, or SOIL for litter."""
        layers = cutout.at_least(width_px)
        size = np.array(layers.shape[1::-1])
        angle, stretch = rng.uniform(0, 2 * math.pi), rng.uniform(0.88, 1.14)
        cos, sin = math.cos(angle), math.sin(angle)
        turn = np.array([[cos, -sin], [sin, cos]]) * [stretch, rng.choice([-1, 1]) / stretch]
        turn *= width_px / size.max()
        offset = np.array(sun.direction) * min(width_px, 100)
        reach = np.abs(turn) @ size / 2 + np.abs(offset) + 2
        left, top = np.maximum(centre - reach, 0).astype(int).tolist()
        right, bottom = np.minimum(centre + reach, self.plants.shape[::-1]).astype(int).tolist()
        if right - left < 2 or bottom - top < 2:
            return
        box = right - left, bottom - top
        start = np.subtract(centre, (left, top)) - turn @ size / 2
        laid = cv2.warpAffine(layers, np.column_stack([turn, start]), box)
        opacity = cv2.extractChannel(laid, 3)
        shadow = cv2.warpAffine(opacity, np.column_stack([np.eye(2), offset]), box)
        shadow = cv2.convertScaleAbs(cv2.blur(shadow, (3, 3)), alpha=-sun.darkness, beta=255)
        left_over = cv2.multiply(shadow, cv2.bitwise_not(opacity), scale=1 / 255)
        within = np.s_[top:bottom, left:right]
        below = cv2.multiply(self.colours[within], cv2.merge([left_over] * 3), scale=1 / 255)
        self.colours[within] = cv2.add(below, cv2.transform(laid, cutout.recolouring(colour)[:3]))
        self.plants[within][opacity > _MIN_OPACITY] = plant


def clouds(side: int, cells: float, rng: np.random.Generator) -> NDArray[np.float32]:
    """Smooth noise with a spread near 1, and so many bumps along a side."""
    coarse = rng.standard_normal((round(cells) + 2,) * 2, np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC))


def from_hsv(hue_deg: float, saturation: float, value: float) -> Colour:
    pixel = np.array([[[hue_deg % 360, saturation, value]]], np.float32)
    return np.asarray(255 * cv2.cvtColor(pixel, cv2.COLOR_HSV2BGR)[0, 0], np.float64)


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
