"""Timing the robot's work on frames that are already in memory."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weed_core.common import topics
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.pipeline import Pipeline
from weed_core.robot.node_settings import RecordingSettings
from weed_core.runs.scanning import FrameMapper
from weed_core.runs.writing import RunWriter
from weed_sim.instruments import odometry, stamp_ns_at
from weed_sim.scene import SimulatedScene

MIN_TIMED_S = 3.0
_MAX_TIMED_S, _MIN_FRAMES = 30.0, 6
_MAX_HELD_BYTES = 300 * 10**6
_SLOW_PERCENTILE = 90


class Timing(NamedTuple):
    fps: float
    slow_frame_s: float
    plants_in_view: float


def simulated_frames(scene: SimulatedScene, fps: float) -> Iterator[Frame]:
    """With the messages that a bag's frames would bring."""
    records = odometry(scene.route, True, np.random.default_rng(0))
    poses = [record for record in records if record[0] == topics.ODOMETRY]
    for index in range(1 + int(scene.route.duration_s * fps)):
        stamp_ns, next_ns = stamp_ns_at(index / fps), stamp_ns_at((index + 1) / fps)
        messages = [(topics.CAMERA_INFO, scene.optics.camera_info(stamp_ns))]
        messages += [(topic, pose) for topic, at_ns, pose in poses if stamp_ns <= at_ns < next_ns]
        pixels = scene.film.expose(index / fps)
        yield Frame(pixels, index, stamp_ns, origin="simulated", messages=tuple(messages))


def held(frames: Iterable[Frame]) -> list[Frame]:
    """The first of them, as far as a small computer has room."""
    kept: list[Frame] = []
    for frame in frames:
        kept.append(frame)
        if len(kept) >= max(_MIN_FRAMES, _MAX_HELD_BYTES // frame.pixels.nbytes):
            break
    return kept


def time_drive(frames: list[Frame], pipeline: Pipeline, rig: Rig, run: RecordingSettings) -> Timing:
    """Drives them again and again. A drive's first frame names every plant, and is not counted."""
    times_s: list[float] = []
    plants = 0
    while sum(times_s) < MIN_TIMED_S or not times_s:
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(_mapper(Path(scratch), pipeline, rig, run)) as mapper,
        ):
            for index, frame in enumerate(frames):
                start_s = time.perf_counter()
                detections = pipeline.process(frame)
                mapper.add(frame, detections)
                if index or len(frames) == 1:
                    times_s.append(time.perf_counter() - start_s)
                    plants += len(detections.names)
                if sum(times_s) > _MAX_TIMED_S:
                    break
    slow_s = float(np.percentile(times_s, _SLOW_PERCENTILE))
    return Timing(len(times_s) / sum(times_s), slow_s, plants / len(times_s))


def _mapper(scratch: Path, pipeline: Pipeline, rig: Rig, run: RecordingSettings) -> FrameMapper:
    writer = RunWriter(scratch, pipeline, run.save_pictures, run.keep_mb)
    return FrameMapper(rig, writer) if run.run_dir else FrameMapper(rig)
