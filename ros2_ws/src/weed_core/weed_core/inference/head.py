"""The step from an embedding to a name. It is plain arrays, so new species need no torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Head:
    """A linear classifier, and for each class a ball that holds what is familiar."""

    weights: Floats  # (classes, embedding)
    bias: Floats  # (classes,)
    temperature: float
    projection: Floats  # (axes, embedding), into the space where distance is measured
    centres: Floats  # (classes, axes)
    max_distance: Floats  # (classes,)

    def __post_init__(self) -> None:
        classes, width = self.weights.shape
        fits = (
            self.bias.shape == self.max_distance.shape == (classes,)
            and self.projection.shape[1:] == (width,)
            and self.centres.shape == (classes, len(self.projection))
        )
        if not fits:
            raise ValueError("the head's arrays do not fit together")
        arrays = self.weights, self.bias, self.projection, self.centres, self.max_distance
        if not (self.temperature > 0 and all(np.isfinite(array).all() for array in arrays)):
            raise ValueError("the head holds impossible numbers")


@dataclass(frozen=True)
class Guesses:
    classes: Indices
    probabilities: Floats
    distances: Floats  # from the guessed class's centre
    familiar: NDArray[np.bool_]


def logits_of(head: Head, embeddings: Floats) -> Floats:
    return np.asarray((embeddings @ head.weights.T + head.bias) / head.temperature, np.float32)


def apply_head(head: Head, embeddings: Floats) -> Guesses:
    logits = logits_of(head, embeddings)
    classes = logits.argmax(axis=1)
    probabilities = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
    distances = np.linalg.norm(embeddings @ head.projection.T - head.centres[classes], axis=1)
    return Guesses(classes, probabilities, distances, distances <= head.max_distance[classes])
