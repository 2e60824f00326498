"""From a frame to its named plants. Nodes, commands and benchmarks all call this."""

from dataclasses import dataclass

import numpy as np

from weed_core.defaults import DEFAULT_MODEL, MIN_PLANT_FRACTION
from weed_core.errors import WeedscoutError
from weed_core.frame import Pixels
from weed_core.inference.classifier import Classifier
from weed_core.inference.model import Model
from weed_core.plants.detections import Detections
from weed_core.plants.finder import crop_plant, find_plants
from weed_core.settings import setting


@dataclass(frozen=True)
class PipelineSettings:
    model: str = setting(DEFAULT_MODEL, "A model file, or the name of a shipped model.")
    min_plant_fraction: float = setting(
        MIN_PLANT_FRACTION,
        "A plant whose box is smaller than this share of the frame is not reported.",
        (0.0001, 1.0),
    )
    threads: int = setting(0, "Threads for the network; 0 is one for each core.", (0, 256))


class Pipeline:
    def __init__(self, settings: PipelineSettings) -> None:
        self.settings = settings
        self.model = Model(settings.model, settings.threads)
        if self.model.metadata.subject != "plants":
            raise WeedscoutError(f"{self.model.path} names tiles, and this release finds plants")
        self._classifier = Classifier(self.model)
        self._next_id = 0

    def __call__(self, pixels: Pixels) -> Detections:
        boxes = find_plants(pixels, self.settings.min_plant_fraction)
        names = list(self._classifier.name(crop_plant(pixels, box) for box in boxes.tolist()))
        ids = self._next_id + np.arange(len(names), dtype=np.int64)
        self._next_id += len(names)
        return Detections(ids, boxes, names)
