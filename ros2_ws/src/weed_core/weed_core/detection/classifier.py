"""Pictures of single plants in, names out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest

import cv2
import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.detection.isolation import isolate
from weed_core.detection.main_plant import MainPlantFinder
from weed_core.imaging.frame import Pixels
from weed_core.inference.decision_policy import Prediction
from weed_core.inference.head import ClassScores, Floats, apply_head
from weed_core.inference.metadata import FRAMES
from weed_core.inference.model import Model
from weed_core.inference.network import Runtime
from weed_core.inference.prepare import Preparer


class Classifier:
    def __init__(
        self, model: Model, crops: Sequence[str] = (), watched: Sequence[str] = ()
    ) -> None:
        if model.metadata.subject == FRAMES:
            raise WeedscoutError(
                f"{model.path} is for whole frames, not photos of one plant: use scan"
            )
        self.model = model
        self._prepare = Preparer(model.metadata.input_size, model.metadata.enhancement)
        self.policy = model.policy(crops, watched)

    def classify(self, pictures: Iterable[Pixels]) -> Iterator[Prediction]:
        """One name for each picture, in order, holding one full-size picture at a time."""
        for embeddings in self.embeddings(pictures):
            yield from self.policy(apply_head(self.model.metadata.head, embeddings))

    def scores(self, pictures: Iterable[Pixels], plants: Iterable[Pixels] = ()) -> ClassScores:
        """Before any decision."""
        head = self.model.metadata.head
        batches = self.embeddings(pictures, plants)
        return apply_head(head, np.concatenate([head.weights[:0], *batches]))

    def embeddings(
        self, pictures: Iterable[Pixels], plants: Iterable[Pixels] = ()
    ) -> Iterator[Floats]:
        """A batch at a time. `plants` are the pictures' masks, where they are known already."""
        if not self.model.metadata.isolates_plant:
            return embed(self.model.network, self._prepare, pictures)
        looks = (
            look
            for picture, plant in zip_longest(pictures, plants)
            for look in both_looks(
                picture, self._find_plant(picture) if plant is None else plant, self._prepare.size
            )
        )
        batches = embed(self.model.network, self._prepare, looks)
        return ((batch[0::2] + batch[1::2]) / 2 for batch in batches)

    @cached_property
    def _find_plant(self) -> MainPlantFinder:
        return MainPlantFinder()


def both_looks(picture: Pixels, plant: Pixels, size: int) -> list[Pixels]:
    """One is misled by the soil and the other by a poor outline, so their mean beats each."""
    return [picture, cv2.flip(isolate(picture, plant, size), 0)]


def embed(network: Runtime, prepare: Preparer, pictures: Iterable[Pixels]) -> Iterator[Floats]:
    """The pictures' embeddings, a batch at a time."""
    return map(network.embed, prepare.batches(pictures))
