"""Completing a trained linear layer into a head: honest scores, and what counts as familiar."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.covariance import ledoit_wolf
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.extmath import randomized_svd

from weed_core.inference.head import Floats, Head, Indices, apply_head, logits_of

# The share of rightly named validation photos that are given up as unfamiliar.
REJECTED_SHARE = 0.005
_FINAL_AXES = 32
_FOLDS = 5
_FEW_PHOTOS_MARGIN = 1.1
_TEMPERATURE_RANGE = (0.25, 10.0)

Embedded = tuple[Floats, Indices]


def calibrate(weights: Floats, bias: Floats, train: Embedded, val: Embedded | None) -> Head:
    """`weights` read the final features, which are the end of each embedding.

    Without `val` the scores stay as they were trained.
    """
    early_width = train[0].shape[1] - weights.shape[1]
    weights = np.pad(weights, [(0, 0), (early_width, 0)])

    def head_from(embeddings: Floats, classes: Indices) -> Head:
        space = _familiar_space(embeddings, classes, early_width)
        return Head(weights, bias, 1.0, *space, max_distance=np.zeros_like(bias))

    head = head_from(*train)
    if val is not None:
        head = replace(head, temperature=_temperature(logits_of(head, val[0]), val[1]))
        distances = _distances(head, *val)
    else:
        embeddings, classes = train
        folds = StratifiedKFold(min(_FOLDS, np.bincount(classes).min())).split(embeddings, classes)
        distances = np.concatenate(
            [
                _distances(head_from(embeddings[a], classes[a]), embeddings[b], classes[b])
                for a, b in folds
            ]
        )
    # One limit serves all classes: each has too few photos for a quantile of its own.
    limit = np.quantile(distances, 1 - REJECTED_SHARE, method="weibull")
    if len(distances) < 1 / REJECTED_SHARE:  # too few to show that quantile: it lies past them all
        limit *= _FEW_PHOTOS_MARGIN
    return replace(head, max_distance=np.full_like(bias, limit))


def _distances(head: Head, embeddings: Floats, classes: Indices) -> Floats:
    guesses = apply_head(head, embeddings)
    right = guesses.classes == classes
    return guesses.distances[right] if right.any() else guesses.distances


def _temperature(logits: Floats, classes: Indices) -> float:
    # Platt's targets: n photos without a mistake do not show certainty beyond about 1 - 1/n.
    doubt = 1 / (len(classes) + 2)
    targets = np.full(logits.shape, doubt / (logits.shape[1] - 1))
    targets[np.arange(len(classes)), classes] = 1 - doubt

    def loss(temperature: float) -> float:
        return float(-(targets * log_softmax(logits / temperature, axis=1)).sum())

    return float(minimize_scalar(loss, bounds=_TEMPERATURE_RANGE).x)


def _familiar_space(embeddings: Floats, classes: Indices, early: int) -> tuple[Floats, Floats]:
    """The projection in which plain distance is Mahalanobis distance, and the class centres.

    Training teaches the final features to ignore soil and light, so a new field looks familiar
    to them. The early features still tell it apart, and so they all count.
    """
    final = embeddings[:, early:]
    axes = randomized_svd(final - final.mean(axis=0), _FINAL_AXES, random_state=0)[2]
    selection = block_diag(np.eye(early), axes)
    features = embeddings @ selection.T
    means = np.stack([features[classes == index].mean(axis=0) for index in np.unique(classes)])
    residuals = features - means[classes]
    # The floor keeps a feature that never varied from deciding everything.
    spread = residuals.std(axis=0) + 1e-3 * features.std() + 1e-9
    covariance = ledoit_wolf(residuals / spread, assume_centered=True)[0]
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + 1e-3 * np.eye(len(spread)))) / spread
    return (whitening @ selection).astype(np.float32), (means @ whitening.T).astype(np.float32)
