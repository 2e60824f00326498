"""Finds and names the plants in each frame."""

from dataclasses import dataclass, replace
from pathlib import Path

from weed_msgs.msg import DetectionArray

from weed_core.frame import Frame
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.plants.annotate import annotate
from weed_core.settings import setting
from weed_core.survey.run import RunWriter
from weed_perception.channel import Channel
from weed_perception.conversions import detections_message
from weed_perception.parameters import declare
from weed_perception.stage import RESULTS_DEPTH, FrameConsumer

DETECTIONS_TOPIC = "weeds/detections"


@dataclass(frozen=True)
class RecordingSettings:
    run_dir: str = setting("", "A new folder to save the detections in; empty saves nothing.")
    save_pictures: bool = setting(True, "Save annotated pictures in run_dir too.")


class ClassifierNode(FrameConsumer):
    def __init__(self, channel: Channel) -> None:
        super().__init__("classifier", channel)
        self._pipeline = Pipeline(declare(self, PipelineSettings))
        recording = declare(self, RecordingSettings)
        self._run = None
        if recording.run_dir:
            folder = Path(recording.run_dir).expanduser()
            self._run = RunWriter(folder, self._pipeline, recording.save_pictures)
        self._detections = self.create_publisher(DetectionArray, DETECTIONS_TOPIC, RESULTS_DEPTH)
        self._annotated = channel.publisher(self, "weeds/image_annotated")

    def work(self) -> None:
        try:
            super().work()
        finally:
            if self._run and self._run.frames:
                self._run.close()
                self.get_logger().info(self._run.summary())

    def process(self, frame: Frame) -> None:
        detections = self._pipeline(frame.pixels)
        self._detections.publish(detections_message(frame, detections))
        self.count(frame)
        if self._annotated.subscribers:
            self._annotated.publish(replace(frame, pixels=annotate(frame.pixels, detections)))
        if self._run:
            self._run.write(frame, detections)
