"""How well names agree with the truth."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from weed_core.inference.metadata import UNKNOWN


@dataclass(frozen=True)
class ClassScore:
    photos: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Scores:
    photos: int
    accuracy: float
    macro_f1: float
    unknown_fraction: float
    classes: dict[str, ClassScore]


def score(truths: Sequence[str], answers: Sequence[str]) -> Scores:
    """An answer of unknown counts as wrong. Macro means are over the true classes."""
    present, answered = Counter(truths), Counter(answers)
    hits = Counter(truth for truth, answer in zip(truths, answers, strict=True) if truth == answer)
    classes = {
        label: ClassScore(
            photos=count,
            precision=hits[label] / max(1, answered[label]),
            recall=hits[label] / count,
            f1=2 * hits[label] / (count + answered[label]),
        )
        for label, count in sorted(present.items())
    }
    return Scores(
        photos=len(truths),
        accuracy=hits.total() / len(truths),
        macro_f1=mean(entry.f1 for entry in classes.values()),
        unknown_fraction=answered[UNKNOWN] / len(truths),
        classes=classes,
    )
