"""Honest scores and the limit of what is familiar, from photos that the head has not seen."""

import numpy as np

from weed_core.inference.head import ClassScores, Floats, Indices

_TEMPERATURES = np.geomspace(0.25, 250, 140)
_FEW_PHOTOS_MARGIN = 0.2  # of the way from the median to the farthest


def fit_temperature(logits: Floats, classes: Indices) -> float:
    # Platt's targets: n photos without a mistake do not show certainty beyond about 1 - 1/n.
    doubt = 1 / (len(classes) + 2)
    is_true = np.eye(logits.shape[1], dtype=bool)[classes]
    targets = (1 - doubt) * is_true
    # It goes to the nearest rival. Spread over unlike classes, it would flatten every score.
    targets[np.arange(len(classes)), np.where(is_true, -np.inf, logits).argmax(axis=1)] = doubt

    def loss(temperature: float) -> float:
        scaled = logits / temperature
        return float(np.logaddexp.reduce(scaled, axis=1).sum() - (targets * scaled).sum())

    return float(min(_TEMPERATURES, key=loss))


def familiar_limit(class_scores: ClassScores, classes: Indices, rejected_share: float) -> float:
    """One limit serves all classes: each has too few photos for a quantile of its own."""
    right = class_scores.classes == classes
    distances = class_scores.distances[right] if right.any() else class_scores.distances
    limit = float(np.quantile(distances, 1 - rejected_share, method="weibull"))
    if len(distances) * rejected_share < 1:  # too few to show that quantile: it lies past them all
        limit += _FEW_PHOTOS_MARGIN * (limit - float(np.median(distances)))
    return limit
