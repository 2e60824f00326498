"""Plants on other soil, or a network would name each by the place where it was photographed."""

import numpy as np

from weed_core.detection.main_plant import MainPlantFinder
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_tools.teaching.views import on_other_soil
from weed_training.data.store import PictureStore

_MASK_PX = 96  # all are held in memory, at a bit for each pixel


class Transplanter:
    def __init__(self, pictures: PictureStore) -> None:
        self._pictures, find_plant = pictures, MainPlantFinder()
        masks = (resize(find_plant(picture), _MASK_PX, _MASK_PX) for picture in pictures)
        self._masks = [np.packbits(mask) for mask in masks]

    def __call__(self, index: int, random: np.random.Generator) -> Pixels:
        """A picture in which no plant was found stays as it is."""
        picture, bits = self._pictures[index], self._masks[index]
        if not bits.any():
            return picture
        plant: Pixels = 255 * np.unpackbits(bits).reshape(_MASK_PX, _MASK_PX)
        return on_other_soil(picture, resize(plant, len(picture), len(picture)), random)
