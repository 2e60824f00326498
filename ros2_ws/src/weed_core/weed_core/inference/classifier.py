"""Pictures of single plants in, names out."""

from collections.abc import Iterable, Iterator, Sequence

from weed_core.common.errors import WeedscoutError
from weed_core.imaging.frame import Pixels
from weed_core.inference.backends import Embedder
from weed_core.inference.decision_policy import Judge, Name
from weed_core.inference.head import Floats, Guesses, apply_head
from weed_core.inference.model import Model
from weed_core.inference.prepare import Preparer


class Classifier:
    def __init__(
        self, model: Model, crops: Sequence[str] = (), watched: Sequence[str] = ()
    ) -> None:
        self.model = model
        self._prepare = Preparer(model.metadata.input_size, model.metadata.enhancement)
        try:
            self.judge = Judge(model.metadata, crops, watched)
        except WeedscoutError as error:
            raise WeedscoutError(f"{model.path}: {error}") from error

    def name(self, pictures: Iterable[Pixels]) -> Iterator[Name]:
        """One name for each picture, in order, holding one full-size picture at a time."""
        for guesses in self._guess_batches(pictures):
            yield from self.judge(guesses)

    def guess(self, pictures: Iterable[Pixels]) -> Iterator[Guesses]:
        """For each picture on its own, before it is judged."""
        for classes, chances, distances in self._guess_batches(pictures):
            yield from map(Guesses, classes[:, None], chances[:, None], distances[:, None])

    def _guess_batches(self, pictures: Iterable[Pixels]) -> Iterator[Guesses]:
        for embeddings in embed(self.model.network, self._prepare, pictures):
            yield apply_head(self.model.metadata.head, embeddings)


def embed(network: Embedder, prepare: Preparer, pictures: Iterable[Pixels]) -> Iterator[Floats]:
    """The pictures' embeddings, a batch at a time."""
    return map(network.embed, prepare.batches(pictures))
