"""Photos of a drawn field, and taps on its plants."""

import numpy as np

from weed_core.imaging.drawn_field import CROP, draw_field
from weed_core.imaging.photos import write_photo
from weed_tools.teaching.taps import Tap

WIDTH, HEIGHT = 640, 480


def field_photos(folder, seed=0, count=2):
    """Writes the photos, and returns a tap for each whole plant."""
    field, taps = draw_field(WIDTH, HEIGHT, seed), []
    for number in range(count):
        top, path = number * HEIGHT, folder / f"{seed}-{number}.png"
        write_photo(path, field.pixels[top : top + HEIGHT])
        for (x, y), species in zip(field.plant_centres, field.species, strict=True):
            if 40 < y - top < HEIGHT - 40:
                taps.append(Tap(path, x, y - top, species))
    return taps


def roles_right(pipeline, seed=7):
    """The share of another field's plants that get their role."""
    field = draw_field(WIDTH, HEIGHT, seed)
    mask = pipeline(field.pixels[:HEIGHT]).role_mask(WIDTH, HEIGHT)
    plants = zip(field.plant_centres, field.species, strict=True)
    return np.mean([mask[y, x] == 1 + (s == CROP.name) for (x, y), s in plants if y < HEIGHT - 40])
