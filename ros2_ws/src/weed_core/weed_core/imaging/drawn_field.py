"""A strip of field, drawn from a seed: a row of a grassy crop with weeds on either side."""

from dataclasses import dataclass

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels

# Plants stand in a loose grid, so that a frame shows about fifteen and none touch.
_COLUMNS, _ROWS_PER_FRAME = 5, 2.5
FRAMES_LONG = 4
_SOIL = np.array([62, 88, 122], np.float32)


@dataclass(frozen=True)
class DrawnSpecies:
    name: str
    leaves: int
    slenderness: float
    radius: float  # as a share of the room that each plant has
    colour: tuple[int, int, int]


CROP = DrawnSpecies("Drawn_crop", leaves=5, slenderness=0.13, radius=0.36, colour=(60, 165, 105))
WEEDS = (
    DrawnSpecies("Drawn_cross", leaves=4, slenderness=0.42, radius=0.20, colour=(75, 150, 85)),
    DrawnSpecies("Drawn_rosette", leaves=9, slenderness=0.22, radius=0.26, colour=(45, 125, 60)),
    DrawnSpecies("Drawn_sprout", leaves=2, slenderness=0.38, radius=0.15, colour=(70, 175, 120)),
)


@dataclass(frozen=True)
class Field:
    pixels: Pixels
    plant_centres: list[tuple[int, int]]
    species: list[str]

    def species_at(self, x: float, y: float) -> str:
        """That of the nearest plant."""
        distances = np.linalg.norm(np.subtract(self.plant_centres, (x, y)), axis=1)
        return self.species[int(distances.argmin())]


def draw_field(width: int, frame_height: int, seed: int = 0) -> Field:
    """No plant crosses the strip's ends, so it can be driven as a loop."""
    random = np.random.default_rng(seed)
    height = FRAMES_LONG * frame_height
    pixels = _soil(width, height, random)
    rows = round(_ROWS_PER_FRAME * FRAMES_LONG)
    cell = np.array([width / _COLUMNS, height / rows])
    centres, names = [], []
    for row in range(rows):
        for column in range(_COLUMNS):
            in_row = column == _COLUMNS // 2
            species = CROP if in_row else WEEDS[random.integers(len(WEEDS))]
            room = 0.44 - species.radius
            x, y = (np.array([column, row]) + 0.5 + random.uniform(-room, room, 2)) * cell
            centres.append((round(x), round(y)))
            names.append(species.name)
            draw_plant(pixels, centres[-1], species.radius * cell.min(), species, random)
    return Field(pixels, centres, names)


def _soil(width: int, height: int, random: np.random.Generator) -> Pixels:
    light = np.ones((height, width), np.float32)
    for grains_across, strength in ((8, 0.06), (90, 0.08), (400, 0.12)):
        shape = max(1, grains_across * height // width), grains_across
        light += cv2.resize(strength * random.standard_normal(shape, np.float32), (width, height))
    return cv2.merge([cv2.convertScaleAbs(light, alpha=float(level)) for level in _SOIL])


def draw_plant(
    pixels: Pixels,
    centre: tuple[int, int],
    radius: float,
    species: DrawnSpecies,
    random: np.random.Generator,
) -> None:
    first_angle = random.uniform(0, 2 * np.pi)
    for leaf in range(species.leaves):
        angle = first_angle + 2 * np.pi * leaf / species.leaves + random.uniform(-0.15, 0.15)
        length = radius * random.uniform(0.8, 1.0)
        reach = length * np.array([np.cos(angle), np.sin(angle)])
        colour = np.array(species.colour) * random.uniform(0.85, 1.15)
        outline = tuple(centre + reach / 2), (length, length * species.slenderness * 1.4)
        cv2.ellipse(pixels, (*outline, np.degrees(angle)), colour.tolist(), -1, cv2.LINE_AA)
        tip = np.rint(centre + 0.85 * reach).astype(int).tolist()
        cv2.line(
            pixels, centre, tip, (1.2 * colour).tolist(), max(1, int(radius / 30)), cv2.LINE_AA
        )
