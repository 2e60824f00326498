"""From a few labels to all photos, by their likeness in a teacher's features."""

import numpy as np
from scipy.special import softmax
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

from weed_core.inference.head import Floats, Indices

_AXES = 256
_ROUNDS = 8
_NEIGHBOURS = 8
_SMOOTHINGS = 3
_SHRINKAGE = 0.5
_SHARPNESS = 0.3


def spread_labels(features: Floats, classes: Indices) -> Floats:
    """Probabilities for every row. The first rows are those that have `classes`.

    Each round fits a linear discriminant to the present beliefs, and lets neighbours vote on its
    answers.
    """
    scaled = normalize((features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6))
    rows = PCA(min(_AXES, *scaled.shape), random_state=0).fit_transform(scaled)
    known = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    beliefs = np.zeros((len(rows), known.shape[1]), np.float32)
    beliefs[: len(known)] = known
    for _ in range(_ROUNDS):
        weights = beliefs**2
        weights[: len(known)] *= 5
        means = weights.T @ rows / weights.sum(axis=0)[:, None]
        shares = weights.sum(axis=1) / weights.sum()
        scatter = (rows.T * shares) @ rows - (means.T * weights.sum(axis=0) / weights.sum()) @ means
        floor = _SHRINKAGE * np.trace(scatter) / len(scatter) + 1e-6
        variances, axes = np.linalg.eigh(scatter)
        whitening = axes / np.sqrt(variances.clip(0) + floor)
        white, centres = rows @ whitening, means @ whitening
        beliefs = softmax(_SHARPNESS * (white @ centres.T - (centres**2).sum(axis=1) / 2), axis=1)
        graph = kneighbors_graph(normalize(white), min(_NEIGHBOURS, len(rows) - 1))
        graph = normalize(graph + graph.T, "l1")
        own = beliefs
        for _ in range(_SMOOTHINGS):
            beliefs[: len(known)] = known
            beliefs = 0.7 * (graph @ beliefs) + 0.3 * own
        beliefs[: len(known)] = known
    return np.asarray(beliefs, np.float32)
