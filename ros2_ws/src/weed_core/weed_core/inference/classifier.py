"""Pictures of single plants in, names out."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from weed_core.common.errors import WeedscoutError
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
        for embeddings in embed(self.model.network, self._prepare, pictures):
            yield from self.policy(apply_head(self.model.metadata.head, embeddings))

    def scores(self, pictures: Iterable[Pixels]) -> ClassScores:
        """Before any decision."""
        head = self.model.metadata.head
        batches = embed(self.model.network, self._prepare, pictures)
        return apply_head(head, np.concatenate([head.weights[:0], *batches]))


def embed(network: Runtime, prepare: Preparer, pictures: Iterable[Pixels]) -> Iterator[Floats]:
    """The pictures' embeddings, a batch at a time."""
    return map(network.embed, prepare.batches(pictures))
