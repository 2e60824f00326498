"""Usage: python -m weed_sim.examples FOLDER

Writes ten photos of each drawn species to teach from: half as the simulated camera shows them and
half as a simulated drive does, from other fields than theirs.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from weed_core.detection.opening import detect_plants
from weed_core.detection.portrait import crop_plant
from weed_core.imaging.drawn_field import FRAMES_LONG, WEEDS, draw_field
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import write_photo
from weed_sim.layout import PLOT_M, around
from weed_sim.scene import MOUNTING, SimulatedScene
from weed_sim.settings import DriveSettings
from weed_sim.stock import drawn_stock

_PHOTOS = 10
_WIDTH, _HEIGHT = 1280, 720
_DRIVE = DriveSettings(seed=1001, length_m=100.0)
_FRAME_INTERVAL_S, _JPEG_QUALITY = 0.6, 85


def write_examples(folder: Path) -> None:
    counts: Counter[str] = Counter()
    for plants, wanted in ((_from_the_camera(), _PHOTOS // 2), (_from_a_drive(), _PHOTOS)):
        while counts.total() < wanted * (1 + len(WEEDS)):
            species, picture = next(plants)
            if counts[species] < wanted:
                counts[species] += 1
                write_photo(folder / species / f"{counts[species]}.png", picture)


def _from_the_camera() -> Iterator[tuple[str, Pixels]]:
    for seed in count(1):
        field = draw_field(_WIDTH, _HEIGHT, seed)
        for top in range(0, FRAMES_LONG * _HEIGHT, _HEIGHT):
            for x, y, picture in _whole_plants(field.pixels[top : top + _HEIGHT]):
                yield field.species_at(x, top + y), picture


def _from_a_drive() -> Iterator[tuple[str, Pixels]]:
    scene = SimulatedScene(_DRIVE, drawn_stock(), MOUNTING)
    for time_s in count(_FRAME_INTERVAL_S, _FRAME_INTERVAL_S):
        options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        jpeg = cv2.imencode(".jpg", scene.film.expose(time_s), options)[1]
        for x, y, picture in _whole_plants(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))):
            x_m, y_m = scene.route.pose_at(time_s).place(scene.optics.ground_m[y, x].astype(float))
            plots = around((int(x_m // PLOT_M), int(y_m // PLOT_M)))
            near = [plant for plot in plots for plant in scene.layout.plants(plot)]
            yield min(near, key=lambda p: np.hypot(p.x_m - x_m, p.y_m - y_m)).label, picture


def _whole_plants(frame: Pixels) -> Iterator[tuple[int, int, Pixels]]:
    """Each one's middle and picture."""
    for x, y, width, height in detect_plants(frame).tolist():
        if min(x, y, _WIDTH - x - width, _HEIGHT - y - height) > 0:
            yield x + width // 2, y + height // 2, crop_plant(frame, [x, y, width, height])


def main() -> None:
    write_examples(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)


if __name__ == "__main__":
    main()
