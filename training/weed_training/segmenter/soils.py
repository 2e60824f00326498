"""Bare ground of many kinds, made from few photos, and what lies about on it."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.imaging.frame import Pixels
from weed_training.segmenter.cutouts import (
    SOIL,
    Colour,
    PlantCutout,
    Scene,
    clouds,
    from_hsv,
    log_uniform,
)

SOIL_PX = 320


def bare_soils(scenes: list[Scene], count: int, rng: np.random.Generator) -> Iterator[Pixels]:
    """Squares of the scenes, with their plants covered by other parts of their ground."""
    while count:
        scene = scenes[rng.integers(len(scenes))]
        side = int(rng.uniform(0.55, 1) * min(scene.plants.shape))
        top, left = (rng.integers(length - side + 1) for length in scene.plants.shape)
        within = np.s_[top : top + side, left : left + side]
        soil = cv2.resize(scene.colours[within], (SOIL_PX, SOIL_PX))
        grown = cv2.dilate(255 * (scene.plants[within] != SOIL).astype(np.uint8), np.ones((9, 9)))
        grown = cv2.resize(grown, (SOIL_PX, SOIL_PX))
        if grown.mean() > 110:
            continue
        for _ in range(8):
            shift = rng.integers(SOIL_PX, size=2)
            other, other_grown = (np.roll(each, shift, (0, 1)) for each in (soil, grown))
            taken = cv2.bitwise_and(grown, cv2.bitwise_not(other_grown))
            share = cv2.blur(taken, (3, 3)).astype(np.float32) / 255
            soil = cv2.blendLinear(other, soil, share, 1 - share)
            grown = cv2.min(grown, other_grown)
            if grown.max() < 128:
                count -= 1
                yield _with_clods(soil, rng) if rng.random() < 0.3 else soil
                break


def _with_clods(soil: Pixels, rng: np.random.Generator) -> Pixels:
    """A rough surface under a low sun. Its shadows are lit by the sky, in another colour."""
    cells = log_uniform(14, 75, rng)
    height = sum(np.abs(clouds(SOIL_PX, cells * 1.8**n, rng)) / 2.2**n for n in range(-1, 3))
    height = np.asarray(height, np.float32) * SOIL_PX / cells * rng.uniform(0.15, 0.4)
    rise = math.tan(math.radians(rng.uniform(18, 60)))
    horizon = np.max([np.roll(height, step, 1) - step * rise for step in range(1, 14, 2)], axis=0)
    lit = cv2.blur(np.clip(0.7 + height - horizon, 0, 1), (2, 2))
    facing = np.clip(1 + 0.45 * (height - np.roll(height, 1, 1)), 0.3, 1.5)
    sky = rng.uniform(0.15, 0.5) * rng.uniform([0.95, 0.95, 0.8], [1.35, 1.2, 1.0])
    light = sky + (lit * facing)[..., None] * (1.15 - sky)
    even = cv2.addWeighted(soil, 0.5, cv2.blur(soil, (61, 61)), 0.5, 0)
    return np.asarray(np.clip(even * light, 0, 255), np.uint8)


def with_algae(soil: Pixels, strength: float, rng: np.random.Generator) -> Pixels:
    """Green stains, which unlike leaves have no edge and keep the ground's grain."""
    side = len(soil)
    stains = clouds(side, log_uniform(3, 25, rng), rng) + 0.6 * clouds(side, 90, rng)
    tint = 200 - (np.clip(stains / 2, 0, 1) * strength)[..., None] * np.array(
        [130, 10, 90], np.float32
    )
    return cv2.multiply(soil, tint.astype(np.uint8), scale=1 / 200)


def soil_colour(rng: np.random.Generator) -> Colour:
    """Mostly browns, from red to ochre. Greys take any cast."""
    if rng.random() < 0.3:
        return from_hsv(rng.uniform(0, 360), rng.uniform(0, 0.11), rng.uniform(0.25, 0.6))
    return from_hsv(rng.uniform(2, 47), rng.uniform(0.1, 0.6), rng.uniform(0.25, 0.68))


def litter_colour(rng: np.random.Generator) -> Colour:
    """Of straw, dead leaves and stones."""
    if rng.random() < 0.35:
        return from_hsv(rng.uniform(170, 420), rng.uniform(0, 0.18), rng.uniform(0.45, 1))
    return straw_colour(rng)


def straw_colour(rng: np.random.Generator) -> Colour:
    return from_hsv(rng.uniform(20, 50), rng.uniform(0.12, 0.6), rng.uniform(0.4, 0.95))


def paint_colour(rng: np.random.Generator) -> Colour:
    """Of flags, boots, hoses and the robot's own parts."""
    if rng.random() < 0.4:
        return np.full(3, rng.choice([15.0, 255.0, 255.0]))
    return from_hsv(rng.uniform(210, 405), rng.uniform(0, 1), rng.uniform(0.1, 1))


def paint_over(colours: Pixels, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Draws a plain or striped bar, such as a stake, a track or warning tape. Says where."""
    side = len(colours)
    centre, size = rng.uniform(0, side, 2), (log_uniform(6, 60, rng), log_uniform(12, 300, rng))
    angle = rng.choice([0, 90, rng.uniform(0, 180)])
    if rng.random() < 0.4:  # a part of the robot runs along the frame's edge
        axis = rng.integers(2)
        centre[axis], size, angle = side * rng.integers(2), (size[0], 2 * side), 90 * axis
    corners = cv2.boxPoints((centre.tolist(), size, float(angle)))
    is_bar = cv2.fillPoly(np.zeros((side, side), np.uint8), [corners.astype(np.int32)], 1) > 0
    paints, stripe_px = [paint_colour(rng), paint_colour(rng)], log_uniform(4, 150, rng)
    if rng.random() < 0.5:
        yellow = from_hsv(rng.uniform(44, 55), rng.uniform(0.85, 1), rng.uniform(0.8, 1))
        bright = yellow if rng.random() < 0.4 else np.full(3, rng.choice([90.0, 255.0, 255.0]))
        paints, stripe_px = [np.full(3, rng.uniform(0, 30)), bright], log_uniform(3, 24, rng)
    across = math.radians(angle + rng.choice([0, 0, 45]))
    stripes = np.argwhere(is_bar) @ [math.cos(across), -math.sin(across)] // stripe_px % 2
    colours[is_bar] = np.array(paints)[stripes.astype(int)]
    return is_bar


def draw_litter(rng: np.random.Generator) -> PlantCutout:
    """A piece of straw or a stone."""
    side = 96
    opacity = np.zeros((side, side), np.uint8)
    if is_straw := rng.random() < 0.55:
        along = np.linspace(-1, 1, 9)
        path = np.column_stack([along, rng.normal(0, 0.12) * along**2])
        thickness = int(log_uniform(1.6, 10, rng))
        cv2.polylines(opacity, [(48 + 42 * path).astype(np.int32)], False, 255, thickness)
    else:
        corners = cv2.convexHull(rng.integers(4, 92, (rng.integers(6, 20), 2)).astype(np.int32))
        cv2.fillPoly(opacity, [corners], 255)
    shade = 150 + rng.random() * (24 * clouds(side, 3, rng) + 12 * clouds(side, 20, rng))
    grey = shade.clip(0, 255).astype(np.uint8)
    return PlantCutout(cv2.merge([grey] * 3), cv2.blur(opacity, (2, 2)), 1.0 if is_straw else 0.35)
