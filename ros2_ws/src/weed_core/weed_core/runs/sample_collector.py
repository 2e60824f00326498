"""Which plants a run keeps a photo of, for the user to name or check."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from weed_core.common.files import write_atomically
from weed_core.common.labels import as_file_name, fold_label
from weed_core.common.roles import SUSPECTED
from weed_core.common.run_files import PLANTS, SUSPECTED_PLANTS, UNCHECKED, UNNAMED
from weed_core.detection.detections import Detection, Detections, FrameWindow
from weed_core.detection.portrait import portrait
from weed_core.imaging.frame import Frame
from weed_core.inference.decision_policy import SURE_SCORE
from weed_core.pipeline import Pipeline
from weed_core.runs.appearance import AppearanceMatcher
from weed_core.runs.reservoir import Reservoir

_UNSURE_SHARE = 0.8  # of the budget
# Of each species that the model is sure of: the first so many, and then one in so many.
_SURE_SAMPLE = 10


class SampleCollector:
    def __init__(self, run: Path, budget_mb: float, on_unsure: Callable[[Path], None]) -> None:
        self._run, self._on_unsure, self._keeps_plants = run, on_unsure, budget_mb > 0
        budget = 1e6 * budget_mb
        self._unsure = Reservoir(_UNSURE_SHARE * budget)
        self._sure = Reservoir((1 - _UNSURE_SHARE) * budget)
        self._repeats, self._tile_repeats = AppearanceMatcher(), AppearanceMatcher()
        self._sure_counts: Counter[str] = Counter()
        self.watched_photos: dict[int, str] = {}  # by id, as paths within the run

    def keep_watched(self, frame: Frame, detections: Detections, pipeline: Pipeline) -> None:
        """Each plant of a watched species gets a photo of its own, whatever the budget."""
        if not (watched := set(map(fold_label, pipeline.watched))):
            return
        labels = {name.label for name in detections.names}
        labels = {label for label in labels if fold_label(label) in watched}
        for index, plant in enumerate(detections if labels else ()):
            if plant.label in labels and plant.id not in self.watched_photos:
                picture = pipeline.cut(frame.pixels, plant.box)
                # A tile has a new id in each frame.
                if not detections.are_tiles or self._tile_repeats.is_new(picture):
                    name = f"{as_file_name(plant.label)}-{_name(frame, plant)}.jpg"
                    photo = _photo(frame, detections, index, pipeline)
                    write_atomically(self._run / SUSPECTED_PLANTS / name, photo)
                    self.watched_photos[plant.id] = f"{SUSPECTED_PLANTS}/{name}"

    def keep_samples(self, frame: Frame, detections: Detections, pipeline: Pipeline) -> None:
        for plant in detections.newly_settled() if self._keeps_plants else ():
            picture = pipeline.cut(frame.pixels, plant.box)
            window = detections.window or FrameWindow(0, 0, *frame.pixels.shape[1::-1])
            is_whole = (
                pipeline.detector.gives_tiles or frame.is_photo or not _is_cut(window, plant.box)
            )
            if is_whole and self._repeats.is_new(picture):
                index = int(np.argmax(detections.ids == plant.id))
                photo = partial(_photo, frame, detections, index, pipeline)
                self._keep(plant, photo, _name(frame, plant))

    def _keep(self, plant: Detection, photo: Callable[[], bytes], name: str) -> None:
        if plant.score < SURE_SCORE or plant.role == SUSPECTED:
            path = self._run / PLANTS / UNNAMED / f"{name}.jpg"
            if self._unsure.sample(path, photo()):
                self._on_unsure(path)
            return
        self._sure_counts[plant.label] += 1
        count = self._sure_counts[plant.label]
        if count <= _SURE_SAMPLE or count % _SURE_SAMPLE == 0:
            folder = self._run / PLANTS / f"{UNCHECKED}-{as_file_name(plant.label)}"
            self._sure.sample(folder / f"{name}.jpg", photo())


def _name(frame: Frame, plant: Detection) -> str:
    return f"{frame.index:06d}-{plant.id}"


def _photo(frame: Frame, detections: Detections, index: int, pipeline: Pipeline) -> bytes:
    box = detections.boxes[index].tolist()
    picture = pipeline.cut(frame.pixels, box)
    if detections.are_tiles:
        return portrait(picture)
    # Cutting pictures of each pixel's own column and row shows where the cut begins.
    rows, columns = np.broadcast_arrays(*np.indices(frame.pixels.shape[:2], sparse=True))
    origin = np.array([pipeline.cut(axis, box)[0, 0] for axis in (columns, rows)], np.int32)
    return portrait(picture, [polygon - origin for polygon in detections.polygons(index)])


def _is_cut(window: FrameWindow, box: list[int]) -> bool:
    """By the frame's edge, and small enough that others of its kind will be seen whole."""
    x, y, width, height = box
    left, top, columns, rows = window
    at_edge = x == left or y == top or x + width == left + columns or y + height == top + rows
    return bool(at_edge) and 2 * max(width, height) < min(rows, columns)
