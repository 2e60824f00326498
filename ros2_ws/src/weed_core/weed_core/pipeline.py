"""From a frame to its named plants. Nodes, commands and benchmarks all call this."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from weed_core.defaults import DEFAULT_MODEL, MIN_PLANT_FRACTION, TILE_ROWS
from weed_core.frame import Pixels
from weed_core.inference.classifier import Classifier
from weed_core.inference.model import Model
from weed_core.labels import split_labels
from weed_core.plants.detections import Detections
from weed_core.plants.finder import crop_plant, find_plants
from weed_core.plants.tiles import crop_tile, lay_tiles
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
    crop: str = setting("", "This field's crops, with commas; empty takes the model's.")
    watch: str = setting("", "Species to report even when in doubt, with commas.")
    tile_rows: int = setting(TILE_ROWS, "Tiles along the frame's shorter side.", (1, 32))


class Pipeline:
    def __init__(self, settings: PipelineSettings) -> None:
        self.settings = settings
        self.model = Model(settings.model, settings.threads)
        self.next_id = 0
        crops, watched = split_labels(settings.crop), split_labels(settings.watch)
        self._classifier = Classifier(self.model, crops, watched)
        self.names_tiles = self.model.metadata.subject == "tiles"
        self.cut = crop_tile if self.names_tiles else crop_plant
        self._find = (
            partial(lay_tiles, rows=settings.tile_rows, min_side=self.model.metadata.input_size)
            if self.names_tiles
            else partial(find_plants, min_fraction=settings.min_plant_fraction)
        )

    def __call__(self, pixels: Pixels) -> Detections:
        boxes = self._find(pixels)
        names = list(self._classifier.name(self.cut(pixels, box) for box in boxes.tolist()))
        ids = self.next_id + np.arange(len(names), dtype=np.int64)
        self.next_id += len(names)
        return Detections(ids, boxes, names)
