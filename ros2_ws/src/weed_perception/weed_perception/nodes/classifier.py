"""Finds and names the plants in each frame."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, replace

from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from weed_msgs.msg import Detection, DetectionArray, OutlineArray, Suspect

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.health import PAUSED
from weed_core.common.topics import DETECTIONS_2D, DETECTIONS_TOPIC, OUTLINES
from weed_core.config.settings import build
from weed_core.detection.annotate import annotate
from weed_core.detection.detections import Detections
from weed_core.detection.portrait import portrait
from weed_core.imaging.frame import Frame
from weed_core.mapping.cameras import with_own_ids
from weed_core.mapping.map_builder import nothing_seen
from weed_core.pipeline import CROWDED, CROWDED_ADVICE, Pipeline, PipelineSettings
from weed_core.robot.node_settings import RecordingSettings
from weed_core.robot.preview import PREVIEW, STILL, draw_preview
from weed_core.runs.appearance import AppearanceMatcher
from weed_core.runs.frame_samples import JPEG_QUALITY
from weed_core.runs.unknown_rate import UnknownRateMonitor
from weed_core.runs.writing import RunWriter, describe_camera
from weed_perception.nodes.preview import JpegPublisher
from weed_perception.nodes.run_sharing import RunMember
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import RESULTS_DEPTH, CameraSlot, FrameConsumer
from weed_perception.transport.channel import Channel
from weed_perception.transport.conversions import (
    detections_message,
    outlines_message,
    suspect_message,
)
from weed_perception.transport.vision import DETECTIONS_KIND, vision_message

_CHANGEABLE = ("model", "crop", "watch")
_PLANTS_FOR_ADVICE = 500
_MAX_UNSAVED_FRAMES = 4
_PAUSED = nothing_seen(PAUSED)
_ANNOTATED = "weeds/image_annotated"


class ClassifierNode(FrameConsumer):
    def __init__(self, channel: Channel, slot: CameraSlot) -> None:
        super().__init__("classifier", channel, slot)
        self._camera_number = channel.cameras.index(slot.name)
        self._pipeline = self._wanted = self._load(declare(self, PipelineSettings, _CHANGEABLE))
        self._unknown_rate = UnknownRateMonitor(_PLANTS_FOR_ADVICE)
        self._tiles_seen = AppearanceMatcher()
        self._recording = declare(self, RecordingSettings)
        self._member = RunMember(self, self._recording.run_dir)
        self._run: RunWriter | None = None
        # Saving a keyframe's photos takes as long as detecting them, and a memory card may stall.
        self._saver, self._unsaved = ThreadPoolExecutor(1), deque[Future[object]]()
        self._closer = ThreadPoolExecutor(1)  # of runs, whose grouping can take seconds
        self._has_joined = self._was_paused = False
        self._outlines = self.create_publisher(OutlineArray, OUTLINES, RESULTS_DEPTH)
        self._detections = self.create_publisher(DetectionArray, DETECTIONS_TOPIC, RESULTS_DEPTH)
        self._annotated = channel.publisher(self, _ANNOTATED)
        self._standard = DETECTIONS_KIND and self.create_publisher(
            DETECTIONS_KIND, DETECTIONS_2D, RESULTS_DEPTH
        )
        self._suspects = self.create_publisher(Suspect, "weeds/suspects", RESULTS_DEPTH)
        self._viewers = (
            JpegPublisher(self, PREVIEW, draw_preview, quality=70, max_rate_hz=15),
            JpegPublisher(self, STILL, lambda pixels, _: pixels, JPEG_QUALITY, max_rate_hz=4),
            JpegPublisher(self, f"{_ANNOTATED}/compressed", annotate, quality=80, max_rate_hz=15),
        )
        if not slot.first:
            self.offer_pause()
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
            self._await_saving()
        finally:
            self._saver.shutdown()
            for viewer in self._viewers:
                viewer.close()
            self._close(self._run)
            self._closer.shutdown()

    def process(self, frame: Frame) -> None:
        if (wanted := self._wanted) is not self._pipeline:
            self._swap(wanted, frame)
        self._follow_the_run(frame)
        detections = self._detect(frame)
        self._detections.publish(message := detections_message(frame, detections))
        if not detections.is_carried and self._outlines.get_subscription_count():
            self._outlines.publish(outlines_message(message.header, detections))
        if self._standard and self._standard.get_subscription_count() and not detections.fault:
            self._standard.publish(vision_message(message.header, detections))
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
            self._await_saving(_MAX_UNSAVED_FRAMES - 1)
            self._unsaved.append(self._saver.submit(self._run.write, frame, detections))

    def pass_over(self, frame: Frame) -> None:
        """The picture goes on, for aiming the camera."""
        self.process(frame)

    def _await_saving(self, frames_left: int = 0) -> None:
        """Raises what saving has raised."""
        while self._unsaved and (len(self._unsaved) > frames_left or self._unsaved[0].done()):
            self._unsaved.popleft().result()

    def _detect(self, frame: Frame) -> Detections:
        was_paused, self._was_paused = self._was_paused, self.is_paused
        if self._was_paused:
            return _PAUSED
        if was_paused:  # A photo ends all tracks, whose plants may be far away by now.
            self._pipeline.process(replace(frame, is_photo=True))
        return with_own_ids(self._pipeline.process(frame), self._camera_number)

    def _follow_the_run(self, frame: Frame) -> None:
        if not self._has_joined:
            self._has_joined = True
            self._member.join(describe_camera(self._pipeline, frame.origin))
        if (home := self._member.home) and not (self._run and self._run.home is home):
            self._await_saving()
            self._closer.submit(self._close, self._run)
            pictures, keep_mb = self._recording.save_pictures, self._recording.keep_mb
            self._run = RunWriter(home, self._pipeline, pictures, keep_mb, camera=self.slot.name)
            self._run.begin(frame)

    def _close(self, run: RunWriter | None) -> None:
        if run and run.has_begun:
            run.close()
            self.get_logger().info(run.summary())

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
                if self._run and pipeline.detector.gives_tiles != self._wanted.detector.gives_tiles:
                    raise WeedscoutError("one run cannot hold both plants and tiles: restart")
                self._pass_on(parameters)
                self._wanted = pipeline
        except (WeedscoutError, OSError) as error:
            self.get_logger().warning(f"nothing changed: {describe(error)}")
            return SetParametersResult(successful=False, reason=describe(error))
        return SetParametersResult(successful=True)

    def _pass_on(self, parameters: list[Parameter]) -> None:
        """The other cameras follow the first, unless they have a value of their own."""
        for extra in self.extras.values():
            shared = [
                new
                for new in parameters
                if new.name in _CHANGEABLE
                and extra.get_parameter(new.name).value == self.get_parameter(new.name).value
            ]
            if not (result := extra.set_parameters_atomically(shared)).successful:
                raise WeedscoutError(f"for the camera {extra.slot.name}, {result.reason}")

    def _swap(self, pipeline: Pipeline, frame: Frame) -> None:
        pipeline.take_over(self._pipeline)
        self._pipeline, self._unknown_rate = pipeline, UnknownRateMonitor(_PLANTS_FOR_ADVICE)
        if self._run:
            self._await_saving()
            self._run.change(pipeline, frame)
        self.get_logger().info(f"{pipeline.model.path} names the plants from frame {frame.index}")
