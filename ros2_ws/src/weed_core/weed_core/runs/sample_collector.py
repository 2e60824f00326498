"""Which plants a run keeps a photo of, for the user to name or check."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from weed_core.common.labels import as_file_name
from weed_core.common.roles import SUSPECTED
from weed_core.detection.detections import Detection, Detections, FrameWindow
from weed_core.detection.portrait import portrait
from weed_core.imaging.frame import Frame, Pixels
from weed_core.inference.decision_policy import SURE_SCORE
from weed_core.pipeline import Pipeline
from weed_core.runs.appearance import AppearanceMatcher
from weed_core.runs.folders import PLANTS, SUSPECTED_PLANTS, UNCHECKED, UNNAMED
from weed_core.runs.reservoir import Reservoir

# Of the budget. Suspects have their own, so that they are kept whatever else is.
_UNSURE_SHARE, _SURE_SHARE, _SUSPECT_SHARE = 0.65, 0.15, 0.2
_MIN_SUSPECT_BYTES = 10e6
# Of each species that the model is sure of: the first so many, and then one in so many.
_SURE_SAMPLE = 10


class SampleCollector:
    def __init__(self, run: Path, budget_mb: float, on_unsure: Callable[[Path], None]) -> None:
        self._run, self._on_unsure, self._keeps_plants = run, on_unsure, budget_mb > 0
        budget = 1e6 * budget_mb
        self._unsure, self._sure = (
            Reservoir(_UNSURE_SHARE * budget),
            Reservoir(_SURE_SHARE * budget),
        )
        self._suspects = Reservoir(_SUSPECT_SHARE * budget or _MIN_SUSPECT_BYTES)
        self._repeats, self._suspect_repeats = AppearanceMatcher(), AppearanceMatcher()
        self._sure_counts: Counter[str] = Counter()
        self._suspect_photos: dict[int, str] = {}
        self._photos_in_view: dict[int, str | None] = {}

    def offer(
        self, frame: Frame, detections: Detections, pipeline: Pipeline
    ) -> dict[int, str | None]:
        """Returns each suspect's photo by its id, as a path within the run."""
        before, self._photos_in_view = self._photos_in_view, {}
        for plant in (plant for plant in detections if plant.role == SUSPECTED):
            self._photos_in_view[plant.id] = before.get(plant.id) or self._keep_suspect(
                plant, pipeline.cut(frame.pixels, plant.box), _name(frame, plant)
            )
        for plant in detections.newly_settled() if self._keeps_plants else ():
            picture = pipeline.cut(frame.pixels, plant.box)
            window = detections.window or FrameWindow(0, 0, *frame.pixels.shape[1::-1])
            is_whole = pipeline.names_tiles or frame.is_photo or not _is_cut(window, plant.box)
            if is_whole and self._repeats.identify(picture)[1]:
                self._keep(plant, picture, _name(frame, plant))
        return self._photos_in_view

    def _keep(self, plant: Detection, picture: Pixels, name: str) -> None:
        if plant.score < SURE_SCORE or plant.role == SUSPECTED:
            path = self._run / PLANTS / UNNAMED / f"{name}.jpg"
            if self._unsure.sample(path, portrait(picture)):
                self._on_unsure(path)
            return
        self._sure_counts[plant.label] += 1
        count = self._sure_counts[plant.label]
        if count <= _SURE_SAMPLE or count % _SURE_SAMPLE == 0:
            folder = self._run / PLANTS / f"{UNCHECKED}-{as_file_name(plant.label)}"
            self._sure.sample(folder / f"{name}.jpg", portrait(picture))

    def _keep_suspect(self, plant: Detection, picture: Pixels, name: str) -> str | None:
        number, is_new = self._suspect_repeats.identify(picture)
        path = f"{SUSPECTED_PLANTS}/{as_file_name(plant.label)}-{name}.jpg"
        if is_new and self._suspects.add(self._run / path, portrait(picture)):
            self._suspect_photos[number] = path
        return self._suspect_photos.get(number)


def _name(frame: Frame, plant: Detection) -> str:
    return f"{frame.index:06d}-{plant.id}"


def _is_cut(window: FrameWindow, box: list[int]) -> bool:
    """By the frame's edge, and small enough that others of its kind will be seen whole."""
    x, y, width, height = box
    left, top, columns, rows = window
    at_edge = x == left or y == top or x + width == left + columns or y + height == top + rows
    return bool(at_edge) and 2 * max(width, height) < min(rows, columns)
