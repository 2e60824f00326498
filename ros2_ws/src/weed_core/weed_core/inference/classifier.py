"""Pictures of single plants in, names out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from weed_core.frame import Pixels
from weed_core.inference.head import Floats, apply_head
from weed_core.inference.metadata import UNKNOWN
from weed_core.inference.model import Model, Network
from weed_core.inference.prepare import Preparer


class Name(NamedTuple):
    label: str
    role: str
    score: float


# No species is claimed, so there is no confidence to report.
UNKNOWN_NAME = Name(UNKNOWN, UNKNOWN, 0.0)


class Classifier:
    def __init__(self, model: Model) -> None:
        self.model = model
        self._prepare = Preparer(model.metadata.input_size, model.metadata.enhancement)

    def name(self, pictures: Iterable[Pixels]) -> Iterator[Name]:
        """One name for each picture, in order, holding one full-size picture at a time."""
        metadata = self.model.metadata
        for embeddings in embed(self.model.network, self._prepare, pictures):
            guesses = apply_head(metadata.head, embeddings)
            for index, probability, familiar in zip(
                guesses.classes, guesses.probabilities.tolist(), guesses.familiar, strict=True
            ):
                role = metadata.roles[index]
                if familiar and probability >= metadata.min_score[role]:
                    yield Name(metadata.labels[index], role, round(probability, 4))
                else:
                    yield UNKNOWN_NAME


def embed(network: Network, prepare: Preparer, pictures: Iterable[Pixels]) -> Iterator[Floats]:
    """The pictures' embeddings, a batch at a time."""
    return map(network.embed, prepare.batches(pictures))
