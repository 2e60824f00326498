"""A simulated drive, written as a bag with its truth."""

import heapq
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from weed_core.bags.building import OPTICAL_FRAME, TreeFrames, jpeg_image, mounting_transforms
from weed_core.bags.writer import JPEG_IMAGE, BagWriter
from weed_core.common.cameras import frame_for, under
from weed_core.common.errors import WeedscoutError
from weed_core.common.parallel import ahead
from weed_core.common.topics import CAMERA_INFO, TF_STATIC
from weed_core.config.settings import build
from weed_core.geometry.mounting import Mounting
from weed_sim.earth import FieldSite
from weed_sim.instruments import START_NS, Record, fixes, odometry, stamp_ns_at, weather
from weed_sim.route import PlannedRoute
from weed_sim.scene import MOUNTING, SimulatedScene
from weed_sim.settings import DriveSettings
from weed_sim.stock import Stock, drawn_stock
from weed_sim.truth import GEOMETRY_FILE, TRUTH_FILE, TrueGeometry, TruthWriter

__all__ = ["MOUNTING", "TRUTH_FILE", "DriveSettings", "SimulatedDrive", "simulate_drive"]

_FIRST_FRAME_S = 0.013  # out of step with the odometry
_JPEG_QUALITY, _JPEG_BYTES_PER_PIXEL = 85, 0.35

Progress = Callable[[range], Iterable[int]]


@dataclass(frozen=True)
class SimulatedDrive:
    frames: int
    plants: int
    duration_s: float


def simulate_drive(
    bag: Path,
    settings: DriveSettings,
    stock: Stock | None = None,
    mounting: Mounting = MOUNTING,
    progress: Progress = iter,
) -> SimulatedDrive:
    """Plants are drawn unless `stock` is given. `bag` appears only when it is whole."""
    route = PlannedRoute(build(DriveSettings, asdict(settings)))
    frames = range(1 + int(max(0, route.duration_s - _FIRST_FRAME_S) * settings.fps))
    if os.path.lexists(bag):
        raise WeedscoutError(f"{bag} already exists; name a new folder")
    bag.parent.mkdir(parents=True, exist_ok=True)
    needed = (
        settings.cameras * len(frames) * settings.width * settings.height * _JPEG_BYTES_PER_PIXEL
    )
    if needed > (free := shutil.disk_usage(bag.parent).free):
        raise WeedscoutError(
            f"this drive needs about {needed / 1e9:.1f} GB of disk; {free / 1e9:.1f} GB is free"
        )
    with tempfile.TemporaryDirectory(".partial", ".", bag.parent) as scratch:
        made = Path(scratch, bag.name)
        plants = _record(made, frames, progress, settings, stock or drawn_stock(), mounting)
        made.rename(bag)
    return SimulatedDrive(len(frames), plants, route.duration_s)


def _record(
    folder: Path,
    frames: range,
    progress: Progress,
    settings: DriveSettings,
    stock: Stock,
    mounting: Mounting,
) -> int:
    # Each has random numbers of its own, so that changing one leaves the others as they were.
    tracks, sky, air = np.random.default_rng([settings.seed, 1]).spawn(3)
    site = FieldSite(settings.latitude, settings.longitude, settings.heading_deg)
    scene = SimulatedScene(settings, stock, mounting)
    route = scene.route
    frame_ids = {name: frame_for(name, OPTICAL_FRAME) for name in scene.cameras}

    def time_at(index: int) -> float:
        return _FIRST_FRAME_S + index / settings.fps

    def camera(truth: TruthWriter) -> Iterator[Record]:
        films = [film for *_, film in scene.cameras.values()]
        exposed = ahead([film.expose(time_at(index)) for film in films] for index in frames)
        for index, pictures in zip(progress(frames), exposed, strict=True):
            stamp_ns = stamp_ns_at(time_s := time_at(index))
            for (name, (_, optics, _)), pixels in zip(scene.cameras.items(), pictures, strict=True):
                truth.note_frame(optics, route.pose_at(time_s), stamp_ns)
                info = optics.camera_info(stamp_ns, frame_ids[name])
                yield under(name, CAMERA_INFO), stamp_ns, info
                image = jpeg_image(pixels, stamp_ns, frame_ids[name], _JPEG_QUALITY)
                yield under(name, JPEG_IMAGE), stamp_ns, image

    with (
        closing(BagWriter(folder)) as writer,
        (folder / TRUTH_FILE).open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        truth = TruthWriter(file, scene.layout, site)
        for name, mounted in scene.cameras.items():
            tree = TreeFrames(optical=frame_ids[name])
            writer.write(TF_STATIC, START_NS, mounting_transforms(mounted.mounting, tree, START_NS))
        streams = (
            odometry(route, settings.exact_poses, tracks),
            fixes(route, site, mounting, settings, sky),
            weather(route, air) if settings.weather else (),
            camera(truth),
        )
        for record in heapq.merge(*streams, key=lambda record: record[1]):
            writer.write(*record)
    TrueGeometry.of(route, truth.plants, stock).write(folder / GEOMETRY_FILE)
    return len(truth.plants)
