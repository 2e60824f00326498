"""Frames a second on this computer, the fastest safe driving speed, and the power that it takes."""

import math
import shutil
import statistics
import threading
from collections.abc import Iterator
from contextlib import closing, nullcontext
from dataclasses import replace
from itertools import islice

from weed_core.detection.region_of_interest import RegionOfInterest
from weed_core.geometry.calibration import read_calibration
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.robot.node_settings import CameraSettings, RecordingSettings
from weed_core.sources.reading import read_frames
from weed_core.sources.v4l2_controls import CaptureSettings
from weed_sim.optics import Optics
from weed_sim.scene import MOUNTING, SimulatedScene
from weed_sim.settings import DriveSettings
from weed_sim.stock import drawn_stock
from weed_tools.doctor.camera import open_camera
from weed_tools.doctor.findings import NOT_CHECKED, OK, WARNING, CannotCheckError, Finding
from weed_tools.doctor.limits import CameraCoverage, speed_limits, view_of
from weed_tools.doctor.power import metering
from weed_tools.doctor.rehearsal import Timing, held, simulated_frames, time_drive
from weed_tools.doctor.robot import Robot

SIMULATED_FRAMES = 40
_RECORDED_FRAMES = 150
_MAX_PLANTS_PER_M2 = 300.0
_ASSUMED_EXPOSURE_MS = 4.0
_LIMITS = {
    "frame_rate": ("the camera's frame rate", "raise fps, or mount the camera higher"),
    "processing": ("this computer", "use a GPU, a smaller model, or a higher camera"),
    "blur": ("motion blur", "lower max_exposure_ms, with more light or gain"),
}


def check_speed(robot: Robot) -> Iterator[Finding]:
    if not robot.measured("backend"):
        raise CannotCheckError("the model does not run")
    asked, pipeline, assumed = robot[CaptureSettings], Pipeline(robot[PipelineSettings]), []
    width, height = robot.measured("frame_size") or (asked.width, asked.height)
    if found := robot.measured("view"):
        view = CameraCoverage(**found)
    else:
        if not (mounting := robot[Mounting]).is_known:
            mounting = replace(mounting, camera_height_m=MOUNTING.camera_height_m)
        view = _simulated_view(width, height, mounting, pipeline)
        assumed.append(f"a lens of 62° at {mounting.camera_height_m:g} m")

    frames = held(_drive_at_the_limit(width, height, view, pipeline))
    has_meter = shutil.which("tegrastats")
    with metering() if has_meter else nullcontext(list[float]()) as watts:
        timings = [time_drive(frames, pipeline, Rig(MOUNTING), robot[RecordingSettings])]
    del frames
    yield _rate(timings[0], f"a simulated drive at {width}x{height}", pipeline)
    if robot.measured("is_recording"):
        timings.append(_time_recording(robot, pipeline))
        yield _rate(timings[1], "your recording", pipeline)
    frame_s = max(timing.slow_frame_s for timing in timings) * (1 + len(robot.extra_cameras))
    yield _safe_speed(robot, view, frame_s, assumed)
    if watts:
        values = {"watts": statistics.fmean(watts), "peak_watts": max(watts)}
        message = "{watts:.1f} W at that rate, and {peak_watts:.1f} W at most".format(**values)
        yield Finding("power", OK, message, values=values)
    elif has_meter:
        cause = "tegrastats shows no total that weedscout knows"
        yield Finding("power", NOT_CHECKED, cause, "Read its rails yourself: sudo tegrastats")
    else:
        yield Finding("power", NOT_CHECKED, "watts need a Jetson's tegrastats")


def _simulated_view(
    width: int, height: int, mounting: Mounting, pipeline: Pipeline
) -> CameraCoverage:
    lens = Optics(width, height, MOUNTING).camera_info(0)
    return view_of(GroundProjector(lens, mounting, RegionOfInterest(pipeline.settings.mask).window))


def _drive_at_the_limit(
    width: int, height: int, view: CameraCoverage, pipeline: Pipeline
) -> Iterator[Frame]:
    """As many plants are in view as in the robot's, and as many are new as at its top speed."""
    ours, usual = _simulated_view(width, height, MOUNTING, pipeline), DriveSettings()
    settings = replace(
        usual,
        width=width,
        height=height,
        length_m=SIMULATED_FRAMES * ours.stride_m,
        speed_m_s=ours.stride_m * usual.fps,
        plants_per_m2=min(_MAX_PLANTS_PER_M2, usual.plants_per_m2 * view.area_m2 / ours.area_m2),
    )
    return simulated_frames(SimulatedScene(settings, drawn_stock(), MOUNTING), usual.fps)


def _time_recording(robot: Robot, pipeline: Pipeline) -> Timing:
    with closing(source := open_camera(robot)):
        frames = read_frames(source, lambda _: None, threading.Event())
        kept = held(islice((f for f in frames if f.camera == robot.camera), _RECORDED_FRAMES))
    name = robot[CameraSettings].calibration
    rig = Rig(robot[Mounting], read_calibration(name) if name else None).or_else(source.mounting)
    return time_drive(kept, pipeline, rig, robot[RecordingSettings])


def _rate(timing: Timing, frames: str, pipeline: Pipeline) -> Finding:
    things = "tiles" if pipeline.detector.gives_tiles else "plants"
    message = (
        f"{timing.fps:.1f} frames a second with {pipeline.model.backend}, on {frames} "
        f"with {timing.plants_in_view:.0f} {things} in view"
    )
    if timing.plants_in_view < 1:
        remedy = "Without plants this says little: use a recording that starts among them"
        return Finding("speed", WARNING, message, remedy, timing._asdict())
    return Finding("speed", OK, message, values=timing._asdict())


def _safe_speed(robot: Robot, view: CameraCoverage, frame_s: float, assumed: list[str]) -> Finding:
    asked = robot[CaptureSettings]
    if not (fps := robot.measured("camera_fps")):
        assumed.append(f"{(fps := asked.fps):g} fps")
    if not (exposure_ms := robot.measured("exposure_ms")):
        exposure_ms = min(_ASSUMED_EXPOSURE_MS, 1000 / fps)
        assumed.append(f"an exposure of {exposure_ms:g} ms")
    limits = speed_limits(view, fps, frame_s, exposure_ms / 1000)
    binding, *others = sorted(limits, key=lambda name: limits[name])
    speed_m_s, (cause, remedy) = math.floor(100 * limits[binding]) / 100, _LIMITS[binding]
    message = f"up to {speed_m_s:.2f} m/s ({3.6 * speed_m_s:.1f} km/h), limited by {cause}; "
    message += ", and ".join(f"{_LIMITS[name][0]} allows {limits[name]:.1f}" for name in others)
    values = {"safe_speed_m_s": speed_m_s, "limited_by": binding, "limits_m_s": limits}
    if view.is_slanted and binding != "blur":
        remedy = "point the camera straight down, or use a lens that distorts less"
    remedy = f"To drive faster, {remedy}"
    if not assumed:
        return Finding("driving", OK, message, remedy, values)
    message += f". This assumes {', '.join(assumed)}"
    remedy = "For a measured figure, run it with the camera, its calibration and max_exposure_ms"
    return Finding("driving", WARNING, message, remedy, values)
