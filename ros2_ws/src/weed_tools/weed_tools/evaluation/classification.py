"""Naming photo files, or boxes in them, that each show one plant."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from weed_core.common.errors import BadImageError
from weed_core.detection.classifier import Classifier
from weed_core.imaging.frame import Pixels
from weed_core.inference.decision_policy import Prediction
from weed_core.runs.example import Example, read_pictures


def classify_examples(
    classifier: Classifier, examples: Iterable[Example], report: Callable[[BadImageError], None]
) -> Iterator[tuple[Example, Prediction]]:
    """Unreadable photos are reported and left out."""
    awaiting_prediction: deque[Example] = deque()

    def pictures() -> Iterator[Pixels]:
        for example, pixels in read_pictures(examples, report):
            awaiting_prediction.append(example)
            yield pixels

    for prediction in classifier.classify(pictures()):
        yield awaiting_prediction.popleft(), prediction
