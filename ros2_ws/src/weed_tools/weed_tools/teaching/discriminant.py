"""Adding photos to a head: they become centres, and a linear discriminant is fitted to all centres.

A trained class has one centre, about which its photos scatter with unit variance. A taught class
has one for each view of each photo. So neither needs its photos again.
"""

from dataclasses import replace

import numpy as np

from weed_core.inference.head import Floats, Head, Indices

MAX_CENTRES = 200  # of a class
# Ten photos a class cannot show all ways in which plants vary. Hundreds show most.
_PHOTOS, _MIN_UNIT_SHARES = (80, 400), (0.2, 0.05)
# A stranger often resembles one photo of a class, but seldom the class as a whole too.
_PULL = 1.0
# Directions are taken from this share of the way from the middle of all plants to the field's.
# From the field's own, its usual species would point anywhere, and all grasses one way.
_ORIGIN_SHARE = 0.5


def add_photos(head: Head, count: int, points: Floats, classes: Indices) -> Head:
    """A head of `count` classes, the first being those of `head`. Limits yet to be set are 0.

    `points` are (views, photos, axes): embeddings through `head.projection`.
    """
    # Where a class has room for only one view of each photo, it still keeps every kind of view.
    photos = np.arange(len(classes))
    points = points[(np.arange(len(points))[:, None] + photos) % len(points), photos]
    # In the order in which they are kept: a view of each photo, old centres, the other views.
    rows = np.concatenate([points[0], head.centres, *points[1:]])
    owners = np.concatenate([classes, head.centre_classes, np.tile(classes, len(points) - 1)])
    members = [np.flatnonzero(owners == index) for index in range(count)]
    means = np.stack([rows[indices].mean(axis=0) for indices in members])
    residuals = rows - means[owners]

    trained = sum(len(indices) == 1 for indices in members)
    unit_share = max(float(np.interp(len(classes), _PHOTOS, _MIN_UNIT_SHARES)), trained / count)
    scatter = residuals.T @ residuals / max(1, len(rows) - count)
    covariance = unit_share * np.eye(len(scatter)) + (1 - unit_share) * scatter
    # Measured from the middle, the logits stay small enough for float32.
    middle = means.mean(axis=0)
    directions = np.linalg.solve(covariance, (means - middle).T).T

    kept = np.concatenate([_kept(indices, len(classes), len(head.centres)) for indices in members])
    taught = replace(
        head,
        weights=directions.astype(np.float32) @ head.projection,
        bias=np.asarray(-(directions * (middle + means)).sum(axis=1) / 2, np.float32),
        temperature=1.0,
        centres=rows[kept],
        centre_classes=owners[kept],
        max_distance=np.pad(head.max_distance, (0, count - len(head.bias))),
    )
    # Once a head has species, their limits hold only in its present space.
    return taught if len(head.bias) > 1 else _fitted_to_field(taught, scatter, middle)


def _fitted_to_field(head: Head, scatter: Floats, middle: Floats) -> Head:
    """Seen from near the middle of the field's species, a stranger lies in its own direction."""
    usual = np.trace(scatter) / len(scatter) + 1e-6
    lower = np.linalg.cholesky((scatter + usual * np.eye(len(scatter))) / 2)
    whitening = np.linalg.inv(lower).astype(np.float32)
    return replace(
        head,
        projection=whitening @ head.projection,
        centres=head.centres @ whitening.T,
        origin=whitening @ (_ORIGIN_SHARE * middle),
        pull=_PULL,
        max_distance=np.zeros_like(head.max_distance),
    )


def _kept(indices: Indices, photos: int, old_centres: int) -> Indices:
    """However many photos are new, they leave half the room to what the class knew."""
    is_old = (photos <= indices) & (indices < photos + old_centres)
    old, new = indices[is_old], indices[~is_old]
    old = old[: max(MAX_CENTRES // 2, MAX_CENTRES - len(new))]
    return np.concatenate([old, new[: MAX_CENTRES - len(old)]])
