"""The pictures on which an engine is compared with its model."""

import numpy as np

from weed_core.detection.colour_detector import crop_plant, detect_plants
from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.frame import Pixels
from weed_core.inference.metadata import Metadata
from weed_core.inference.prepare import Preparer

_PLANTS = 36
_EXPOSURES = (1.0, 0.5, 1.6)


def probe_pictures(metadata: Metadata) -> Pixels:
    """Black, white, noise and soil, then drawn plants in three lights: more than one batch."""
    field, size = draw_field(960, 540).pixels, metadata.input_size
    noise = np.random.default_rng(0).integers(0, 256, (size, size, 3), np.uint8)
    pictures = [np.zeros_like(noise), np.full_like(noise, 255), noise, field[:24, :24]]
    for index, box in enumerate(detect_plants(field).tolist()[:_PLANTS]):
        lit = crop_plant(field, box) * _EXPOSURES[index % len(_EXPOSURES)]
        pictures.append(lit.clip(0, 255).astype(np.uint8))
    return np.concatenate(list(Preparer(size, metadata.enhancement).batches(pictures)))


def nudged(pictures: Pixels) -> Pixels:
    """Each value one level up or down, as from a camera's noise."""
    steps = np.random.default_rng(0).choice(np.array([-1, 1], np.int16), pictures.shape)
    return np.asarray(np.clip(pictures + steps, 0, 255), np.uint8)
