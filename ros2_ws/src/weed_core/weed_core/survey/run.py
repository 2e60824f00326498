"""Writing a run folder. docs/runs.md describes the format."""

import json
import os
import time
from collections import Counter
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from weed_core import __version__
from weed_core.errors import WeedscoutError
from weed_core.files import write_atomically
from weed_core.frame import Frame
from weed_core.inference.metadata import SUSPECTED
from weed_core.photos import RUN_FILE, write_photo
from weed_core.pipeline import Pipeline
from weed_core.plants.annotate import annotate
from weed_core.plants.detections import Detections
from weed_core.survey.groups import Grouper
from weed_core.survey.keeper import Keeper
from weed_core.survey.strangeness import Strangeness

FORMAT_VERSION = 1
_SYNC_INTERVAL_S = 1.0
_PICTURE_INTERVAL_NS = 10**9


class RunWriter:
    """Creates nothing until the first frame, so a failed start does not use up the folder."""

    def __init__(self, folder: Path, pipeline: Pipeline, pictures: bool, keep_mb: float) -> None:
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise WeedscoutError(f"{folder} already exists; a run needs a new or empty folder")
        self.folder = folder
        self.frames = 0
        self.counts: Counter[str] = Counter()
        self._pictures = pictures
        self._pipeline = pipeline
        self._grouper = Grouper(folder)
        self._keeper = Keeper(folder, keep_mb, self._grouper.expect)
        self._strangeness = Strangeness()
        self._to_name = ""
        self._description: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "weedscout_version": __version__,
            "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            **_describe(pipeline),
            "changes": [],
        }
        self._last_picture_ns = 0
        self._next_sync_s = 0.0

    def write(self, frame: Frame, detections: Detections) -> None:
        if not self.frames:
            self._create(frame.origin)
        height, width = frame.pixels.shape[:2]
        photos = self._keeper.offer(frame, detections, self._pipeline)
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
        self._lines.write(json.dumps(record) + "\n")
        if time.monotonic() >= self._next_sync_s:
            self._sync()
        self.frames += 1
        self.counts.update(
            f"{name.label}, {SUSPECTED}" if name.role == SUSPECTED else name.label
            for name in detections.names
        )
        self._strangeness.count(detections.names)
        if self._pictures:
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
            self._sync()
            self._lines.close()
            self._to_name = self._grouper.group()

    def summary(self) -> str:
        total = f"{self.counts.total()} detections in {self.frames} frames, saved in {self.folder}"
        counts = (f"{n:>8}  {label}" for label, n in self.counts.most_common())
        advice = self._strangeness.advice()
        return "\n".join(
            filter(None, [total, *counts, advice and f"Note: {advice}.", self._to_name])
        )

    def _create(self, origin: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lines = (self.folder / "detections.jsonl").open("x", encoding="utf-8", buffering=1)
        self._description["source"] = origin
        self._write_description()

    def _write_description(self) -> None:
        write_atomically(self.folder / RUN_FILE, json.dumps(self._description, indent=2).encode())

    def _sync(self) -> None:
        os.fsync(self._lines.fileno())
        self._next_sync_s = time.monotonic() + _SYNC_INTERVAL_S

    def _write_picture(self, frame: Frame, detections: Detections) -> None:
        """Every photo gets one. Moving pictures get one a second, or they would fill the disk."""
        is_due = abs(frame.stamp_ns - self._last_picture_ns) >= _PICTURE_INTERVAL_NS
        if frame.is_photo or is_due or self.frames == 1:
            self._last_picture_ns = frame.stamp_ns
            path = self.folder / "annotated" / f"{frame.index:06d}.jpg"
            write_photo(path, annotate(frame.pixels, detections))


def _describe(pipeline: Pipeline) -> dict[str, Any]:
    return {"model_sha256": pipeline.model.sha256, "configuration": asdict(pipeline.settings)}
