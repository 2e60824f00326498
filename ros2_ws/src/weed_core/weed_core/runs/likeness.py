"""Sorting embeddings into groups that each tend to hold one species."""

import cv2
import numpy as np

from weed_core.inference.head import Floats, Indices, unit

_AXES = 96
_NEIGHBOURS, _SMOOTHINGS = 4, 3
_ROWS_AT_ONCE = 512
_MAX_GROUPS = 40
_ATTEMPTS = 4


def sort_by_likeness(points: Floats, groups: int | None = None) -> list[Indices]:
    """The largest group first, and in each the most typical member first.

    There are more groups than species, so that a rare one gets a group too. Naming two groups
    alike is less work than sorting out a mixed one.
    """
    groups = min(groups or min(_MAX_GROUPS, round(1.6 * len(points) ** 0.5)), len(points))
    if groups == 1:
        return [np.arange(len(points))]
    centred = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    # Damping the strongest axes lets leaf shape count beside soil and light.
    rows = centred @ axes[:, -_AXES:] / (variances[-_AXES:].clip(0) + 1e-6) ** 0.15
    rows = _drawn_together(unit(rows))
    cv2.setRNGSeed(0)
    until = cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 30, 1e-3
    nothing = np.empty(0, np.int32)
    _, found, centres = cv2.kmeans(rows, groups, nothing, until, _ATTEMPTS, cv2.KMEANS_PP_CENTERS)
    numbers = found.ravel().astype(np.intp)
    by_typicality = np.argsort(np.linalg.norm(rows - centres[numbers], axis=1), kind="stable")
    members = [by_typicality[numbers[by_typicality] == number] for number in np.unique(numbers)]
    return sorted(members, key=len, reverse=True)


def _drawn_together(rows: Floats) -> Floats:
    """A plant's nearest fellows are mostly its species, so their mean is purer than itself."""
    count = min(_NEIGHBOURS, 1 + len(rows) // 20)
    parts = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
    # Copies, or each would keep its whole table of ranks alive.
    nearest = [np.argpartition(-part @ rows.T, count - 1)[:, :count].copy() for part in parts]
    for _ in range(_SMOOTHINGS):
        rows = unit(rows[np.concatenate(nearest)].mean(axis=1))
    return rows
