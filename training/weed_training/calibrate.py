"""Completing a trained linear layer into a head: honest scores, and what counts as familiar."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.cluster import KMeans

from weed_core.inference.head import Floats, Head, Indices, apply_head, to_unit_length

PROTOTYPES_PER_CLASS = 4
# The share of rightly named validation photos that are given up as unfamiliar.
REJECTED_SHARE = 0.01
_TEMPERATURE_RANGE = (0.25, 10.0)

Embedded = tuple[Floats, Indices]


def calibrate(weights: Floats, bias: Floats, train: Embedded, val: Embedded) -> Head:
    embeddings, classes = val
    prototypes = [_prototypes(train[0][train[1] == index]) for index in range(len(bias))]
    head = Head(
        weights=weights,
        bias=bias,
        temperature=_temperature(embeddings @ weights.T + bias, classes),
        prototypes=np.concatenate(prototypes),
        prototype_classes=np.repeat(np.arange(len(bias)), [len(rows) for rows in prototypes]),
        min_similarity=np.zeros_like(bias),
    )
    guesses = apply_head(head, embeddings)
    right = guesses.classes == classes
    similarities = guesses.similarities[right] if right.any() else guesses.similarities
    # One limit serves all classes: each has too few photos for a quantile of its own.
    limit = np.quantile(similarities, REJECTED_SHARE)
    return replace(head, min_similarity=np.full_like(bias, limit))


def _temperature(logits: Floats, classes: Indices) -> float:
    # Platt's targets: n photos without a mistake do not show certainty beyond about 1 - 1/n.
    doubt = 1 / (len(classes) + 2)
    targets = np.full(logits.shape, doubt / (logits.shape[1] - 1))
    targets[np.arange(len(classes)), classes] = 1 - doubt

    def loss(temperature: float) -> float:
        return float(-(targets * log_softmax(logits / temperature, axis=1)).sum())

    return float(minimize_scalar(loss, bounds=_TEMPERATURE_RANGE).x)


def _prototypes(embeddings: Floats) -> Floats:
    distinct = np.unique(to_unit_length(embeddings), axis=0)
    clusters = KMeans(min(PROTOTYPES_PER_CLASS, len(distinct)), n_init=3, random_state=0)
    return to_unit_length(clusters.fit(distinct).cluster_centers_.astype(np.float32))
