"""From taps, boxes or masks on a field's frames to a model that tells its crop from its weeds."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import are_a_slip_apart, as_unicode, fold_label
from weed_core.common.roles import CROP, WEED, assign_roles, is_fallow, refuse_unknown_class
from weed_core.config.defaults import SEGMENTER
from weed_core.detection.cell_classifier import (
    SAFE_LEAD,
    CellClassifier,
    CellDescriptions,
    groups_of,
)
from weed_core.detection.detections import Polygon
from weed_core.detection.segmenter import CELL_PX, FrameSegmenter
from weed_core.inference.head import Floats, Head
from weed_core.inference.metadata import FRAMES, Metadata
from weed_core.inference.model import Model, shipped_models
from weed_tools.teaching.cell_fitting import MarkedCells, UnmarkedCells, fit_cells, leads_of
from weed_tools.teaching.field_photo import FieldPhoto, MarkedArea, thickest_point
from weed_tools.teaching.marks import Mark, MaskFile, selections
from weed_tools.teaching.taps import Tap

# Of more, an even sample is used. Each takes 2 MB.
MAX_PHOTOS = 150
MIN_MARKS = 2  # of the crop, and of weeds
MAX_CLASSES = 64
_UNMARKED_CELLS, _CELLS_PER_MARK = 8000, 60
_DOUBTS, _DOUBTS_PER_PHOTO, _MIN_DOUBT_SHARE = 10, 2, 0.0004


class Sample(NamedTuple):
    photo: FieldPhoto
    label: int
    selection: MarkedArea


class Lesson(NamedTuple):
    """The marks, as cells of their photos."""

    labels: list[str]
    roles: list[str]
    samples: list[Sample]
    missed: list[Tap]  # these lie on no plant
    are_whole: bool  # every plant of the photos is marked up to its edge

    @property
    def photos(self) -> list[FieldPhoto]:
        return list(dict.fromkeys(sample.photo for sample in self.samples))

    @property
    def counts(self) -> Counter[str]:
        return Counter(self.labels[sample.label] for sample in self.samples)


class TaughtField(NamedTuple):
    metadata: Metadata
    lesson: Lesson
    # On marks that were held out. None without both a crop and weeds.
    weeds_hit: float | None
    crop_harmed: float | None


class TapTeacher:
    """It runs the network once for each photo, so teaching again after one more tap is quick."""

    def __init__(self, model: str = "", threads: int = 0) -> None:
        self.model = Model(model or shipped_models()[SEGMENTER], threads)
        if self.model.metadata.subject != FRAMES:
            raise WeedscoutError(
                f"{self.model.path} is for single plants or tiles, so taps and masks cannot add "
                "to it: leave --model out"
            )
        reader = partial(FieldPhoto, segmenter=FrameSegmenter(self.model))
        self.photo: Callable[[Path], FieldPhoto] = lru_cache(2 * MAX_PHOTOS)(reader)

    def outline(self, tap: Tap) -> list[Polygon]:
        return self.photo(tap.path).outline(tap.x, tap.y)

    def teach(self, marks: Sequence[Mark], crops: Sequence[str], credit: str = "") -> TaughtField:
        lesson = self.lesson(marks, crops)
        described = {photo: photo.cells for photo in lesson.photos}
        fitted = fit_cells(
            *gather_cells(lesson, described), groups_of(lesson.roles), lesson.are_whole
        )
        metadata = self.metadata_of(lesson, fitted.head, credit)
        return TaughtField(metadata, lesson, fitted.weeds_hit, fitted.crop_harmed)

    def metadata_of(self, lesson: Lesson, head: Head, credit: str) -> Metadata:
        old = self.model.metadata
        credit = "; ".join(filter(None, [credit, old.credit]))
        return replace(old, labels=lesson.labels, roles=lesson.roles, head=head, credit=credit)

    def lesson(self, marks: Sequence[Mark], crops: Sequence[str]) -> Lesson:
        paths = set(evenly([*dict.fromkeys(mark.path for mark in marks)], MAX_PHOTOS))
        found: list[tuple[FieldPhoto, str, MarkedArea]] = []
        missed, spelling = [], dict[str, str]()
        for mark in (mark for mark in marks if mark.path in paths):
            photo = self.photo(mark.path)
            for label, selection in selections(mark, photo):
                if selection:
                    found.append(
                        (
                            photo,
                            spelling.setdefault(fold_label(label), as_unicode(label)),
                            selection,
                        )
                    )
                elif isinstance(mark, Tap):
                    missed.append(mark)
        labels = sorted(spelling.values())
        roles = _roles(labels, crops, Counter(label for _, label, _ in found), len(missed))
        samples = [Sample(photo, labels.index(label), cells) for photo, label, cells in found]
        return Lesson(labels, roles, samples, missed, all(isinstance(m, MaskFile) for m in marks))

    def doubts(self, taught: TaughtField, photos: Iterable[Path]) -> list[Tap]:
        """The plants that are most worth a tap: large ones that are neither crop nor weed."""
        metadata, doubts = taught.metadata, []
        classifier, groups = (
            CellClassifier(metadata.head, metadata.roles),
            groups_of(metadata.roles),
        )
        middle = SAFE_LEAD * metadata.head.temperature / 2
        for photo in map(self.photo, photos):
            plants = photo.plants[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX].ravel()
            leads = leads_of(classifier.shares(photo.cells), groups).ravel()
            areas = np.bincount(plants)
            doubt = (
                np.bincount(plants, np.exp(-(((leads - middle) / 0.3) ** 2)))
                / np.maximum(areas, 1) ** 0.75
            )
            doubt[areas < _MIN_DOUBT_SHARE * plants.size] = doubt[0] = 0
            for sample in (s for s in taught.lesson.samples if s.photo.path == photo.path):
                row, column = np.unravel_index(
                    sample.selection.cells[sample.selection.weights.argmax()],
                    photo.cells.vegetation.shape,
                )
                tapped = photo.plants[8 * row : 8 * row + 8, 8 * column : 8 * column + 8]
                doubt[tapped[tapped < len(doubt)]] = 0
            for plant in np.argsort(-doubt)[: min(_DOUBTS_PER_PHOTO, np.count_nonzero(doubt))]:
                x, y = (
                    (np.add(thickest_point(photo.plants == plant), 0.5) / photo.scale)
                    .astype(int)
                    .tolist()
                )
                doubts.append((doubt[plant], Tap(photo.path, x, y)))
        return [tap for _, tap in sorted(doubts, reverse=True)[:_DOUBTS]]


def evenly(paths: Sequence[Path], most: int) -> list[Path]:
    return [
        paths[i] for i in np.linspace(0, len(paths) - 1, min(most, len(paths))).round().astype(int)
    ]


def gather_cells(
    lesson: Lesson, described: dict[FieldPhoto, CellDescriptions]
) -> tuple[MarkedCells, UnmarkedCells]:
    """`described` has the lesson's photos, and any others of the field."""
    random, marked, unmarked = np.random.default_rng(0), [], []
    seen: Counter[int] = Counter()
    step = max(1, sum(cells.vegetation.sum() for cells in described.values()) / _UNMARKED_CELLS)
    for photo_number, (photo, cells) in enumerate(described.items()):
        values = _rows(cells.values)
        smoothed = _rows(cells.smoothed(cells.values))
        for sample in (sample for sample in lesson.samples if sample.photo is photo):
            places, weights = sample.selection
            kept = random.permutation(len(places))[:_CELLS_PER_MARK]
            # Whole photos are held out where that leaves enough, since their plants are alike.
            fold = photo_number if lesson.are_whole and len(described) > 2 else seen[sample.label]
            numbers = np.tile([seen.total(), sample.label, fold], (len(kept), 1)).T
            seen[sample.label] += 1
            weights = weights[kept] * np.float32(len(places) / len(kept))
            marked.append((values[places[kept]], smoothed[places[kept]], weights, *numbers))
        places, plants = photo.typical_cells(_UNMARKED_CELLS // len(described))
        plants = np.unique(plants, return_inverse=True)[1]
        members = (plants == np.arange(plants.max(initial=-1) + 1)[:, None]).astype(np.float32)
        means = members @ values[places] / members.sum(axis=1, keepdims=True)
        # One cell is drawn for each so much vegetation.
        steps = np.diff((cells.vegetation.ravel().cumsum() + 0.5) // step, prepend=0)
        unmarked.append(
            (values[places], (smoothed[places] + means[plants]) / 2, smoothed[steps > 0])
        )
    return (
        MarkedCells(*map(np.concatenate, zip(*marked, strict=True))),
        UnmarkedCells(*map(np.concatenate, zip(*unmarked, strict=True))),
    )


def _rows(maps: Floats) -> Floats:
    return maps.reshape(-1, maps.shape[2])


def _roles(labels: list[str], crops: Sequence[str], counts: Counter[str], missed: int) -> list[str]:
    refuse_unknown_class(labels)
    if len(labels) > MAX_CLASSES:
        raise WeedscoutError(
            f"there are {len(labels)} labels, and at most {MAX_CLASSES} can be taught"
        )
    misses = f" ({missed} tap(s) lie on no plant)" if missed else ""
    if not labels:
        raise WeedscoutError(f"nothing that is marked is a plant{misses}")
    roles = assign_roles(labels, crops)
    if CROP not in roles and not is_fallow(crops):
        raise WeedscoutError(
            f"name the crop with --crop, or give --crop none for fallow; "
            f"the labels are {', '.join(labels)}"
        )
    for (weed, its_role), (crop, role) in permutations(zip(labels, roles, strict=True), 2):
        if (its_role, role) == (WEED, CROP) and are_a_slip_apart(weed, crop):
            raise WeedscoutError(
                f"'{weed}' is spelt almost like the crop '{crop}', and would be taught as a weed: "
                "correct it, or give that weed a name that differs more"
            )
    for role in (WEED,) if is_fallow(crops) else (CROP, WEED):
        marks = sum(counts[label] for label, its in zip(labels, roles, strict=True) if its == role)
        if marks < MIN_MARKS:
            raise WeedscoutError(
                f"mark at least {MIN_MARKS} {role} plants; there are {marks}{misses}"
            )
    return roles
