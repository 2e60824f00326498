"""Which photos train, which choose the epoch and calibrate, and which stay out of both."""

import random
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.roles import refuse_unknown_class
from weed_core.imaging.photos import find_photos
from weed_core.runs.example import TEST, VAL, Dataset, Example

_FOLDS_WITHOUT_VAL = 4


@dataclass(frozen=True)
class Selection:
    """How a data set is divided."""

    folds: int | None = None
    fold: int | None = None
    group_by: str | None = None
    shots: int | None = None
    unlabelled: Path | None = None


@dataclass(frozen=True)
class Splits:
    labels: list[str]
    train: list[Example]
    val: list[Example]  # empty with shots, where no further label may be used
    unlabelled: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def classes(self, examples: list[Example]) -> list[int]:
        index_of = {label: index for index, label in enumerate(self.labels)}
        return [index_of[example.label] for example in examples]


def make_splits(dataset: Dataset, selection: Selection, seed: int) -> Splits:
    """Only the draw of the shots depends on `seed`, so that runs share their validation photos."""
    train = [example for example in dataset.examples if example.split not in (VAL, TEST)]
    val, test = dataset.split(VAL), dataset.split(TEST)
    if not train:
        raise WeedscoutError("the data set has val or test photos but none to train on")
    if selection.folds or not (val or selection.shots):
        train, val = _hold_out(train + val, selection)
    labels = _labels(train, val)

    unlabelled = []
    if selection.unlabelled:
        held = {example.path.resolve() for example in val + test}
        photos = find_photos(selection.unlabelled)
        unlabelled = [Example(path) for path in photos if path.resolve() not in held]
    notes = _notes(dataset, labels, {VAL: val, TEST: test})
    if selection.unlabelled and len(unlabelled) < len(photos):
        notes.append(f"{len(photos) - len(unlabelled)} unlabelled photos are val or test: left out")
    if selection.shots:
        train, val, test = _draw_shots(train, selection.shots, seed), [], val + test
    return Splits(labels, train, val, unlabelled, test, notes)


def _labels(train: list[Example], val: list[Example]) -> list[str]:
    labels = sorted({example.label for example in train})
    if missing := sorted({example.label for example in val} - set(labels)):
        raise WeedscoutError(f"val has {', '.join(missing)}, but train does not")
    if len(labels) < 2:
        raise WeedscoutError(f"there is only the class {labels[0]}; training needs two or more")
    refuse_unknown_class(labels)
    return labels


def _notes(dataset: Dataset, labels: list[str], held: dict[str, list[Example]]) -> list[str]:
    present = {fold_label(label) for label in {example.label for example in dataset.examples}}
    notes = [
        f"class {label} has no photos"
        for label in dataset.declared_labels
        if fold_label(label) not in present
    ]
    for split, examples in held.items():
        if there := {example.label for example in examples}:
            notes += [
                f"class {label} is missing from {split}" for label in labels if label not in there
            ]
            notes += [
                f"class {label} is missing from train" for label in sorted(there - set(labels))
            ]
    return notes


def _hold_out(pool: list[Example], selection: Selection) -> tuple[list[Example], list[Example]]:
    """One fold, with each class's share as even as the groups allow."""
    folds, fold = selection.folds or _FOLDS_WITHOUT_VAL, selection.fold or 0
    if fold >= folds:
        raise WeedscoutError(f"with {folds} folds, --fold runs from 0 to {folds - 1}")
    labels = [example.label for example in pool]
    groups = [_group(example, selection.group_by) for example in pool]
    groups_of = defaultdict(set)
    for label, group in zip(labels, groups, strict=True):
        groups_of[label].add(group)
    if lone := sorted(label for label, members in groups_of.items() if len(members) < 2):
        raise WeedscoutError(f"{', '.join(lone)} needs two photos or groups, to train and to check")
    most = max(map(len, groups_of.values()))
    if selection.folds and most < folds:
        raise WeedscoutError(f"{folds} folds need a class with {folds} photos or groups")
    folds = min(folds, most)

    is_grouped = len(set(groups)) < len(groups)
    splitter = (StratifiedGroupKFold if is_grouped else StratifiedKFold)(
        folds, shuffle=True, random_state=0
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # classes that miss a fold are named in the notes
        kept, held = list(splitter.split(labels, labels, groups))[fold % folds]
    return [pool[i] for i in kept], [pool[i] for i in held]


def _group(example: Example, pattern: str | None) -> str:
    """Without a group of their own, boxes in one photo make one."""
    if pattern is None:
        return example.group or str(example.path)
    try:
        match = re.search(pattern, example.path.name)
    except re.error as error:
        raise WeedscoutError(f"--group-by is not a regular expression: {error}") from error
    if match is None:
        raise WeedscoutError(f"--group-by does not match the name of {example.path}")
    return match[match.lastindex or 0]


def _draw_shots(train: list[Example], shots: int, seed: int) -> list[Example]:
    members = defaultdict(list)
    for example in train:
        members[example.label].append(example)
    if short := [f"{label} has {len(m)}" for label, m in members.items() if len(m) < shots]:
        raise WeedscoutError(f"{shots} shots need {shots} photos a class: {', '.join(short)}")
    draw = random.Random(seed)
    drawn = {example for examples in members.values() for example in draw.sample(examples, shots)}
    return [example for example in train if example in drawn]
