"""Pictures of single plants in, names out."""

from collections.abc import Iterable, Iterator, Sequence

from weed_core.common.errors import WeedscoutError
from weed_core.imaging.frame import Pixels
from weed_core.inference.decision_policy import DecisionPolicy, Prediction
from weed_core.inference.head import ClassScores, Floats, apply_head
from weed_core.inference.model import Model
from weed_core.inference.network import Runtime
from weed_core.inference.prepare import Preparer


class Classifier:
    def __init__(
        self, model: Model, crops: Sequence[str] = (), watched: Sequence[str] = ()
    ) -> None:
        self.model = model
        self._prepare = Preparer(model.metadata.input_size, model.metadata.enhancement)
        try:
            self.policy = DecisionPolicy(model.metadata, crops, watched)
        except WeedscoutError as error:
            raise WeedscoutError(f"{model.path}: {error}") from error

    def classify(self, pictures: Iterable[Pixels]) -> Iterator[Prediction]:
        """One name for each picture, in order, holding one full-size picture at a time."""
        for class_scores in self._score_batches(pictures):
            yield from self.policy(class_scores)

    def scores(self, pictures: Iterable[Pixels]) -> Iterator[ClassScores]:
        """For each picture on its own, before it is judged."""
        for classes, probabilities, distances in self._score_batches(pictures):
            yield from map(
                ClassScores, classes[:, None], probabilities[:, None], distances[:, None]
            )

    def _score_batches(self, pictures: Iterable[Pixels]) -> Iterator[ClassScores]:
        for embeddings in embed(self.model.network, self._prepare, pictures):
            yield apply_head(self.model.metadata.head, embeddings)


def embed(network: Runtime, prepare: Preparer, pictures: Iterable[Pixels]) -> Iterator[Floats]:
    """The pictures' embeddings, a batch at a time."""
    return map(network.embed, prepare.batches(pictures))
