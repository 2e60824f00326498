"""What the taps have taught so far: a photo's colours, the doubts, and the model file."""

import tempfile
import threading
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.labels import fold_label
from weed_core.common.roles import CROP, UNKNOWN, WEED
from weed_core.config.defaults import ONNXRUNTIME
from weed_core.detection.detections import Polygon
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import as_jpeg, read_photo
from weed_core.imaging.resize import fit_within
from weed_core.inference.model import write_model
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.page.tap_book import TapBook
from weed_tools.teaching.tap_teaching import MIN_MARKS, TapTeacher, TaughtField
from weed_tools.teaching.taps import Tap

_SHOWN_SIDE_PX, _CLOSE_UP_PX, _CLOSE_UP_SHARE, _JPEG_QUALITY = 2048, 240, 0.1, 85
_THREADS = 1  # the robot needs the rest


class ShownPhoto:
    """Upright, and no larger than a phone needs. Places are in the pixels of the file."""

    def __init__(self, path: Path) -> None:
        pixels = read_photo(path)
        self.size = pixels.shape[1::-1]
        self.pixels: Pixels = fit_within(pixels, _SHOWN_SIDE_PX)
        self.scale = len(self.pixels) / len(pixels)

    def jpeg(self) -> bytes:
        return as_jpeg(self.pixels, _JPEG_QUALITY)

    def close_up(self, x: int, y: int) -> bytes:
        side = max(1, round(2 * _CLOSE_UP_SHARE * min(self.pixels.shape[:2])))
        square = cv2.getRectSubPix(self.pixels, (side, side), (x * self.scale, y * self.scale))
        return as_jpeg(fit_within(square, _CLOSE_UP_PX), _JPEG_QUALITY)


class ShownPlant(NamedTuple):
    label: str
    role: str
    outline: list[Polygon]


class _Draft(NamedTuple):
    revision: str
    pipeline: Pipeline
    taught: TaughtField | None = None
    obstacle: str = ""  # why nothing is taught


class Tutor:
    """It teaches when it is asked for a result, so taps that come meanwhile are taught together."""

    def __init__(self, book: TapBook, model: str = "") -> None:
        self._book, self._teacher = book, TapTeacher(model, _THREADS)
        self._graph = self._teacher.model.path.read_bytes()
        self._untaught = _pipeline(self._teacher.model.path)
        self._draft: _Draft | None = None
        self._lock = threading.Lock()
        self.shown = lru_cache(4)(ShownPhoto)

    def outline(self, tap: Tap) -> list[Polygon]:
        """It never waits for the teaching."""
        return self._teacher.outline(tap)

    def plants(self, photo: Path) -> tuple[list[ShownPlant], dict[str, Any]]:
        """The largest first, and how well the model does."""
        self._teacher.photo(photo)  # so that the first tap on it is quick
        with self._lock:
            draft = self._current()
            plants = self._plants(draft, photo)
        score = draft.taught and {
            "weeds_hit": draft.taught.weeds_hit,
            "crop_harmed": draft.taught.crop_harmed,
        }
        return plants, {"score": score, "obstacle": draft.obstacle}

    def doubts(self, photos: Sequence[Path]) -> list[tuple[Tap, str]]:
        """The plants most worth a tap, each with the model's label for it, and that one's role."""
        with self._lock:
            draft = self._current()
        taps = self._teacher.doubts(_taught(draft), photos)
        with self._lock:
            plants = {path: self._plants(draft, path) for path in {tap.path for tap in taps}}
        found = ((tap, _plant_at(plants[tap.path], tap)) for tap in taps)
        return [(tap._replace(label=plant.label), plant.role) for tap, plant in found]

    def save(self, path: Path) -> list[str]:
        """Gives the labels of the model's weeds."""
        with self._lock:
            metadata = _taught(self._current()).metadata
        write_model(path, self._graph, metadata)
        return [x for x, role in zip(metadata.labels, metadata.roles, strict=True) if role == WEED]

    def _plants(self, draft: _Draft, path: Path) -> list[ShownPlant]:
        photo = self.shown(path)
        found = draft.pipeline(photo.pixels)
        return [
            ShownPlant(
                found.names[index].label,
                found.names[index].role,
                [(polygon / photo.scale).astype(np.int32) for polygon in found.polygons(index)],
            )
            for index in np.argsort(-found.areas_px).tolist()
        ]

    def _current(self) -> _Draft:
        revision = self._book.revision
        if not (self._draft and self._draft.revision == revision):
            try:
                self._draft = self._teach(revision)
            except WeedscoutError as error:
                self._draft = _Draft(revision, self._untaught, obstacle=str(error))
        return self._draft

    def _teach(self, revision: str) -> _Draft:
        taps, roles = self._book.taps(), self._book.roles()
        role_of = {fold_label(label): role for label, role in roles.items()}
        tapped = [(tap.label, role_of.get(fold_label(tap.label))) for tap in taps]
        counts = Counter(role for _, role in tapped)
        if min(counts[CROP], counts[WEED]) < MIN_MARKS:
            raise WeedscoutError(f"tap at least {MIN_MARKS} crop plants and {MIN_MARKS} weeds")
        taught = self._teacher.teach(taps, sorted({x for x, role in tapped if role == CROP}))
        with tempfile.TemporaryDirectory() as folder:
            write_model(path := Path(folder, "draft.onnx"), self._graph, taught.metadata)
            return _Draft(revision, _pipeline(path), taught)


def _pipeline(model: Path) -> Pipeline:
    return Pipeline(PipelineSettings(str(model), threads=_THREADS, backend=ONNXRUNTIME))


def _taught(draft: _Draft) -> TaughtField:
    if not draft.taught:
        raise WeedscoutError(draft.obstacle)
    return draft.taught


def _plant_at(plants: Sequence[ShownPlant], tap: Tap) -> ShownPlant:
    for plant in reversed(plants):
        if any(cv2.pointPolygonTest(edge, (tap.x, tap.y), False) >= 0 for edge in plant.outline):
            return plant
    return ShownPlant(UNKNOWN, UNKNOWN, [])
