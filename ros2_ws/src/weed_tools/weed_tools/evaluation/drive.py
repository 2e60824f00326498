"""Mapping a bag without dropping a frame, and scoring the map."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.roles import UNKNOWN
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.mapping.plant import Plant
from weed_core.pipeline import Pipeline
from weed_core.runs.reading import read_survey
from weed_core.runs.scanning import CameraPipelines, FrameMapper
from weed_core.runs.survey import Numbers
from weed_tools.evaluation.spraying import SprayReplay
from weed_tools.evaluation.truth import Truth
from weed_tools.export.field_map import FieldMap
from weed_tools.export.merging import merge


@dataclass(frozen=True)
class MappedDrive:
    field: FieldMap
    model_labels: Sequence[str]
    published: list[Plant]
    published_s: dict[int, float]  # by id, in the bag's time
    frames: int
    duration_s: float
    elapsed_s: float

    @property
    def counts(self) -> Counter[str]:
        counts = Counter(self.field.plants.label.tolist())
        for (label, _), count in self.field.unplaced.items():
            counts[label] += count
        return counts

    def as_truth(self) -> Truth:
        """For comparing another model with this one."""
        if not len(self.field.plants.label):
            return Truth(list(self.counts.elements()), None, None, None)
        labels, places = self.field.plants.label.tolist(), self.field.plants.position
        return Truth(
            labels, self.field.to_degrees(places) if self.field.crs else None, places, None
        )


class _Driver:
    def __init__(self, pipeline: Pipeline, rig: Rig, folder: Path) -> None:
        self.pipelines, self.folder = CameraPipelines(pipeline, rig), folder
        self.published: list[Plant] = []
        self.published_s: dict[int, float] = {}
        self.mapper = FrameMapper(rig, publish=self._note)
        self.mapper.log.open(folder)

    def _note(self, plant: Plant) -> None:
        self.published.append(plant)
        self.published_s[plant.id] = self.mapper.stamp_ns / 1e9


def map_frames(
    frames: Iterable[Frame],
    pipelines: Sequence[Pipeline],
    rig: Rig,
    replay: SprayReplay | None = None,
) -> list[MappedDrive]:
    """A drive for each pipeline, from one reading of the frames. The first is also sprayed."""
    start_s, count, duration_ns, last_ns = time.perf_counter(), 0, 0, None
    with ExitStack() as folders:
        drivers = [
            _Driver(pipeline, rig, Path(folders.enter_context(tempfile.TemporaryDirectory())))
            for pipeline in pipelines
        ]
        if replay:
            replay.publish = drivers[0].mapper.note_spraying
        for frame in frames:
            duration_ns += max(0, frame.stamp_ns - (last_ns or frame.stamp_ns))
            count, last_ns = count + 1, frame.stamp_ns
            for driver in drivers:
                driver.mapper.add(frame, detections := driver.pipelines.process(frame))
                if replay and driver is drivers[0]:
                    replay.add(frame, detections)
        if not count:
            raise WeedscoutError("the bag has no readable frame")
        if replay:
            replay.sprayer.close()
        fields = []
        for driver in drivers:
            driver.mapper.close()
            survey = read_survey(driver.folder, description={})
            fields.append(merge([replace(survey, folder=Path(frame.origin))]))
    times_s = duration_ns / 1e9, time.perf_counter() - start_s
    return [
        MappedDrive(
            field, each.model.metadata.labels, driver.published, driver.published_s, count, *times_s
        )
        for field, each, driver in zip(fields, pipelines, drivers, strict=True)
    ]


def score_drive(drive: MappedDrive, truth: Truth, match_m: float) -> dict[str, Any]:
    """docs/reference/scores.md explains the keys. What needs positions is None without them."""
    counts, plants = drive.counts, drive.field.plants
    spelling = {fold_label(label): label for label in counts}
    labels = [spelling.setdefault(fold_label(label), label) for label in truth.labels]
    true_counts = Counter(labels)
    places = true_places(drive.field, truth)
    ours, theirs, errors_m = pair_up(plants.position, places, match_m)
    rights = Counter(
        labels[t] for o, t in zip(ours, theirs, strict=True) if plants.label[o] == labels[t]
    )
    # A model of crop and weed is not wrong about species that it does not name.
    known = {*map(fold_label, [*drive.model_labels, *counts])}
    has_rights = places is not None and not known.isdisjoint(map(fold_label, true_counts))

    def share(part: float, whole: float) -> float | None:
        return None if not has_rights else part / whole if whole else 0.0

    classes = {
        label: {
            "true_plants": true_counts[label],
            "plants": counts[label],
            "precision": share(rights[label], counts[label]),
            "recall": share(rights[label], true_counts[label]),
            "f1": share(2 * rights[label], counts[label] + true_counts[label]),
        }
        for label in sorted({*true_counts, *counts}, key=lambda label: (label == UNKNOWN, label))
    }
    delays_s = [
        drive.published_s[plant] - float(truth.stamps[index, 0])
        for plant, index in zip(plants.id[ours].tolist(), theirs, strict=True)
        if truth.stamps is not None and plant in drive.published_s
    ]
    return {
        "true_plants": len(labels),
        "on_unseen_ground": None if places is None else _count_unseen(drive.field, places),
        "count_error": counts.total() / len(labels) - 1 if labels else None,
        "accuracy": share(rights.total(), len(labels)),
        "macro_f1": share(
            sum(classes[label]["f1"] or 0 for label in true_counts), len(true_counts)
        ),
        "matched": None if places is None else len(ours),
        "position_error_m": _spread(errors_m),
        "delay_s": _spread(delays_s),
        "classes": classes,
    }


def pair_up(
    ours: Numbers, theirs: Numbers | None, reach_m: float
) -> tuple[list[int], list[int], list[float]]:
    """One to one and nearest first: the indices in each, and the distances."""
    if theirs is None:
        return [], [], []
    pairs = shapely.STRtree(shapely.points(theirs)).query(shapely.points(ours), "dwithin", reach_m)
    distances_m = np.linalg.norm(ours[pairs[0]] - theirs[pairs[1]], axis=1)
    partners: dict[int, int] = {}
    errors_m: dict[int, float] = {}
    for best in np.argsort(distances_m, kind="stable").tolist():
        one, other = pairs[:, best].tolist()
        if one not in partners and other not in errors_m:
            partners[one], errors_m[other] = other, float(distances_m[best])
    return list(partners), list(errors_m), list(errors_m.values())


def true_places(field: FieldMap, truth: Truth) -> Numbers | None:
    if not field.seen_m2:
        return None
    if field.crs is None:
        return truth.metres
    return None if truth.degrees is None else field.from_degrees(truth.degrees)


def _count_unseen(field: FieldMap, places: Numbers) -> int:
    seen = shapely.STRtree(field.seen).query(shapely.points(places), "intersects")[0]
    return len(places) - len(set(seen.tolist()))


def _spread(values: list[float]) -> dict[str, float] | None:
    if not values:
        return None
    median, high, worst = np.percentile(values, [50, 95, 100]).tolist()
    return {"median": median, "p95": high, "max": worst}
