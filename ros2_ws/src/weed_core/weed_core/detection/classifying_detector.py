"""A model for photos of single plants classifies what the network outlines."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import lacks_crop
from weed_core.detection.classifier import Classifier
from weed_core.detection.detector import Detector, DetectorSettings, Regions
from weed_core.detection.plant_detector import PlantDetector
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import ClassScores
from weed_core.inference.model import Model


class ClassifyingDetector(Detector):
    def __init__(self, model: Model, outliner: Model, settings: DetectorSettings) -> None:
        super().__init__(model, settings)
        if lacks_crop(model.metadata.labels, model.metadata.roles) and not (
            settings.crop or self.watched
        ):
            raise WeedscoutError(
                f"{model.path} does not say which class is the crop, so no plant would count as a "
                f"weed: give the crop, or none for fallow; the classes are "
                f"{', '.join(model.metadata.labels)}"
            )
        self._outliner = PlantDetector(outliner, replace(settings, crop="", watch=""))
        self._classifier = Classifier(model)

    @property
    def models(self) -> list[Model]:
        return [self.model, self._outliner.model]

    def detect(self, pixels: Pixels) -> Regions:
        regions = self._outliner.detect(pixels)

        def look(plants: Sequence[int]) -> ClassScores:
            boxes = regions.boxes[list(plants)].tolist()
            pictures = (self.cut(pixels, box) for box in boxes)
            if not (boxes and regions.outlines and self.model.metadata.isolates_plant):
                return self._classifier.scores(pictures)
            size = pixels.shape[1::-1]
            owners = cv2.resize(
                regions.outlines.owners, size, interpolation=cv2.INTER_NEAREST_EXACT
            )
            masks = (
                np.uint8(255) * (self.cut(owners, box) == plant + 1)
                for plant, box in zip(plants, boxes, strict=True)
            )
            return self._classifier.scores(pictures, masks)

        undecided = [self.policy.undecided] * len(regions.predictions)
        return replace(regions, predictions=undecided, look=look, are_classified=False)
