"""Writing one camera's part of a run. docs/reference/run-folder.md describes the format."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.errors import describe
from weed_core.common.journal import Journal
from weed_core.common.roles import SUSPECTED
from weed_core.common.run_files import ANNOTATED, DETECTIONS_FILE, MASKS, PHOTO_TABLE_FILE
from weed_core.detection.annotate import annotate
from weed_core.detection.detections import Detections
from weed_core.imaging.frame import Frame
from weed_core.imaging.photo_tags import PhotoScale
from weed_core.imaging.photos import write_photo
from weed_core.mapping.records import PhotoRecord
from weed_core.pipeline import Pipeline
from weed_core.runs.frame_samples import FrameSampler
from weed_core.runs.groups import Grouper
from weed_core.runs.home import RunFolder, RunHome, camera_folder, is_disk_full
from weed_core.runs.lineage import describe_model
from weed_core.runs.photo_table import PhotoTable
from weed_core.runs.sample_collector import SampleCollector
from weed_core.runs.unknown_rate import UnknownRateMonitor

# Samples stop with the bag, then pictures, and then detections and the photos of watched plants,
# so that the plants, the poses and the outbox keep their room.
_MIN_FREE_FOR_SAMPLES, _MIN_FREE_FOR_PICTURES, MIN_FREE = 1000 * 10**6, 600 * 10**6, 200 * 10**6
_PICTURE_INTERVAL_NS = 10**9


class RunWriter:
    """Creates nothing until the first frame. A path as `home` is for a run of one camera."""

    def __init__(
        self,
        home: RunHome | Path,
        pipeline: Pipeline,
        pictures: bool,
        keep_mb: float,
        masks: bool = False,
        scale: PhotoScale | None = None,
        camera: str = FIRST_CAMERA,
    ) -> None:
        self.home = RunFolder(home) if isinstance(home, Path) else home
        self.camera = camera
        self.frames = 0
        self.has_begun = False  # from then on, `folder` is final
        self.warning = self._fault = ""
        self._is_described = False
        self._pictures, self._keep_mb, self._masks = pictures, keep_mb, masks
        self.photos = PhotoTable(scale or PhotoScale())
        self._pipeline = pipeline
        self._unknown_rate = UnknownRateMonitor()
        self._to_name = ""
        self._description = describe_camera(pipeline, "")
        self._last_picture_ns = 0

    @property
    def folder(self) -> Path:
        return camera_folder(self.home.path, self.camera)

    @property
    def fault(self) -> str:
        """What kept the last frame from being saved whole."""
        return self._fault or (self._lines.fault if self.has_begun else "")

    def begin(self, frame: Frame) -> None:
        """A folder that cannot be made is an error, unless the disk is only full."""
        try:
            if not self.has_begun:
                self._create(frame.origin)
        except OSError as error:
            if not is_disk_full(error):
                raise
            self._note(error)

    def write(self, frame: Frame, detections: Detections) -> PhotoRecord | None:
        """Each frame tries the disk anew, so that saving resumes when it can."""
        self.begin(frame)
        if self.has_begun:
            self._fault = ""
            with self._noting_faults():
                self._write(frame, detections)
        return self.photos.add(frame, detections) if frame.is_photo else None

    def change(self, pipeline: Pipeline, frame: Frame) -> None:
        """From this frame on, another model or other roles name the plants."""
        self._pipeline, self._is_described = pipeline, False
        if self.frames:
            self._description["changes"].append({"frame": frame.index, **_describe(pipeline)})
        else:
            self._description |= _describe(pipeline)

    def close(self) -> None:
        if self.has_begun:
            self._lines.close()
            with self._noting_faults():
                self._frame_samples.finish()
            with self._noting_faults():
                self.photos.write(self.folder / PHOTO_TABLE_FILE)
                self._to_name = self._grouper.group()

    def summary(self) -> str:
        total = f"{self.frames} frames, saved in {self.folder}"
        notes = (f"Note: {note}." for note in (self.warning, self._unknown_rate.advice()) if note)
        return "\n".join(filter(None, [total, *notes, self._to_name]))

    def _create(self, origin: str) -> None:
        self._description["source"] = origin
        self._keep_described()
        self._lines = Journal(self.folder / DETECTIONS_FILE)
        self._grouper = Grouper(self.folder)
        self._collector = SampleCollector(self.folder, self._keep_mb, self._grouper.expect)
        self._frame_samples = FrameSampler(self.folder, self._keep_mb)
        self.has_begun = True

    def _write(self, frame: Frame, detections: Detections) -> None:
        free = shutil.disk_usage(self.folder).free
        has_room = free >= _MIN_FREE_FOR_SAMPLES
        self.warning = "" if has_room else "the disk is filling, so no photos of plants are kept"
        with self._noting_faults():
            self._keep_described()
        if free < MIN_FREE:
            self._fault = f"the disk is nearly full, so {self.folder} gets no detections or photos"
            return
        with self._noting_faults():
            self._collector.keep_watched(frame, detections, self._pipeline)
        self._lines.append(_frame_record(frame, detections, self._collector.watched_photos))
        self.frames += 1
        self._unknown_rate.count(detections.names)
        if self._masks:
            mask = detections.role_mask(*frame.pixels.shape[1::-1])
            write_photo(self.folder / MASKS / f"{frame.index:06d}.png", mask)
        if has_room:
            self._collector.keep_samples(frame, detections, self._pipeline)
        if self._pictures and free >= _MIN_FREE_FOR_PICTURES:
            self._write_picture(frame, detections, has_room)

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._note(error)

    def _note(self, error: OSError) -> None:
        self._fault = f"cannot save the run: {describe(error)}"

    def _keep_described(self) -> None:
        if not self._is_described:
            self.home.describe(self.camera, self._description)
            self._is_described = True

    def _write_picture(self, frame: Frame, detections: Detections, has_room: bool) -> None:
        """Every photo gets one. Moving pictures get one a second, or they would fill the disk."""
        is_due = abs(frame.stamp_ns - self._last_picture_ns) >= _PICTURE_INTERVAL_NS
        if frame.is_photo or is_due or self.frames == 1:
            self._last_picture_ns = frame.stamp_ns
            path = self.folder / ANNOTATED / f"{frame.index:06d}.jpg"
            write_photo(path, annotate(frame.pixels, detections))
            if has_room and self._keep_mb and not (detections.is_still or detections.fault):
                self._frame_samples.offer(frame)


def describe_camera(pipeline: Pipeline, source: str) -> dict[str, Any]:
    return {**_describe(pipeline), "changes": [], "source": source}


def _frame_record(frame: Frame, detections: Detections, photos: dict[int, str]) -> dict[str, Any]:
    plants = [plant._asdict() for plant in detections]
    # An outline in every frame of a drive would take longer to save than to find.
    outlined = {plant.id for plant in detections.newly_settled() if not detections.are_tiles}
    for index, area_px in enumerate(detections.areas_px.tolist()):
        plant = plants[index]
        plant["area_px"] = round(area_px)
        if plant["id"] in outlined:
            plant["outline"] = [polygon.ravel().tolist() for polygon in detections.polygons(index)]
        if plant["role"] == SUSPECTED or plant["id"] in photos:
            plant["photo"] = photos.get(plant["id"])
    height, width = frame.pixels.shape[:2]
    return {
        "frame": frame.index,
        "source": frame.file,
        "stamp": frame.stamp_ns / 1e9,
        "width": width,
        "height": height,
        "carried": detections.is_carried,
        "detections": plants,
    }


def _describe(pipeline: Pipeline) -> dict[str, Any]:
    return {
        "model_sha256": pipeline.model.sha256,
        **describe_model(pipeline.model),
        "configuration": asdict(pipeline.settings),
        "watched": pipeline.watched,
    }
