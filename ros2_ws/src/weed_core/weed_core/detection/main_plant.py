"""Which plant a photo of a single plant is of."""

from pathlib import Path

import cv2
import numpy as np

from weed_core.config.defaults import SEGMENTER
from weed_core.detection.detector import DetectorSettings
from weed_core.detection.plant_detector import PlantDetector
from weed_core.detection.portrait import outline_in
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_core.inference.model import Model, shipped_models

# Plants are then about as large as in the frames that the network is shown.
_SIDE_PX = 160
# Stalks are often too thin to show, so leaves this near each other are one plant.
_STALK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
_MIDDLE = np.outer(*[np.hanning(_SIDE_PX)] * 2)
_MIN_WEIGHT = 0.002 * _MIDDLE.sum()


def outlined_plant(photo: Path, picture: Pixels) -> Pixels:
    """A run's photo says itself which plant is meant. For others, the mask is empty."""
    mask = np.zeros(picture.shape[:2], np.uint8)
    return cv2.fillPoly(mask, outline, [255]) if (outline := outline_in(photo)) else mask


class MainPlantFinder:
    def __init__(self) -> None:
        model = Model(shipped_models()[SEGMENTER], threads=1)
        self._detector = PlantDetector(model, DetectorSettings())

    def in_file(self, photo: Path, picture: Pixels) -> Pixels:
        plant = outlined_plant(photo, picture)
        return plant if plant.any() else self(picture)

    def __call__(self, picture: Pixels) -> Pixels:
        """A mask that is 255 on the plant with most leaf near the middle. It may be empty."""
        outlines = self._detector.detect(resize(picture, _SIDE_PX, _SIDE_PX)).outlines
        assert outlines
        leaves = outlines.owners > 0
        plants = cv2.connectedComponents(cv2.dilate(leaves.view(np.uint8), _STALK))[1]
        weights = np.bincount(plants[leaves], _MIDDLE[leaves], minlength=1)
        is_main = leaves & (plants == weights.argmax()) & (weights.max() >= _MIN_WEIGHT)
        mask: Pixels = 255 * is_main.view(np.uint8)
        return cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
