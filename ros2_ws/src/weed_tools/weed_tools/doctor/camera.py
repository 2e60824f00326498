"""The source: whether it opens, and what it really gives."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from weed_core.common.cameras import FIRST_CAMERA, under
from weed_core.common.errors import BadImageError, WeedscoutError, describe
from weed_core.common.topics import CAMERA_INFO
from weed_core.geometry.calibration import calibration_for
from weed_core.imaging.frame import Frame
from weed_core.robot.node_settings import CameraSettings
from weed_core.sources.base import Source
from weed_core.sources.opening import SIMULATED, is_bag, open_source, topic_named
from weed_core.sources.simulated import SimulatedCamera
from weed_core.sources.v4l2 import V4l2Camera
from weed_core.sources.v4l2_controls import CaptureSettings
from weed_tools.doctor.devices import forbidden, in_use
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, OK, WARNING, Finding
from weed_tools.doctor.picture import check_picture
from weed_tools.doctor.robot import Robot, path_of

# Exposure takes a moment to settle, and a stream starts with a burst.
SETTLING_S, WATCHING_S = 1.0, 1.0
_MIN_FRAMES, _RECORDED_FRAMES, _MAX_DAMAGED = 3, 10, 30
_MIN_RATE_SHARE = 0.85
_LIST_CAMERAS = "Plug it in, or correct source. To list the cameras: v4l2-ctl --list-devices"


class _Watch(NamedTuple):
    before: Frame  # the newest that differs from the last, since some cameras repeat frames
    last: Frame
    fps: float | None
    damaged: int
    lens: Any  # a bag's camera_info


def open_camera(robot: Robot) -> Source:
    settings = robot[CameraSettings]
    topics = settings.bag_topics.split(",")
    return open_source(
        settings.source, robot[CaptureSettings], topics=topics, extra_cameras=robot.extra_cameras
    )


def check_camera(robot: Robot) -> Iterator[Finding]:
    if _shares_source(robot):
        cause = f"two cameras have the source {robot[CameraSettings].source}"
        yield Finding("camera", FAILURE, cause, robot.set("a source of its own"))
        return
    if (topic := topic_named(robot[CameraSettings].source)) is not None:
        cause = f"{topic} is a topic, which cannot be read without ROS"
        yield Finding("camera", NOT_CHECKED, cause, f"With its driver on: ros2 topic hz {topic}")
        return
    source = None
    try:
        with closing(source := open_camera(robot)):
            watch = _watch(source, robot.camera if source.extra_cameras else FIRST_CAMERA)
    except (WeedscoutError, OSError) as error:
        yield _why_not(robot, source, describe(error))
        yield Finding("picture", NOT_CHECKED, "there is no frame for exposure and focus")
        return
    yield from _describe(robot, source, watch)
    yield from check_picture(robot, watch.before, watch.last)


def _shares_source(robot: Robot) -> bool:
    """With a camera before it. A bag holds the frames of all."""
    source = robot[CameraSettings].source
    earlier = takewhile(robot.camera.__ne__, robot.cameras)
    is_shared = any(robot.for_camera(name)[CameraSettings].source == source for name in earlier)
    return is_shared and source != SIMULATED and not is_bag(path_of(source))


def _watch(source: Source, camera: str) -> _Watch:
    before = last = lens = None
    stamps_ns: list[int] = []
    damaged, from_s = 0, 0.0
    while len(stamps_ns) < (_MIN_FRAMES if source.live else _RECORDED_FRAMES) or (
        source.live and monotonic() < from_s + WATCHING_S
    ):
        try:
            if (frame := source.read()) is None:
                break
        except BadImageError:
            if (damaged := damaged + 1) >= _MAX_DAMAGED:
                raise
            continue
        lens = dict(frame.messages).get(under(camera, CAMERA_INFO), lens)
        if frame.camera != camera:
            continue
        if not last:
            from_s = monotonic() + SETTLING_S * source.live
        elif frame.pixels[::16].tobytes() != last.pixels[::16].tobytes():
            before = last
        last = frame
        if monotonic() >= from_s:
            stamps_ns.append(frame.stamp_ns)
    if not last:
        raise WeedscoutError(f"{source.description} has no readable frame")
    span_s = 0 if last.is_photo else (stamps_ns[-1] - stamps_ns[0]) / 1e9
    fps = (len(stamps_ns) - 1) / span_s if span_s > 0 else None
    return _Watch(before or last, last, fps, damaged, lens)


def _why_not(robot: Robot, source: Source | None, cause: str) -> Finding:
    if not isinstance(source, V4l2Camera):
        return Finding("camera", FAILURE, cause, robot.set("source to one that can be read"))
    if os.path.exists(device := source.device):  # noqa: PTH110 (Path's raises where it may not look)
        remedy = f"See what it gives, and who has it: v4l2-ctl -d {device} -D; sudo fuser {device}"
        fault = forbidden("camera", device, "video") or in_use("camera", device)
        return fault or Finding("camera", FAILURE, cause, remedy)
    others = sorted(Path(robot.root, "dev/v4l/by-id").glob("*index0"))
    cause += f"; these are: {', '.join(map(str, others))}" if others else ""
    return Finding("camera", FAILURE, cause, _LIST_CAMERAS)


def _describe(robot: Robot, source: Source, watch: _Watch) -> Iterator[Finding]:
    asked, (height, width) = robot[CaptureSettings], watch.last.pixels.shape[:2]
    values: dict[str, Any] = {"frame_size": (width, height), "is_recording": not source.live}
    message = f"{source.description} gives {width}x{height}"
    if watch.fps:
        message, values["camera_fps"] = f"{message} at {watch.fps:.1f} fps", watch.fps
    extra = source.extra_cameras.get(robot.camera)
    if mounting := extra.mounting if extra else source.mounting:
        values["recorded_mounting"] = asdict(mounting)
    if watch.lens and watch.lens.k[0] > 0:
        whole = calibration_for(watch.lens, (watch.lens.width, watch.lens.height))
        if lens := calibration_for(watch.lens, (width, height)) or whole:
            values["recorded_calibration"] = asdict(lens)
    faults = []
    if isinstance(source, V4l2Camera):
        modes = f"Ask for what it offers: v4l2-ctl -d {source.device} --list-formats-ext -l"
        if asked.max_exposure_ms and "max_exposure_ms" not in source.warning:
            values["exposure_ms"] = asked.max_exposure_ms
        if source.warning:
            faults.append((source.warning, modes))
        is_explained = " fps " in source.warning
        if watch.fps and watch.fps < _MIN_RATE_SHARE * asked.fps and not is_explained:
            cause = f"it is slower than {asked.fps:g} fps: the light is dim, or its USB is too slow"
            faults.append((cause, robot.set("max_exposure_ms: 4.0 and mjpeg: true")))
    elif isinstance(source, SimulatedCamera):
        faults.append(("no real camera is used", robot.set("source")))
    elif source.warning:
        faults.append((source.warning, "The frames that it does hold can be used"))
    if watch.damaged:
        remedy = "Check its cable and power" if source.live else "Copy the recording again"
        faults.append((f"{watch.damaged} frames were damaged", remedy))
    yield Finding("camera", OK, message, values=values)
    yield from (Finding("camera", WARNING, *fault) for fault in faults)
