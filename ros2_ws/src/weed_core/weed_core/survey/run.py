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
from weed_core.photos import RUN_FILE, write_photo
from weed_core.pipeline import Pipeline
from weed_core.plants.annotate import annotate
from weed_core.plants.detections import Detections

FORMAT_VERSION = 1
_SYNC_INTERVAL_S = 1.0
_PICTURE_INTERVAL_NS = 10**9


class RunWriter:
    """Creates nothing until the first frame, so a failed start does not use up the folder."""

    def __init__(self, folder: Path, pipeline: Pipeline, pictures: bool) -> None:
        if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
            raise WeedscoutError(f"{folder} already exists; a run needs a new or empty folder")
        self.folder = folder
        self.frames = 0
        self.counts: Counter[str] = Counter()
        self._pictures = pictures
        self._description = {
            "format_version": FORMAT_VERSION,
            "weedscout_version": __version__,
            "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
            "model_sha256": pipeline.model.sha256,
            "configuration": asdict(pipeline.settings),
        }
        self._last_picture_ns = 0
        self._next_sync_s = 0.0

    def write(self, frame: Frame, detections: Detections) -> None:
        if not self.frames:
            self._create(frame.origin)
        height, width = frame.pixels.shape[:2]
        record: dict[str, Any] = {
            "frame": frame.index,
            "source": frame.file,
            "stamp": frame.stamp_ns / 1e9,
            "width": width,
            "height": height,
            "detections": [detection._asdict() for detection in detections],
        }
        self._lines.write(json.dumps(record) + "\n")
        if time.monotonic() >= self._next_sync_s:
            self._sync()
        self.frames += 1
        self.counts.update(name.label for name in detections.names)
        if self._pictures:
            self._write_picture(frame, detections)

    def close(self) -> None:
        if self.frames:
            self._sync()
            self._lines.close()

    def summary(self) -> str:
        total = f"{self.counts.total()} detections in {self.frames} frames, saved in {self.folder}"
        return "\n".join([total, *(f"{n:>8}  {label}" for label, n in self.counts.most_common())])

    def _create(self, origin: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._lines = (self.folder / "detections.jsonl").open("x", encoding="utf-8", buffering=1)
        description = json.dumps(self._description | {"source": origin}, indent=2)
        write_atomically(self.folder / RUN_FILE, description.encode())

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
