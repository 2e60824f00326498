"""The step from an embedding to a name. It is plain arrays, so new species need no torch."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Head:
    """A linear classifier, and for each class some balls that hold what is familiar."""

    weights: Floats  # (classes, embedding)
    bias: Floats  # (classes,)
    temperature: float
    projection: Floats  # (axes, embedding), into the space where distance is measured
    centres: Floats  # (balls, axes)
    centre_classes: Indices  # (balls,)
    max_distance: Floats  # (classes,)

    def __post_init__(self) -> None:
        classes, width = self.weights.shape
        fits = (
            self.bias.shape == self.max_distance.shape == (classes,)
            and self.projection.shape[1:] == (width,)
            and self.centres.shape == (*self.centre_classes.shape, len(self.projection))
            and set(self.centre_classes.tolist()) == set(range(classes))
        )
        if not fits:
            raise ValueError("the head's arrays do not fit together")
        arrays = self.weights, self.bias, self.projection, self.centres, self.max_distance
        if not (self.temperature > 0 and all(np.isfinite(array).all() for array in arrays)):
            raise ValueError("the head holds impossible numbers")

    @cached_property
    def squared_lengths(self) -> Floats:
        return np.asarray(np.square(self.centres).sum(axis=1))


class Guesses(NamedTuple):
    classes: Indices
    chances: Floats  # (pictures, classes)
    distances: Floats  # from the guessed class's nearest centre


def logits_of(head: Head, embeddings: Floats) -> Floats:
    return np.asarray((embeddings @ head.weights.T + head.bias) / head.temperature, np.float32)


def chances_of(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


def apply_head(head: Head, embeddings: Floats) -> Guesses:
    logits = logits_of(head, embeddings)
    classes = logits.argmax(axis=1)
    points = embeddings @ head.projection.T
    remoteness = head.squared_lengths - 2 * points @ head.centres.T
    nearest = np.where(head.centre_classes == classes[:, None], remoteness, np.inf).argmin(axis=1)
    distances = np.linalg.norm(points - head.centres[nearest], axis=1)
    return Guesses(classes, chances_of(logits), distances)
