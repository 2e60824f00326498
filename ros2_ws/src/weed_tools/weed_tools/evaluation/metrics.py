"""How well names agree with the truth."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from weed_core.common.roles import UNKNOWN
from weed_core.inference.decision_policy import Prediction

_CALIBRATION_BINS = 15


@dataclass(frozen=True)
class ClassMetrics:
    photos: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    photos: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    unknown_fraction: float
    calibration_error: float | None  # None when nothing was named
    classes: dict[str, ClassMetrics]
    confusion: dict[str, dict[str, int]]  # truth, then answer


def score(truths: Sequence[str], names: Sequence[Prediction]) -> Scores:
    """An answer of unknown counts as wrong. Macro means are over the true classes."""
    confusion: dict[str, Counter[str]] = {label: Counter() for label in sorted(set(truths))}
    for truth, name in zip(truths, names, strict=True):
        confusion[truth][name.label] += 1
    answered = Counter(name.label for name in names)
    hits = {label: 0 if label == UNKNOWN else row[label] for label, row in confusion.items()}
    classes = {
        label: ClassMetrics(
            photos=row.total(),
            precision=hits[label] / max(1, answered[label]),
            recall=hits[label] / row.total(),
            f1=2 * hits[label] / (row.total() + answered[label]),
        )
        for label, row in confusion.items()
    }
    return Scores(
        photos=len(truths),
        accuracy=sum(hits.values()) / len(truths),
        macro_precision=mean(entry.precision for entry in classes.values()),
        macro_recall=mean(entry.recall for entry in classes.values()),
        macro_f1=mean(entry.f1 for entry in classes.values()),
        unknown_fraction=answered[UNKNOWN] / len(truths),
        calibration_error=_calibration_error(truths, names),
        classes=classes,
        confusion={label: dict(row) for label, row in confusion.items()},
    )


def _calibration_error(truths: Sequence[str], names: Sequence[Prediction]) -> float | None:
    """The expected gap between score and accuracy, over the photos that got a name."""
    gaps = defaultdict(list)
    for truth, name in zip(truths, names, strict=True):
        if name.label != UNKNOWN:
            score_bin = min(int(name.score * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)
            gaps[score_bin].append(name.score - (name.label == truth))
    named = sum(map(len, gaps.values()))
    return sum(abs(sum(members)) for members in gaps.values()) / named if named else None
