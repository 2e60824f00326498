"""The robot's work on a source's frames, without ROS."""

from collections.abc import Callable

from weed_core.detection.detections import Detections
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.mapping.cover import cover_grid
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.mapper import Mapper
from weed_core.mapping.plant import Plant
from weed_core.runs.writing import RunWriter


class FrameMapper(Mapper):
    """Takes its messages from the frames of a bag. The rig's calibration outranks the bag's."""

    def __init__(
        self,
        rig: Rig,
        run: RunWriter | None = None,
        publish: Callable[[Plant], None] = lambda _: None,
    ) -> None:
        super().__init__(publish)
        self._run = run
        self.mount(rig.mounting, rig.mounting_fault)
        if rig.calibration:
            self.calibrate(rig.calibration)

    @property
    def fault(self) -> str:
        """Why the run is not being saved."""
        return (self._run.fault if self._run else "") or self.log.fault

    def close(self) -> None:
        for note in self._run.photos.notes() if self._run else ():
            self.log.note(note)
        super().close()
        if self._run:
            self._run.close()

    def add(self, frame: Frame, detections: Detections) -> None:
        if self._run:
            photo = self._run.write(frame, detections)
            if self._run.has_begun and not self.log.folder:
                self.log.open(self._run.folder)
            if photo:
                self.log.photo(photo)
                self._map_does = "shows each photo that has a position"
        for topic, message in frame.messages:
            self.receive(topic, message)
        height, width = frame.pixels.shape[:2]
        cover = cover_grid(detections)
        self.see(
            FrameDetections(frame.stamp_ns, (width, height), detections, frame.is_photo, cover)
        )
