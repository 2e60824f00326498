"""Where plants stand in an endless field, worked out plot by plot from the seed alone."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from weed_sim.stock import Stock

# A plot is a square with a crop row along its lower edge, so the robot starts astride a row.
PLOT_M = 0.75
Plot = tuple[int, int]

_CROP_SHARE, _SOWN_PER_PLOT, _SOWING_ERROR_M = 0.36, 3, 0.015
_GAP_M = 0.025
# A thicker stand has smaller plants, or they would not fit.
_FULL_SIZE_UP_TO_PER_M2 = 20
_TRIES = 40
_CACHED_PLOTS = 512


@dataclass(frozen=True)
class Standing:
    """x and y are the middle of its bounding box, and no leaf is further than the radius."""

    label: str
    x_m: float
    y_m: float
    radius_m: float
    seed: int  # of its looks


def around(plot: Plot) -> list[Plot]:
    """Itself and the eight that touch it."""
    return [(plot[0] + i, plot[1] + j) for i, j in product((-1, 0, 1), repeat=2)]


class Layout:
    def __init__(self, stock: Stock, plants_per_m2: float, seed: int) -> None:
        self._stock, self._seed = stock, seed
        self._scale = math.sqrt(
            _FULL_SIZE_UP_TO_PER_M2 / max(plants_per_m2, _FULL_SIZE_UP_TO_PER_M2)
        )
        per_plot = plants_per_m2 * PLOT_M**2
        self._emergence = min(1.0, _CROP_SHARE * per_plot / _SOWN_PER_PLOT)
        self._weeds_per_plot = per_plot - self._emergence * _SOWN_PER_PLOT
        self._crops = lru_cache(_CACHED_PLOTS)(self._sow)
        self._weeds = lru_cache(_CACHED_PLOTS)(self._scatter)

    def plants(self, plot: Plot) -> list[Standing]:
        return self._crops(plot) + self._weeds(plot)

    def _sow(self, plot: Plot) -> list[Standing]:
        random = self._random(plot, 0)
        plants = []
        for step in range(_SOWN_PER_PLOT):
            place = PLOT_M * np.add(plot, ((step + 0.5) / _SOWN_PER_PLOT, 0))
            x_m, y_m = (place + random.uniform(-_SOWING_ERROR_M, _SOWING_ERROR_M, 2)).tolist()
            label, radius_m, seed = self._choose(self._stock.crops, random)
            if random.random() < self._emergence:
                plants.append(Standing(label, x_m, y_m, radius_m, seed))
        return plants

    def _scatter(self, plot: Plot) -> list[Standing]:
        """Of two plots that touch, the one with the later turn keeps clear of the other's weeds."""
        random = self._random(plot, 1)
        others = [plant for near in around(plot) for plant in self._crops(near)]
        others += [
            p for near in around(plot) if _turn(near) < _turn(plot) for p in self._weeds(near)
        ]
        taken = np.array([(p.x_m, p.y_m, p.radius_m) for p in others]).reshape(-1, 3)
        plants = []
        for _ in range(random.poisson(self._weeds_per_plot)):
            label, radius_m, seed = self._choose(self._stock.weeds, random)
            places = PLOT_M * (plot + random.random((_TRIES, 2)))
            room_m = np.linalg.norm(places[:, None] - taken[:, :2], axis=2) - taken[:, 2]
            free = places[(room_m > radius_m + self._scale * _GAP_M).all(axis=1)]
            if len(free):
                x_m, y_m = free[0].tolist()
                plants.append(Standing(label, x_m, y_m, radius_m, seed))
                taken = np.vstack([taken, (x_m, y_m, radius_m)])
        return plants

    def _choose(self, labels: list[str], random: np.random.Generator) -> tuple[str, float, int]:
        label = labels[random.integers(len(labels))]
        radius_m = self._scale * random.uniform(*self._stock.radii_m[label])
        return label, radius_m, int(random.integers(2**32))

    def _random(self, plot: Plot, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, plot[0] % 2**32, plot[1] % 2**32, purpose])


def _turn(plot: Plot) -> int:
    return plot[0] % 2 + 2 * (plot[1] % 2)
