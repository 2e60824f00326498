"""Usage: python -m weed_core.sim.examples FOLDER

Writes ten photos of each drawn species to teach from, cut from other fields than the camera's.
"""

import sys
from collections import Counter
from pathlib import Path

from weed_core.photos import write_photo
from weed_core.plants.finder import crop_plant, find_plants
from weed_core.sim.field import FRAMES_LONG, draw_field

_PHOTOS = 10
_WIDTH, _HEIGHT = 1280, 720


def write_examples(folder: Path) -> None:
    counts: Counter[str] = Counter()
    for seed in (1, 2):
        field = draw_field(_WIDTH, _HEIGHT, seed)
        for top in range(0, FRAMES_LONG * _HEIGHT, _HEIGHT):
            frame = field.pixels[top : top + _HEIGHT]
            for x, y, width, height in find_plants(frame).tolist():
                species = field.species_at(x + width / 2, top + y + height / 2)
                if y > 0 and y + height < _HEIGHT and counts[species] < _PHOTOS:
                    counts[species] += 1
                    picture = crop_plant(frame, [x, y, width, height])
                    write_photo(folder / species / f"{counts[species]}.png", picture)


if __name__ == "__main__":
    write_examples(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
