"""Usage: python -m benchmarks.new_field DATA [val|test [shipped]]

How `teach` does with ten photos a class, and how a model taught from all of maize/train counts the
species of a simulated drive over maize/val. Or what the shipped models say in a field untaught.
"""

import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

from benchmarks.measure import print_table
from weed_core.common.roles import UNKNOWN, WEED, is_background
from weed_core.config.defaults import BACKBONE
from weed_core.detection.classifier import Classifier
from weed_core.inference.decision_policy import Prediction
from weed_core.inference.model import Model
from weed_core.runs.example import TEST, TRAIN, VAL, Example
from weed_tools.cli.console import Problems
from weed_tools.datasets.reading import read_dataset
from weed_tools.evaluation.classification import classify_examples
from weed_tools.teaching.teach import teach

_FIELDS = {"maize": "Maize", "cornweed": "Lettuce"}
_SHOTS, _DRAWS = 10, 3
_DRIVE_M = 50
# The field species that the seedlings models know, and their names there.
_KNOWN = {"Maize": "Maize", "Chenopodium": "Fat_Hen"}

Answers = list[tuple[str, Prediction]]


def _weedscout(*arguments: object) -> str:
    command = ["weedscout", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def _answers(model: Model, examples: Iterable[Example]) -> Answers:
    named = classify_examples(Classifier(model), examples, Problems().report)
    return [(example.label, name) for example, name in named]


def _percent(outcomes: Iterable[bool]) -> float:
    return 100.0 * mean(outcomes)


def _is_named(name: Prediction) -> bool:
    return name.label != UNKNOWN and not is_background(name.label)


def _teach(train: Sequence[Example], labels: list[str], crop: str, seed: int) -> Model:
    chosen = []
    for label in labels:
        photos = [example for example in train if example.label == label]
        chosen += sorted(random.Random(seed).sample(photos, _SHOTS))
    model = Model(BACKBONE, threads=1)
    model.metadata = teach(model, chosen, [crop] * (crop in labels)).metadata
    return model


def taught(data: Path, split: str) -> None:
    rows = []
    for data_set, crop in _FIELDS.items():
        dataset = read_dataset(data / data_set)
        train, held = dataset.split(TRAIN), dataset.split(split)
        labels = sorted({example.label for example in train})
        draws = (_teach(train, labels, crop, seed) for seed in range(_DRAWS))
        answers = [answer for model in draws for answer in _answers(model, held)]
        strangers = []
        for seed, left_out in enumerate(labels):
            others = [label for label in labels if label != left_out]
            its = (example for example in held if example.label == left_out)
            strangers += _answers(_teach(train, others, crop, seed), its)
        shares = (
            _percent(name.label == truth for truth, name in answers),
            _percent(name.label == UNKNOWN for _, name in answers),
            _percent(name.role == WEED for truth, name in answers if truth == crop),
            _percent(_is_named(name) for _, name in strangers),
        )
        rows.append([data_set, *shares])
    print_table(["Set", "Right", "Unknown", "Crop as weed", "Left-out named"], rows)


def untaught(data: Path, split: str, models: Sequence[str]) -> None:
    examples = [e for data_set in _FIELDS for e in read_dataset(data / data_set).split(split)]
    rows = []
    for model in models:
        answers = _answers(Model(model), examples)
        shares = (
            _percent(name.label == _KNOWN[truth] for truth, name in answers if truth in _KNOWN),
            _percent(name.role == WEED for truth, name in answers if truth == "Maize"),
            _percent(_is_named(name) for truth, name in answers if truth not in _KNOWN),
        )
        rows.append([model, *shares])
    print_table(["Model", "Known species right", "Maize as weed", "Other species named"], rows)


def drive(data: Path) -> None:
    maize = data / "maize"
    with tempfile.TemporaryDirectory() as scratch:
        model, bag = Path(scratch, "m.onnx"), Path(scratch, "drive")
        _weedscout("teach", maize / TRAIN, "--out", model, "--crop", _FIELDS["maize"])
        _weedscout("simulate", "--out", bag, "--plants", maize / VAL, "--length-m", _DRIVE_M)
        classes = json.loads(_weedscout("evaluate", bag, "--model", model, "--json"))["classes"]
    rows = []
    for label, entry in classes.items():
        truth, mapped = entry["true_plants"], entry["plants"]
        shares = (100 * (mapped / truth - 1), 100.0 * entry["recall"]) if truth else ("", "")
        rows.append([label, truth, mapped, *shares])
    print_table(["Species", "Plants", "Mapped", "Error", "Right"], rows)


def main(data: str, split: str = TEST, subject: str = "") -> None:
    if subject == "shipped":
        untaught(Path(data), split, ["seedlings", "mobilevit-eca"])
    else:
        taught(Path(data), split)
        drive(Path(data))


if __name__ == "__main__":
    is_usage = 2 <= len(sys.argv) <= 4 and sys.argv[3:] in ([], ["shipped"])
    main(*sys.argv[1:]) if is_usage else sys.exit(__doc__)
