"""The step from an embedding to a name. It is plain arrays, so new species need no torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Head:
    weights: Floats  # (classes, embedding)
    bias: Floats  # (classes,)
    temperature: float
    prototypes: Floats  # (prototypes, embedding), each of length 1
    prototype_classes: Indices  # (prototypes,)
    min_similarity: Floats  # (classes,)

    def __post_init__(self) -> None:
        classes, width = self.weights.shape
        fits = (
            self.bias.shape == self.min_similarity.shape == (classes,)
            and self.prototypes.shape == (len(self.prototype_classes), width)
            and set(self.prototype_classes.tolist()) == set(range(classes))
        )
        if not fits:
            raise ValueError("the head's arrays do not fit together")
        arrays = self.weights, self.bias, self.prototypes, self.min_similarity
        if not (self.temperature > 0 and all(np.isfinite(array).all() for array in arrays)):
            raise ValueError("the head holds impossible numbers")


@dataclass(frozen=True)
class Guesses:
    classes: Indices
    probabilities: Floats
    similarities: Floats  # cosine to the guessed class's nearest prototype
    familiar: NDArray[np.bool_]


def apply_head(head: Head, embeddings: Floats) -> Guesses:
    logits = (embeddings @ head.weights.T + head.bias) / np.float32(head.temperature)
    classes = logits.argmax(axis=1)
    probabilities = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
    cosines = to_unit_length(embeddings) @ head.prototypes.T
    similarities = np.where(head.prototype_classes == classes[:, None], cosines, -1).max(axis=1)
    familiar = similarities >= head.min_similarity[classes]
    return Guesses(classes, probabilities, similarities, familiar)


def to_unit_length(rows: Floats) -> Floats:
    lengths: Floats = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
    return rows / lengths
