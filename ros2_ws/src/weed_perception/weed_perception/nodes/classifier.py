"""Finds and names the plants in each frame."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from weed_msgs.msg import Detection, DetectionArray, OutlineArray, Suspect

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.topics import DETECTIONS_RUN, DETECTIONS_TOPIC, OUTLINES
from weed_core.config.settings import build
from weed_core.detection.annotate import annotate
from weed_core.detection.detections import Detections
from weed_core.detection.portrait import portrait
from weed_core.imaging.frame import Frame
from weed_core.pipeline import CROWDED, CROWDED_ADVICE, Pipeline, PipelineSettings
from weed_core.robot.lifecycle import PAUSED
from weed_core.robot.node_settings import RecordingSettings
from weed_core.robot.preview import NEW_RUN, PAUSE, PREVIEW, STILL, draw_preview
from weed_core.runs.appearance import AppearanceMatcher
from weed_core.runs.frame_samples import JPEG_QUALITY
from weed_core.runs.unknown_rate import UnknownRateMonitor
from weed_core.runs.writing import RunWriter
from weed_perception.nodes.preview import JpegPublisher
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import RESULTS_DEPTH, FrameConsumer
from weed_perception.transport.channel import Channel
from weed_perception.transport.conversions import (
    detections_message,
    outlines_message,
    suspect_message,
)
from weed_perception.transport.following import LATCHED

_CHANGEABLE = ("model", "crop", "watch")
_PLANTS_FOR_ADVICE = 500
# With a fault, the mapper counts the ground as unseen and the sprayer closes.
_PAUSED = Detections(np.zeros(0, np.int64), np.zeros((0, 4), np.int32), [], fault=PAUSED)


class ClassifierNode(FrameConsumer):
    def __init__(self, channel: Channel) -> None:
        super().__init__("classifier", channel)
        self._pipeline = self._wanted = self._load(declare(self, PipelineSettings, _CHANGEABLE))
        self._unknown_rate = UnknownRateMonitor(_PLANTS_FOR_ADVICE)
        self._tiles_seen = AppearanceMatcher()
        self._recording = declare(self, RecordingSettings)
        self._run = self._open_run()
        self._closer = ThreadPoolExecutor(1)  # of runs, whose grouping can take seconds
        self._wants_new_run = self._was_paused = False
        self._runs = self.create_publisher(String, DETECTIONS_RUN, LATCHED)
        self._is_announced = False
        self._outlines = self.create_publisher(OutlineArray, OUTLINES, RESULTS_DEPTH)
        self._detections = self.create_publisher(DetectionArray, DETECTIONS_TOPIC, RESULTS_DEPTH)
        self._annotated = channel.publisher(self, "weeds/image_annotated")
        self._suspects = self.create_publisher(Suspect, "weeds/suspects", RESULTS_DEPTH)
        self._viewers = (
            JpegPublisher(self, PREVIEW, draw_preview, quality=70, max_rate_hz=15),
            JpegPublisher(self, STILL, lambda pixels, _: pixels, JPEG_QUALITY, max_rate_hz=4),
        )
        self.create_service(Trigger, NEW_RUN, self._ask_for_new_run)
        self.create_service(SetBool, PAUSE, self._pause)
        self.add_on_set_parameters_callback(self._change)

    def warning(self) -> str:
        run_fault = self._run.fault or self._run.warning if self._run else ""
        faults = (model.network.fault for model in self._pipeline.detector.models)
        return run_fault or next(filter(None, faults), "") or self._unknown_rate.advice()

    def values(self) -> dict[str, object]:
        return {"backend": self._pipeline.model.backend}

    def work(self) -> None:
        try:
            super().work()
        finally:
            for viewer in self._viewers:
                viewer.close()
            self._close(self._run)
            self._closer.shutdown()

    def process(self, frame: Frame) -> None:
        if (wanted := self._wanted) is not self._pipeline:
            self._swap(wanted, frame)
        if self._wants_new_run:
            self._closer.submit(self._close, self._run)
            self._run, self._is_announced, self._wants_new_run = self._open_run(), False, False
        detections = self._detect(frame)
        if not self._is_announced:
            self._announce_run(frame)
        self._detections.publish(message := detections_message(frame, detections))
        if self._outlines.get_subscription_count():
            self._outlines.publish(outlines_message(message.header, detections))
        self.count(frame)
        if detections.fault == CROWDED:
            self.refuse(WeedscoutError(f"frames are {CROWDED_ADVICE}"))
        self._unknown_rate.count(detections.names)
        new = {plant.id for plant in detections.newly_settled()}
        for plant, box in zip(message.detections, detections.boxes.tolist(), strict=True):
            if plant.role == Detection.SUSPECTED and plant.id in new:
                picture = self._pipeline.cut(frame.pixels, box)
                # A tile has a new id in each frame.
                if not detections.are_tiles or self._tiles_seen.is_new(picture):
                    self._suspects.publish(
                        suspect_message(message.header, plant, portrait(picture))
                    )
        if self._annotated.subscribers:
            self._annotated.publish(replace(frame, pixels=annotate(frame.pixels, detections)))
        for viewer in self._viewers:
            viewer.offer(frame, detections)
        if self._run and detections is not _PAUSED:
            self._run.write(frame, detections)

    def pass_over(self, frame: Frame) -> None:
        """The picture goes on, for aiming the camera."""
        self.process(frame)

    def _detect(self, frame: Frame) -> Detections:
        was_paused, self._was_paused = self._was_paused, self.is_paused
        if self._was_paused:
            return _PAUSED
        if was_paused:  # A photo ends all tracks, whose plants may be far away by now.
            self._pipeline.process(replace(frame, is_photo=True))
        return self._pipeline.process(frame)

    def _open_run(self) -> RunWriter | None:
        recording = self._recording
        if not recording.run_dir:
            return None
        folder = Path(recording.run_dir).expanduser()
        return RunWriter(folder, self._pipeline, recording.save_pictures, recording.keep_mb)

    def _close(self, run: RunWriter | None) -> None:
        if run and run.has_begun:
            run.close()
            self.get_logger().info(run.summary())

    def _ask_for_new_run(self, _: Any, response: Any) -> Any:
        self._wants_new_run = response.success = self._run is not None
        response.message = "" if response.success else "run_dir is empty, so no run is saved"
        return response

    def _pause(self, request: Any, response: Any) -> Any:
        self.set_paused(request.data)
        response.success = True
        return response

    def _announce_run(self, frame: Frame) -> None:
        """Also without a run, since it tells the mapper that ids start anew."""
        if self._run:
            self._run.begin(frame)
        if not self._run or self._run.has_begun:
            self._runs.publish(String(data=str(self._run.folder.absolute()) if self._run else ""))
            self._is_announced = True

    def _load(self, settings: PipelineSettings) -> Pipeline:
        pipeline = Pipeline(settings, self._note, is_lasting=True)
        for model in pipeline.detector.models:
            self._note(f"the back end for {model.path.name} is {model.backend}")
        return pipeline

    def _note(self, message: str) -> None:
        self.get_logger().info(message)

    def _change(self, parameters: list[Parameter]) -> SetParametersResult:
        """Loads on the executor's thread, so the old model names plants until the new one can."""
        given = {p.name: p.value for p in parameters if p.name in _CHANGEABLE}
        try:
            if given:
                settings = build(PipelineSettings, asdict(self._wanted.settings) | given)
                pipeline = self._load(settings)
                for model in pipeline.detector.models:
                    model.try_out()
                if self._run and pipeline.names_tiles != self._wanted.names_tiles:
                    raise WeedscoutError("one run cannot hold both plants and tiles: restart")
                self._wanted = pipeline
        except (WeedscoutError, OSError) as error:
            self.get_logger().warning(f"nothing changed: {describe(error)}")
            return SetParametersResult(successful=False, reason=describe(error))
        return SetParametersResult(successful=True)

    def _swap(self, pipeline: Pipeline, frame: Frame) -> None:
        pipeline.take_over(self._pipeline)
        self._pipeline, self._unknown_rate = pipeline, UnknownRateMonitor(_PLANTS_FOR_ADVICE)
        if self._run:
            self._run.change(pipeline, frame)
        self.get_logger().info(f"{pipeline.model.path} names the plants from frame {frame.index}")
