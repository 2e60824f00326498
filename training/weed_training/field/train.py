"""From a few marks, or from whole masks, to a network that is tuned to one field.

A large teacher learns from the marks and labels every photo. The robot's network then learns from
those model-labelled photos, so the result is as fast as the shipped model.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from weed_core.common.roles import CROP, WEED
from weed_core.detection.cell_classifier import (
    BACKGROUND_GROUP,
    COLOURS,
    CellClassifier,
    CellDescriptions,
    cell_head,
    groups_of,
)
from weed_core.detection.detections import MASK_VALUES
from weed_core.inference.head import Head
from weed_core.inference.model import write_model
from weed_tools.teaching.cell_fitting import (
    UNKNOWN_LEADS,
    FittedCells,
    fit_cells,
    leads_of,
    with_safe_lead,
)
from weed_tools.teaching.field_photo import FieldPhoto
from weed_tools.teaching.marks import Mark, MaskFile
from weed_tools.teaching.succession import write_successor
from weed_tools.teaching.tap_teaching import (
    Lesson,
    TapTeacher,
    TaughtField,
    evenly,
    gather_cells,
)
from weed_training.field.class_losses import ClassLosses, cell_labels
from weed_training.field.safe_lead import lead_from_held_out, lead_from_learnt, leads_in
from weed_training.field.scenes import BARE, UNDECIDED, Classes, FieldScenes, Labelled
from weed_training.field.teacher import TEACHER, describe_with_teacher
from weed_training.segmenter.fitting import SCENES_PER_STEP, fit
from weed_training.segmenter.losses import Targets, batch_of
from weed_training.segmenter.network import load_network
from weed_training.segmenter.packing import pack

_STEPS_FOR_MARKS, _STEPS_FOR_MASKS = 900, 2400
_MOST_TEACHER_PHOTOS, _MOST_MASKS = 40, 600  # the teacher takes up to seconds for each
# The teacher takes weeds that stand against the crop for crop, though less surely.
_SURE_CROP_LEAD = -0.3
_HELD_OUT_EVERY = 6
_CALIBRATION_STEPS = 3


@dataclass(frozen=True)
class FieldJob:
    marks: Sequence[Mark]
    crops: Sequence[str]
    out: Path
    unlabelled: Sequence[Path] = ()
    teacher: str = TEACHER  # empty lets the robot's network teach itself
    steps: int = 0  # 0 suits the marks
    seed: int = 0
    credit: str = ""


def train_field(job: FieldJob, say: Callable[[str], object]) -> tuple[TapTeacher, TaughtField]:
    """Writes the model. Started again with the same job, it goes on from its last checkpoint."""
    shipped = TapTeacher()
    lesson = shipped.lesson(job.marks, job.crops)
    groups, held_out = groups_of(lesson.roles), Labelled()
    if lesson.are_whole:
        labelled, held_out = _from_masks(job, shipped, lesson)
        lesson = lesson._replace(samples=[s for s in lesson.samples if s.photo not in held_out])
        scores: list[float | None] = [None, None]
    else:
        labelled, fitted = _from_teacher(job, shipped, lesson, say)
        # The marks will train the network, so its own figures on them would flatter.
        scores = [fitted.weeds_hit, fitted.crop_harmed]

    work = job.out.with_suffix(".training")
    checkpoint = work / f"{hashlib.sha256(repr(job).encode()).hexdigest()[:12]}.pt"
    graph, head = _tuned(job, lesson, FieldScenes(labelled, groups), checkpoint, say)
    metadata = shipped.metadata_of(lesson, head, job.credit)
    write_model(tuned_path := checkpoint.with_suffix(".onnx"), graph, metadata)
    tuned = TapTeacher(str(tuned_path))
    if {CROP, WEED} <= set(lesson.roles):
        leads = {
            photo: leads_in(tuned.photo(photo.path), metadata) for photo in held_out or labelled
        }
        if held_out:
            lead, *scores = lead_from_held_out(held_out, leads, lesson.roles)
        else:
            lead = lead_from_learnt(labelled, leads, lesson.roles)
        metadata = replace(metadata, head=with_safe_lead(head, groups, lead))
    write_successor(job.out, graph, metadata, say)
    checkpoint.unlink()
    tuned_path.unlink()
    with suppress(OSError):  # it holds another job's checkpoint
        work.rmdir()
    return tuned, TaughtField(metadata, lesson, *scores)


def _tuned(
    job: FieldJob,
    lesson: Lesson,
    scenes: FieldScenes,
    checkpoint: Path,
    say: Callable[[str], object],
) -> tuple[bytes, Head]:
    def draw(step: int) -> Targets:
        rng = np.random.default_rng([job.seed, step])
        label = partial(cell_labels, classes=len(lesson.labels))
        return batch_of([scenes.scene(rng) for _ in range(SCENES_PER_STEP)], label)

    groups = groups_of(lesson.roles)
    features = {p: p.cells._replace(values=p.cells.values[..., :-COLOURS]) for p in lesson.photos}
    start = fit_cells(*gather_cells(lesson, features), groups, lesson.are_whole).head
    network, losses = load_network(), ClassLosses(start, groups)
    steps = job.steps or (_STEPS_FOR_MASKS if lesson.are_whole else _STEPS_FOR_MARKS)
    fit(network, losses, draw, steps, checkpoint, say)
    pictures = [p for step in range(_CALIBRATION_STEPS) for p in draw(step).pixels.numpy()]
    return pack(network, pictures), cell_head(*losses.rows(), start.temperature)


def _from_masks(job: FieldJob, shipped: TapTeacher, lesson: Lesson) -> tuple[Labelled, Labelled]:
    """To train on, and held out in runs of neighbours, since a drive shows a plant many times."""
    masks = {mark.path: mark for mark in job.marks if isinstance(mark, MaskFile)}
    paths = evenly([*masks], _MOST_MASKS)
    classes = np.full(1 + max(MASK_VALUES.values()), BARE, np.int8)
    for role, value in MASK_VALUES.items():
        classes[value] = lesson.roles.index(role) if role in lesson.roles else UNDECIDED
    parts = Labelled(), Labelled()
    for number, path in enumerate(paths):
        run = number * min(len(paths), 3 * _HELD_OUT_EVERY) // len(paths)
        photo = shipped.photo(path)
        parts[run % _HELD_OUT_EVERY == 2][photo] = classes[masks[path].values(photo)]
    return parts


def _from_teacher(
    job: FieldJob, shipped: TapTeacher, lesson: Lesson, say: Callable[[str], object]
) -> tuple[Labelled, FittedCells]:
    marked = {photo.path.resolve() for photo in lesson.photos}
    others = [path for path in job.unlabelled if path.resolve() not in marked]
    others = evenly(others, max(0, _MOST_TEACHER_PHOTOS - len(marked)))
    photos = [*lesson.photos, *map(shipped.photo, others)]
    say(f"The teacher labels {len(photos)} photos")
    described = {photo: photo.cells for photo in photos}
    if job.teacher:
        described = describe_with_teacher(photos, job.teacher)
    fitted = fit_cells(*gather_cells(lesson, described), groups_of(lesson.roles))
    return {
        p: _pseudo_labels(p, cells, fitted.head, lesson) for p, cells in described.items()
    }, fitted


def _pseudo_labels(
    photo: FieldPhoto, cells: CellDescriptions, head: Head, lesson: Lesson
) -> Classes:
    classifier, groups = CellClassifier(head, lesson.roles), groups_of(lesson.roles)
    shares = classifier.shares(cells)
    leads = leads_of(shares, groups)
    of_cells = classifier.groups(shares)
    classes = np.where(groups == of_cells[..., None], shares, -np.inf).argmax(axis=2)
    if CROP in lesson.roles:
        is_undecided = (leads > _SURE_CROP_LEAD) & (leads < UNKNOWN_LEADS)
        classes[is_undecided & (of_cells != BACKGROUND_GROUP)] = UNDECIDED
    for sample in (sample for sample in lesson.samples if sample.photo is photo):
        marked = np.zeros(photo.cells.vegetation.shape, bool)
        places, weights = sample.selection
        marked.ravel()[places[weights > 0.4 * weights.max()]] = True
        classes[marked.repeat(2, axis=0).repeat(2, axis=1)] = sample.label
    pixels = cv2.resize(
        classes.astype(np.int8), photo.plants.shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    return np.where(photo.plants > 0, pixels, BARE).astype(np.int8)
