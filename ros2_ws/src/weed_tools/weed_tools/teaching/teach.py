"""From a model and a few named photos to a model that knows their species too."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.roles import (
    CROP,
    WEED,
    assign_roles,
    is_background,
    lacks_crop,
    refuse_unknown_class,
)
from weed_core.detection.classifier import both_looks, embed
from weed_core.detection.main_plant import MainPlantFinder
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within
from weed_core.inference.calibration import familiar_limit, fit_temperature
from weed_core.inference.decision_policy import DecisionPolicy
from weed_core.inference.head import (
    ClassScores,
    Floats,
    Head,
    Indices,
    distances_to,
    logits_of,
    probabilities_of,
)
from weed_core.inference.metadata import PLANTS, TILES, Metadata
from weed_core.inference.model import Model
from weed_core.inference.network import Runtime
from weed_core.inference.prepare import Preparer
from weed_core.runs.example import Example, match_labels, read_pictures
from weed_tools.evaluation.metrics import Scores, score
from weed_tools.teaching.discriminant import add_photos
from weed_tools.teaching.views import Viewer

MIN_PHOTOS = 2
MAX_PHOTOS = 500  # of a class; more are sampled
REJECTED_SHARE = 0.001
_MIN_VIEWS, _MAX_VIEWS, _VIEWS_IN_ALL = 3, 19, 1600
_MAX_SIDE = 4  # of a photo, in the network's sides: its plant may fill only a part
_FOLDS = 5
# The folds' heads lack photos, so a temperature fitted to them leaves the whole head too modest.
_FOLD_PESSIMISM = 0.7
# The share of photos that may pass for another species. The folds' heads know the photos' own, so
# this flatters: of a species that they never saw, about half would.
_NAMED_STRANGERS = 0.2
# To reach it, at most about this many photos more are given up, but of a handful none.
_SPARE_PHOTOS, _MAX_SPARE_SHARE = 2.9, 0.045
# Between directions. Varied photos give about 1, but near copies would leave no room at all.
_MIN_LIMIT = 0.9
_STRAY_CHANCE, _CHOSEN_WITH_CARE = 0.6, 20
# Photos of only a few of a model's classes say too little to flatten the others' scores.
_USUAL_TEMPERATURE = 10.0


class Taught(NamedTuple):
    metadata: Metadata
    scores: Scores  # of the photos, each named by a head that had not seen it
    strays: list[Example]  # left out, since they look like another class


def teach(
    model: Model,
    examples: Sequence[Example],
    crops: Sequence[str] = (),
    credit: str = "",
    progress: Callable[[list[Example]], Iterator[Example]] = iter,
) -> Taught:
    """`crops` join the model's own. Photos of a class that it has are added to that class."""
    old = model.metadata
    # Once a model has species, their centres hold only for its present way of looking.
    if len(old.labels) == 1 and old.subject == PLANTS:
        old = replace(old, isolates_plant=True)
    examples = _chosen(match_labels(examples, old.labels))
    labels = old.labels + sorted({example.label for example in examples} - set(old.labels))
    old_crops = [label for label, role in zip(old.labels, old.roles, strict=True) if role == CROP]
    # On fallow or rangeland, every species is a weed, and stays one.
    knows_weeds = WEED in old.roles and not lacks_crop(old.labels, old.roles)
    roles = assign_roles(labels, crops, old_crops, may_lack_crop=knows_weeds)
    classes = np.array([labels.index(example.label) for example in examples])
    points = _views(model.network, old, progress(examples), len(examples))

    logits, distances, as_strangers = _cross_validate(old.head, len(labels), points, classes)
    taught = np.unique(classes)
    species = sum(not is_background(label) for label in labels)
    temperature = _FOLD_PESSIMISM * fit_temperature(logits, classes)
    if len(taught) <= max(1, species / 2):
        temperature = min(temperature, _USUAL_TEMPERATURE)
    held_out = ClassScores(logits.argmax(axis=1), probabilities_of(logits / temperature), distances)

    strays = _strays(held_out, classes)
    head = add_photos(old.head, len(labels), points[:, ~strays], classes[~strays])
    limit, limits = _limit(held_out, as_strangers, classes), head.max_distance.copy()
    limit = max(limit, _MIN_LIMIT) if head.pull else limit
    limits[taught] = np.maximum(limits[taught], limit)
    limits[limits == 0] = limit
    metadata = replace(
        old,
        labels=labels,
        roles=roles,
        head=replace(head, temperature=temperature, max_distance=limits),
        credit="; ".join(filter(None, [credit, old.credit])),
    )
    names = list(DecisionPolicy(metadata)(held_out))
    scores = score([example.label for example in examples], names)
    return Taught(metadata, scores, list(compress(examples, strays)))


