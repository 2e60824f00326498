"""The robot's work on a source's frames, without ROS."""

from collections.abc import Callable
from pathlib import Path

from weed_core.common import topics
from weed_core.detection.detections import Detections
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.mapper import Mapper
from weed_core.mapping.plant import Plant


class FrameMapper(Mapper):
    """Takes its messages from the frames of a bag. The rig's calibration outranks the bag's."""

    def __init__(self, rig: Rig, publish: Callable[[Plant], None] = lambda _: None) -> None:
        super().__init__(publish)
        self._ignored = topics.CAMERA_INFO if rig.calibration else ""
        self.mount(rig.mounting)
        if rig.calibration:
            self.calibrate(rig.calibration)

    def add(self, frame: Frame, detections: Detections, run: Path) -> None:
        if not self.log.folder:
            self.log.open(run)
        for topic, message in frame.messages:
            if topic != self._ignored:
                self.receive(topic, message)
        height, width = frame.pixels.shape[:2]
        self.see(FrameDetections(frame.stamp_ns, (width, height), detections, frame.is_photo))
