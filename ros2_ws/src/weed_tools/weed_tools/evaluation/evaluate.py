"""From a model and labelled photos to scores."""

from collections.abc import Callable, Iterable

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.detection.classifier import Classifier
from weed_core.inference.model import Model
from weed_core.runs.example import Example
from weed_tools.evaluation.classification import classify_examples
from weed_tools.evaluation.metrics import Scores, score


def evaluate(
    model: Model, examples: Iterable[Example], report: Callable[[BadImageError], None]
) -> Scores:
    named = list(classify_examples(Classifier(model), examples, report))
    if not named:
        raise WeedscoutError("none of the labelled photos could be read")
    return score([example.label for example, _ in named], [name for _, name in named])
