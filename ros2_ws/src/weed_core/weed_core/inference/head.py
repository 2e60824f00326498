"""The step from an embedding to a name. It is plain arrays, so new species need no torch."""

from collections.abc import Sequence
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
    origin: Floats | None = None  # (axes,). With one, only the directions from it are compared
    pull: float = 0.0  # of its class's mean direction, which is added to each centre's

    def __post_init__(self) -> None:
        classes, width = self.weights.shape
        fits = (
            self.bias.shape == self.max_distance.shape == (classes,)
            and self.projection.shape[1:] == (width,)
            and self.centres.shape == (*self.centre_classes.shape, len(self.projection))
            and set(self.centre_classes.tolist()) == set(range(classes))
            and (self.origin is None or self.origin.shape == (len(self.projection),))
        )
        if not fits:
            raise ValueError("the head's arrays do not fit together")
        arrays = [self.weights, self.bias, self.projection, self.centres, self.max_distance]
        arrays += [] if self.origin is None else [self.origin]
        is_possible = self.temperature > 0 and 0 <= self.pull < np.inf
        if not (is_possible and all(np.isfinite(array).all() for array in arrays)):
            raise ValueError("the head holds impossible numbers")

    def as_compared(self, points: Floats) -> Floats:
        return points if self.origin is None else unit(points - self.origin)

    @cached_property
    def compared_centres(self) -> tuple[Floats, Floats]:
        """And their squared lengths."""
        centres = self.as_compared(self.centres)
        if self.pull:
            is_member = self.centre_classes == np.arange(len(self.bias))[:, None]
            centres = unit(centres + self.pull * unit(is_member @ centres)[self.centre_classes])
        return centres, np.square(centres).sum(axis=1)


class ClassScores(NamedTuple):
    classes: Indices
    probabilities: Floats  # (pictures, classes)
    distances: Floats  # from the guessed class's nearest centre

    def take(self, rows: Sequence[int]) -> "ClassScores":
        return ClassScores(*(column.take(rows, axis=0) for column in self))  # type: ignore[arg-type]


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)


def logits_of(head: Head, embeddings: Floats) -> Floats:
    return np.asarray((embeddings @ head.weights.T + head.bias) / head.temperature, np.float32)


def probabilities_of(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


def apply_head(head: Head, embeddings: Floats) -> ClassScores:
    logits = logits_of(head, embeddings)
    classes = logits.argmax(axis=1)
    return ClassScores(classes, probabilities_of(logits), distances_to(head, embeddings, classes))


def distances_to(head: Head, embeddings: Floats, classes: Indices) -> Floats:
    """From each embedding to the nearest centre of the class that is given for it."""
    points = head.as_compared(embeddings @ head.projection.T)
    centres, squared_lengths = head.compared_centres
    remoteness = squared_lengths - 2 * points @ centres.T
    nearest = np.where(head.centre_classes == classes[:, None], remoteness, np.inf).argmin(axis=1)
    return np.asarray(np.linalg.norm(points - centres[nearest], axis=1), np.float32)
