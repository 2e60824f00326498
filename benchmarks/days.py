"""DeepWeeds split by day, so that no test tile has a training tile taken seconds before it."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from weed_core.runs.example import TEST, TRAIN, VAL, Example

_TEST_SHARE, _VAL_SHARE = 0.25, 0.125
_DRAWS = 20_000


def write_split_by_day(examples: Sequence[Example], path: Path) -> None:
    """Some species have only two days, so validation tiles come from the training days."""
    examples = sorted(examples, key=lambda example: example.path.name)
    _, days = np.unique([example.path.name[:8] for example in examples], return_inverse=True)
    _, classes = np.unique([example.label for example in examples], return_inverse=True)
    counts = np.zeros((days.max() + 1, classes.max() + 1))
    np.add.at(counts, (days, classes), 1)

    random = np.random.default_rng(0)
    draws = random.random((_DRAWS, len(counts))) < _TEST_SHARE
    unevenness = np.abs(draws @ counts / counts.sum(axis=0) - _TEST_SHARE).max(axis=1)
    is_test = draws[unevenness.argmin()][days]
    splits = np.where(is_test, TEST, np.where(random.random(len(days)) < _VAL_SHARE, VAL, TRAIN))
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Filename", "Label", "Split"])
        for example, split in zip(examples, splits, strict=True):
            writer.writerow([example.path.absolute(), example.label, split])
