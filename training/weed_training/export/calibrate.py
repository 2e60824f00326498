"""Completing a trained linear layer into a head: honest scores, and what counts as familiar."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag
from sklearn.covariance import ledoit_wolf
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.extmath import randomized_svd

from weed_core.inference.calibration import familiar_limit, fit_temperature
from weed_core.inference.head import ClassScores, Floats, Head, Indices, apply_head, logits_of

_FINAL_AXES = 32
_SPECIES_WEIGHT = 0.35
_FOLDS = 5
# Held-out photos share the training photos' days, and the distance is keen on light. So the limit
# also lets them through in other light, but for this many times the share. A lower number would
# let most strangers through too.
_RELIT_SHARES = 10

# Embeddings as (views, photos, width), the photo as it is and in other light, and their classes.
Embedded = tuple[Floats, Indices]


def calibrate(
    weights: Floats, bias: Floats, train: Embedded, val: Embedded | None, rejected_share: float
) -> Head:
    """`weights` read the final features, which are the end of each embedding.

    Without `val` the scores stay as they were trained.
    """
    early_width = train[0].shape[2] - weights.shape[1]
    weights = np.pad(weights, [(0, 0), (early_width, 0)])

    def head_from(views: Floats, classes: Indices) -> Head:
        space = _familiar_space(np.concatenate(views), np.tile(classes, len(views)), early_width)
        # Light changes the features' strength, and a stranger's are weak, so directions count.
        origin = space[1].mean(axis=0)
        return Head(weights, bias, 1.0, *space, np.arange(len(bias)), np.zeros_like(bias), origin)

    head = head_from(*train)
    if val is not None:
        views, truths = val
        head = replace(head, temperature=fit_temperature(logits_of(head, views[0]), truths))
        by_view = [apply_head(head, view) for view in views]
    else:
        views, classes = train
        splitter = StratifiedKFold(min(_FOLDS, np.bincount(classes).min()))
        folds = [
            (head_from(views[:, a], classes[a]), b) for a, b in splitter.split(classes, classes)
        ]
        parts = ([apply_head(fitted, view[held]) for fitted, held in folds] for view in views)
        by_view = [ClassScores(*map(np.concatenate, zip(*each, strict=True))) for each in parts]
        truths = np.concatenate([classes[held] for _, held in folds])
    plain, *relit = by_view
    limit = max(
        familiar_limit(plain, truths, rejected_share),
        *(familiar_limit(each, truths, min(1, _RELIT_SHARES * rejected_share)) for each in relit),
    )
    return replace(head, max_distance=np.full_like(bias, limit))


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
    # Whitening shrinks the axes along which the species differ, so these also count as they are.
    spreads = [
        np.median(np.linalg.norm(r, axis=1))
        for r in (residuals @ whitening.T, residuals[:, early:])
    ]
    as_they_are = _SPECIES_WEIGHT * spreads[0] / (spreads[1] + 1e-9) * np.eye(len(spread))[early:]
    whitening = np.vstack([whitening, as_they_are])
    return (whitening @ selection).astype(np.float32), (means @ whitening.T).astype(np.float32)
