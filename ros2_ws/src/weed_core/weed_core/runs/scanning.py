"""The robot's work on a source's frames, without ROS."""

from collections.abc import Callable
from dataclasses import replace

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.detection.detections import Detections
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.mapping.cameras import with_own_ids
from weed_core.mapping.cover import cover_grid
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.mapper import Mapper
from weed_core.mapping.plant import Plant
from weed_core.pipeline import Pipeline
from weed_core.runs.writing import RunWriter


class CameraPipelines:
    """A pipeline like `first` for each of the rig's cameras, with that camera's mask."""

    def __init__(self, first: Pipeline, rig: Rig) -> None:
        self.by_camera = {FIRST_CAMERA: first} | {
            name: Pipeline(replace(first.settings, mask=camera.mask))
            for name, camera in rig.extra_cameras.items()
        }

    def process(self, frame: Frame) -> Detections:
        detections = self.by_camera[frame.camera].process(frame)
        return with_own_ids(detections, [*self.by_camera].index(frame.camera))


class FrameMapper(Mapper):
    """Takes its messages from the frames of a bag. The rig's calibration outranks the bag's.

    It takes no writer, or one for each camera.
    """

    def __init__(
        self, rig: Rig, *writers: RunWriter, publish: Callable[[Plant], None] = lambda _: None
    ) -> None:
        super().__init__(publish, [*rig.cameras])
        self._writers = {writer.camera: writer for writer in writers}
        for name, camera in rig.cameras.items():
            self.mount(camera.mounting, camera.mounting_fault, name)
            if camera.calibration:
                self.calibrate(camera.calibration, name)

    @property
    def fault(self) -> str:
        """Why the run is not being saved."""
        return next((run.fault for run in self._writers.values() if run.fault), self.log.fault)

    def close(self) -> None:
        for note in (note for run in self._writers.values() for note in run.photos.notes()):
            self.log.note(note)
        super().close()
        for run in self._writers.values():
            run.close()

    def add(self, frame: Frame, detections: Detections) -> None:
        if run := self._writers.get(frame.camera):
            photo = run.write(frame, detections)
            if run.has_begun and not self.log.folder:
                self.log.open(run.home.path)
            if photo:
                self.log.photo(photo)
                self._map_does = "shows each photo that has a position"
        for topic, message in frame.messages:
            self.receive(topic, message)
        self.see(scene_of(frame, detections))


def scene_of(frame: Frame, detections: Detections) -> FrameDetections:
    height, width = frame.pixels.shape[:2]
    cover = cover_grid(detections)
    return FrameDetections(
        frame.stamp_ns, (width, height), detections, frame.is_photo, cover, frame.camera
    )