def _limit(held_out: ClassScores, as_strangers: Floats, classes: Indices) -> float:
    """Where the taught species resemble each other, so will the untaught, and it is tighter."""
    spare_share = min(_SPARE_PHOTOS / len(classes), _MAX_SPARE_SHARE)
    tightest, widest = (
        familiar_limit(held_out, classes, REJECTED_SHARE + share) for share in (spare_share, 0)
    )
    return float(np.clip(np.quantile(as_strangers, _NAMED_STRANGERS), tightest, widest))


def _strays(held_out: ClassScores, classes: Indices) -> NDArray[np.bool_]:
    """A group that was named at a glance holds a few plants of other species."""
    is_odd = (held_out.classes != classes) & (held_out.probabilities.max(axis=1) >= _STRAY_CHANCE)
    photos = np.bincount(classes)
    # A few photos were each chosen with care, and a class that is mostly odd is merely hard.
    may_lose = (photos > _CHOSEN_WITH_CARE) & (3 * np.bincount(classes, is_odd) < photos)
    return np.asarray(is_odd & may_lose[classes])


def _chosen(examples: list[Example]) -> list[Example]:
    counts = Counter(example.label for example in examples)
    refuse_unknown_class(counts)
    if short := [f"{label} has {n}" for label, n in counts.items() if n < MIN_PHOTOS]:
        raise WeedscoutError(f"each class needs {MIN_PHOTOS} photos or more: {', '.join(short)}")
    seen: Counter[str] = Counter()
    chosen = []
    for example in examples:
        seen[example.label] += 1
        if seen[example.label] * MAX_PHOTOS % counts[example.label] < MAX_PHOTOS:
            chosen.append(example)
    return chosen


def _views(network: Runtime, metadata: Metadata, examples: Iterator[Example], count: int) -> Floats:
    """(views, photos, axes). The first view is the photo as it would be classified."""
    views = int(np.clip(_VIEWS_IN_ALL // count, _MIN_VIEWS, _MAX_VIEWS))
    size, faults = metadata.input_size, list[BadImageError]()
    viewer = Viewer(size, "tiles" if metadata.subject == TILES else "field")
    finder = MainPlantFinder() if metadata.isolates_plant else None
    shrink = partial(fit_within, longest_side=_MAX_SIDE * size)

    def pictures() -> Iterator[Pixels]:
        for example, picture in read_pictures(examples, faults.append, shrink):
            plant = None
            if finder:
                plant = finder(picture) if example.box else finder.in_file(example.path, picture)
            yield from [picture] if plant is None else both_looks(picture, plant, size)
            yield from viewer(picture, plant, views - 1)

    batches = embed(network, Preparer(size, metadata.enhancement), pictures())
    rows = [embeddings @ metadata.head.projection.T for embeddings in batches]
    BadImageError.raise_all(faults)
    points = np.concatenate(rows).reshape(count, -1, rows[0].shape[1]).swapaxes(0, 1)
    looks, others = np.split(points, [1 + metadata.isolates_plant])
    return np.concatenate([looks.mean(axis=0, keepdims=True), others])


def _cross_validate(base: Head, count: int, points: Floats, classes: Indices) -> list[Floats]:
    """Each photo's logits, and its distances to the best guess and to the best wrong one.

    The second is how far it would lie had its species not been taught.
    """
    # Neighbours share a fold, since they may show one plant.
    folds = np.zeros_like(classes)
    for index in np.unique(classes):
        members = np.flatnonzero(classes == index)
        folds[members] = np.arange(len(members)) * _FOLDS // len(members)
    # The points are projected already, and the weights are fitted anew.
    identity = np.eye(points.shape[2], dtype=np.float32)
    base = replace(base, weights=base.weights @ base.projection.T, projection=identity)
    parts = []
    for fold in np.unique(folds):
        head = add_photos(base, count, points[:, folds != fold], classes[folds != fold])
        plain = points[0, folds == fold]
        logits = logits_of(head, plain)
        of_others = np.where(np.arange(count) == classes[folds == fold, None], -np.inf, logits)
        guesses = logits.argmax(axis=1), of_others.argmax(axis=1)
        parts.append((logits, *(distances_to(head, plain, guess) for guess in guesses)))
    order = np.argsort(np.argsort(folds, kind="stable"))
    return [np.concatenate(column)[order] for column in zip(*parts, strict=True)]
