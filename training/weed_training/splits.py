"""Which photos train, and which choose the epoch and calibrate. Test photos are never opened."""

import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from weed_core.errors import WeedscoutError
from weed_core.inference.metadata import UNKNOWN
from weed_core.labelled import Example, find_examples, find_splits, match_labels

VALIDATION_SHARE = 0.25


@dataclass(frozen=True)
class Splits:
    labels: list[str]
    train: list[Example]
    val: list[Example]

    def classes(self, examples: list[Example]) -> list[int]:
        index_of = {label: index for index, label in enumerate(self.labels)}
        return [index_of[example.label] for example in examples]


def load_splits(data: Path) -> Splits:
    folders = find_splits(data)
    if folders and "train" not in folders:
        raise WeedscoutError(f"{data} has {' and '.join(folders)} but no train folder")
    train = find_examples(folders.get("train", data))
    labels = sorted({example.label for example in train})
    if len(labels) < 2:
        raise WeedscoutError(f"{data} has only the class {labels[0]}; training needs two or more")
    if UNKNOWN in map(str.lower, labels):
        raise WeedscoutError(f"'{UNKNOWN}' is the model's own answer: rename or remove that class")
    if "val" not in folders:
        return Splits(labels, *_hold_out(train))
    val = match_labels(find_examples(folders["val"]), labels)
    if lopsided := set(labels) ^ {example.label for example in val}:
        raise WeedscoutError(f"only one of train and val has {', '.join(sorted(lopsided))}")
    return Splits(labels, train, val)


def _hold_out(examples: list[Example]) -> tuple[list[Example], list[Example]]:
    """The same share of each class, and the same photos whatever the run's seed."""
    by_label = defaultdict(list)
    for example in examples:
        by_label[example.label].append(example)
    train: list[Example] = []
    val: list[Example] = []
    for label, members in by_label.items():
        if len(members) < 2:
            raise WeedscoutError(f"class {label} has one photo; training needs two or more")
        random.Random(0).shuffle(members)
        held = max(1, round(len(members) * VALIDATION_SHARE))
        val += members[:held]
        train += members[held:]
    return train, val
