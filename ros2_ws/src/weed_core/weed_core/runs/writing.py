"""Writing a run folder. docs/runs.md describes the format."""

import json
import shutil
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any
from uuid import uuid4

from weed_core import __version__
from weed_core.common.files import fresh_folder, sync, write_atomically
from weed_core.common.journal import Journal
from weed_core.detection.annotate import annotate
from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import RUN_FILE, write_photo
from weed_core.pipeline import Pipeline
from weed_core.runs.folders import DETECTIONS_FILE, FORMAT_VERSION
from weed_core.runs.groups import Grouper
from weed_core.runs.reading import read_description
from weed_core.runs.sample_collector import SampleCollector
from weed_core.runs.unknown_rate import UnknownRateMonitor

# Photos of plants stop with the bag, then pictures and then detections, so that the plants, the
# poses and the outbox keep their room.
_MIN_FREE_FOR_PHOTOS, _MIN_FREE_FOR_PICTURES, MIN_FREE = 1000 * 10**6, 600 * 10**6, 200 * 10**6
_PICTURE_INTERVAL_NS = 10**9


class RunWriter:
    """Creates nothing until the first frame, so a failed start does not use up the folder.

    Where that is taken, it takes the next free name.
    """

    def __init__(self, folder: Path, pipeline: Pipeline, pictures: bool, keep_mb: float) -> None:
        self.folder = folder
        self.frames = 0
        self.warning = ""
        self._is_full = False
        self._pictures, self._keep_mb = pictures, keep_mb
        self._pipeline = pipeline
        self._unknown_rate = UnknownRateMonitor()
        self._to_name = ""
        self._description: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "id": uuid4().hex,
            "weedscout_version": __version__,
            "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            **_describe(pipeline),
            "changes": [],
        }
        self._last_picture_ns = 0

    @property
    def fault(self) -> str:
        if self._is_full:
            return f"the disk is nearly full, so {self.folder} gets no more detections or photos"
        return self._lines.fault if self.frames else ""

    def begin(self, frame: Frame) -> None:
        """From now on `folder` is final."""
        if "source" not in self._description:
            self._create(frame.origin)

    def write(self, frame: Frame, detections: Detections) -> None:
        self.begin(frame)
        free = shutil.disk_usage(self.folder).free
        self._is_full, has_room = free < MIN_FREE, free >= _MIN_FREE_FOR_PHOTOS
        self.warning = "" if has_room else "the disk is filling, so no photos of plants are kept"
        if self.fault:
            return
        height, width = frame.pixels.shape[:2]
        photos = self._collector.offer(frame, detections, self._pipeline) if has_room else {}
        record: dict[str, Any] = {
            "frame": frame.index,
            "source": frame.file,
            "stamp": frame.stamp_ns / 1e9,
            "width": width,
            "height": height,
            "detections": [
                plant._asdict() | ({"photo": photos[plant.id]} if plant.id in photos else {})
                for plant in detections
            ],
        }
        self._lines.append(record)
        self.frames += 1
        self._unknown_rate.count(detections.names)
        if self._pictures and free >= _MIN_FREE_FOR_PICTURES:
            self._write_picture(frame, detections)

    def change(self, pipeline: Pipeline, frame: Frame) -> None:
        """From this frame on, another model or other roles name the plants."""
        self._pipeline = pipeline
        if self.frames:
            self._description["changes"].append({"frame": frame.index, **_describe(pipeline)})
            self._write_description()
        else:
            self._description |= _describe(pipeline)

    def close(self) -> None:
        if self.frames:
            self._lines.close()
            self._to_name = self._grouper.group()

    def summary(self) -> str:
        total = f"{self.frames} frames, saved in {self.folder}"
        notes = (f"Note: {note}." for note in (self.warning, self._unknown_rate.advice()) if note)
        return "\n".join(filter(None, [total, *notes, self._to_name]))

    def _create(self, origin: str) -> None:
        self.folder = fresh_folder(self.folder)
        self._description["source"] = origin
        self._write_description()
        sync(self.folder.parent)
        self._lines = Journal(self.folder / DETECTIONS_FILE)
        self._grouper = Grouper(self.folder)
        self._collector = SampleCollector(self.folder, self._keep_mb, self._grouper.expect)

    def _write_description(self) -> None:
        _write_description(self.folder, self._description)

    def _write_picture(self, frame: Frame, detections: Detections) -> None:
        """Every photo gets one. Moving pictures get one a second, or they would fill the disk."""
        is_due = abs(frame.stamp_ns - self._last_picture_ns) >= _PICTURE_INTERVAL_NS
        if frame.is_photo or is_due or self.frames == 1:
            self._last_picture_ns = frame.stamp_ns
            path = self.folder / "annotated" / f"{frame.index:06d}.jpg"
            write_photo(path, annotate(frame.pixels, detections))


def sequel_to(folder: Path) -> Path:
    """A new run with the same description, for a mapper that has restarted by itself."""
    sequel = fresh_folder(folder)
    _write_description(sequel, read_description(folder, []) | {"id": uuid4().hex})
    return sequel


def _write_description(folder: Path, description: dict[str, Any]) -> None:
    write_atomically(folder / RUN_FILE, json.dumps(description, indent=2).encode(), durably=True)


def _describe(pipeline: Pipeline) -> dict[str, Any]:
    return {
        "model_sha256": pipeline.model.sha256,
        "configuration": asdict(pipeline.settings),
        "watched": pipeline.watched,
    }
