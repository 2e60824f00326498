"""Telling what kind of source a user means."""

import re
import time
from collections.abc import Collection, Sequence
from pathlib import Path

from weed_core.bags.files import METADATA, format_of, storage_files
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import is_photo
from weed_core.sources.base import ClockNs, Source
from weed_core.sources.live import GStreamerPipeline, NetworkStream
from weed_core.sources.recorded import PhotoSource, Video
from weed_core.sources.simulated import SimulatedCamera
from weed_core.sources.v4l2 import V4l2Camera
from weed_core.sources.v4l2_controls import CaptureSettings

SIMULATED = "simulated"
_TOPIC_PREFIX = "topic:"


def open_source(
    name: str,
    settings: CaptureSettings,
    clock_ns: ClockNs = time.time_ns,
    topics: Collection[str] = (),
    bag_stamp_offset_s: float = 0.0,
    extra_cameras: Sequence[str] | None = (),
) -> Source:
    """The last three are as for a Bag."""
    if not name:
        raise WeedscoutError(
            "the source is empty: name a camera, a stream, a video, a bag or photos"
        )
    if name == SIMULATED:
        return SimulatedCamera(settings.width, settings.height, settings.fps, clock_ns)
    path = Path(name).expanduser()
    if not _exists(path):
        if re.search(r"!\s*appsink", name):
            return GStreamerPipeline(name, clock_ns)
        if re.match(r"\w+://", name):
            return NetworkStream(name, clock_ns)
        if name.isdecimal():
            path = Path(f"/dev/video{name}")
    if is_bag(path):
        from weed_core.sources.bag import Bag  # rosbags' readers are slow to import

        return Bag(path, topics, bag_stamp_offset_s, extra_cameras)
    if path.is_dir() or is_photo(path):
        return PhotoSource(path)
    if path.is_file():
        return Video(path)
    if path.is_relative_to("/dev"):
        return V4l2Camera(path, settings, clock_ns)
    if name.startswith(_TOPIC_PREFIX):
        raise WeedscoutError(f"{name} needs ROS: give it to robot.launch.py as the source")
    raise WeedscoutError(f"{name} does not exist")


def is_bag(path: Path) -> bool:
    if not _exists(path):
        return False
    if not path.is_dir():
        return path.name == METADATA or format_of(path) is not None
    # A folder of photos stays one if a bag has strayed into it.
    return bool(storage_files(path)) and (
        (path / METADATA).exists() or not any(map(is_photo, path.iterdir()))
    )


def topic_named(name: str) -> str | None:
    """The topic, if `name` is "topic:NAME" or an absolute name that cannot be a path here."""
    if name.startswith(_TOPIC_PREFIX):
        return name.removeprefix(_TOPIC_PREFIX)
    if re.fullmatch(r"(/[A-Za-z_]\w*)+", name) and not Path(*Path(name).parts[:2]).exists():
        return name
    return None


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:  # a pipeline can be longer than a file name may be
        return False
