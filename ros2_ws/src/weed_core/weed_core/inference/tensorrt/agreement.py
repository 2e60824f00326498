"""Whether an engine's answers are those of its model."""

from typing import NamedTuple

import numpy as np

from weed_core.inference.head import Floats, Head, apply_head

# FP16's rounding stays well within these. With such scores, only a near tie can change a name.
_LIMITS = {"embeddings": 0.03, "scores": 0.05, "familiarity": 0.03}
_WOBBLE_MARGIN = 1.5


class Trial(NamedTuple):
    """Embeddings of the probe pictures. They hold for any head, so `teach` needs no new trial."""

    by_engine: Floats
    by_graph: Floats  # in FP32 on ONNX Runtime
    # An INT8 model as it is, and with each pixel changed by one level. Else these are empty.
    by_int8: Floats
    by_int8_nudged: Floats


def disagreement(trial: Trial, head: Head) -> str:
    """Empty where they agree."""
    if not np.isfinite(trial.by_engine).all():
        return "its numbers overflow"
    for what, gaps in _gaps(head, trial.by_graph, trial.by_engine).items():
        if gaps.max() > _LIMITS[what]:
            return f"it differs in {what} by up to {gaps.max():.1%}"
    if len(trial.by_int8):
        # The engine does not round as INT8 does, so it may differ as much as that rounding wobbles.
        wobbles = _gaps(head, trial.by_int8, trial.by_int8_nudged)
        for what, gaps in _gaps(head, trial.by_int8, trial.by_engine).items():
            if gaps.mean() > _LIMITS[what] + _WOBBLE_MARGIN * wobbles[what].mean():
                return f"it differs from INT8 in {what} by {gaps.mean():.1%} on average"
    return ""


def _gaps(head: Head, expected: Floats, got: Floats) -> dict[str, Floats]:
    """For each picture, as shares."""
    lengths = np.linalg.norm(expected, axis=1)
    right, other = apply_head(head, expected), apply_head(head, got)
    # Far beyond the limit of what is familiar, a small step changes nothing.
    reach = np.maximum(right.distances, head.max_distance[right.classes]) + 1e-9
    steps = np.abs(other.distances - right.distances) * (other.classes == right.classes)
    return {
        "embeddings": np.linalg.norm(got - expected, axis=1)
        / (np.maximum(lengths, np.median(lengths)) + 1e-9),
        "scores": np.abs(other.probabilities - right.probabilities).max(axis=1),
        "familiarity": steps / reach,
    }
