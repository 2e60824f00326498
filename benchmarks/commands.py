"""Whole commands, start-up included, on a small and a large input."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, cycle
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.measure import print_header, print_row, resident_mb
from benchmarks.taught import taught_model
from tests.support.board_camera import BoardCamera
from tests.support.command import WEEDSCOUT
from tests.support.data import DATA
from weed_core.common.roles import CROP, WEED
from weed_core.detection.opening import detect_plants
from weed_core.detection.portrait import crop_plant
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.plane import LocalPlane
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import find_photos, read_photo, write_photo
from weed_core.imaging.resize import resize
from weed_core.inference.model import Model
from weed_sim.settings import DriveSettings
from weed_tools.teaching.taps import Tap, write_taps

_MAX_S = {"--help": 0.2, "classify: 1 photo": 0.7}
_LONG_DRIVE_M = 50
_CAMERA = "--speed-m-s", 1, "--fps", 30, "--width", 1280, "--height", 720
_SETS = {
    20: (2, 10),
    100: (10, 10),
    2000: (10, 200),
    10_000: (10, 1000),
}  # classes, and photos of each


def run(photos: list[Path]) -> bool:
    print_header("Command", "s", "MB")
    is_met = True
    with tempfile.TemporaryDirectory() as scratch:
        for title, arguments in _cases(photos, Path(scratch)):
            runs = [_measure(arguments)]
            if title in _MAX_S:
                runs += [_measure(arguments) for _ in range(6)]
            seconds, megabytes = map(median, zip(*runs, strict=True))
            print_row([title, f"{seconds:.2f}", round(megabytes)])
            is_met &= seconds <= _MAX_S.get(title, seconds)
    return is_met


def _measure(arguments: list[object]) -> tuple[float, float]:
    """Seconds, and the most memory in MB."""
    start_s = time.perf_counter()
    command = [str(WEEDSCOUT), *map(str, arguments)]
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(command, stdout=output, stderr=output) as child,
    ):
        megabytes = 0.0
        while child.poll() is None:
            with suppress(OSError, ValueError):  # it is just ending
                megabytes = resident_mb(child.pid)
            time.sleep(0.005)
        output.seek(0)
        # The doctor reports what it finds on this machine.
        if child.returncode and arguments[0] != "doctor":
            raise SystemExit(output.read().decode())
    return time.perf_counter() - start_s, megabytes


def _cases(photos: list[Path], scratch: Path) -> Iterator[tuple[str, list[object]]]:
    """A case may use what the one before has made."""
    plants = [
        resize(crop_plant(frame, box), 160, 160)
        for frame in map(read_photo, photos)
        for box in detect_plants(frame).tolist()
    ]
    sets = {n: _class_folders(plants, scratch, *shape) for n, shape in _SETS.items()}
    outs = (scratch / f"out{number}" for number in count())
    one_plant = next(sets[20].glob("*/*"))
    (frames := scratch / "frames").mkdir()
    for number, photo in zip(range(200), cycle(photos)):
        (frames / f"{number}{photo.suffix}").symlink_to(photo.resolve())

    yield "--help", ["--help"]
    yield "classify: 1 photo", ["classify", one_plant]
    for n in (100, 10_000):
        yield f"classify: {n} photos", ["classify", sets[n]]
    for n in (100, 10_000):
        yield f"evaluate: {n} photos", ["evaluate", sets[n]]
    for n in (20, 2000):
        yield f"teach: {n} photos", ["teach", sets[n], "--out", f"{next(outs)}.onnx"]
    for name, source in (("1 photo", one_plant), ("100 photos", sets[100])):
        yield f"explain: {name}", ["explain", source, "--out", next(outs)]
    for name, source in (("1 frame", photos[0]), ("200 frames", frames)):
        yield f"enhance: {name}", ["enhance", source, next(outs)]
        yield f"scan: {name}", ["scan", source, "--out", next(outs)]
    for name, chosen in (("3 frames", 3), ("150 frames", 150)):
        taps = _taps(find_photos(frames)[:chosen], scratch / f"taps{chosen}.csv")
        out = f"{next(outs)}.onnx"
        yield f"teach: taps in {name}", ["teach", taps, "--crop", CROP, "--out", out]
    for field in ("maizerow", "peanut"):
        out = f"{next(outs)}.onnx"
        yield f"teach: {field}'s masks", ["teach", DATA / field, "--crop", CROP, "--out", out]
    model, plan = ["--model", taught_model("carrot")], _plan(scratch)
    for metres in (2, _LONG_DRIVE_M):
        bag, drive = scratch / f"bag{metres}", scratch / f"drive{metres}"
        yield f"simulate: {metres} m", ["simulate", "--length-m", metres, *_CAMERA, "--out", bag]
        yield f"scan: {metres} m bag", ["scan", bag, *model, "--out", drive]
        yield f"evaluate: {metres} m bag", ["evaluate", bag, *model]
        area = ["--run", drive, "--out", f"{next(outs)}.geojson"]
        yield f"sprayer area: {metres} m", ["sprayer", "area", plan, *area]
        yield f"group: {metres} m", ["group", drive]
        yield f"map: {metres} m report", ["map", drive, "--out", f"{next(outs)}.html"]
        prescription = ["--plan", plan, "--out", f"{next(outs)}.zip"]
        yield f"map: {metres} m prescription", ["map", drive, *prescription]
        yield f"station import: {metres} m", ["station", "import", drive, "--database", next(outs)]
    for width, height in ((1280, 720), (3840, 2160)):
        options = _board_photos(scratch / f"board{width}", width, height)
        yield f"calibrate camera: {height}p", ["calibrate", "camera", *options, "--out", next(outs)]
    yield "doctor", ["doctor", "--source", "simulated", "--frame", f"{next(outs)}.jpg"]


def _class_folders(plants: list[Pixels], scratch: Path, classes: int, each: int) -> Path:
    """The frames' own plants, under names that the shipped model knows but that mean nothing."""
    folder, labels = scratch / f"plants{classes * each}", Model().metadata.labels
    for number, plant in zip(range(classes * each), cycle(plants)):
        write_photo(folder / labels[number % classes] / f"{number}.jpg", plant)
    return folder


def _taps(frames: list[Path], path: Path) -> Path:
    """On each frame's ten largest plants, of which the largest pass for the crop."""
    taps = []
    for frame in frames:
        boxes = sorted(detect_plants(read_photo(frame)).tolist(), key=lambda box: -box[2] * box[3])
        for rank, (x, y, width, height) in enumerate(boxes[:10]):
            taps.append(Tap(frame, x + width // 2, y + height // 2, CROP if rank < 3 else WEED))
    write_taps(path, taps)
    return path


def _plan(folder: Path) -> Path:
    """For four hectares around the simulated drive's start."""
    start = DriveSettings()
    corners = 100 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]], float)
    ring = LocalPlane(start.latitude, start.longitude).to_lon_lat(corners).tolist()
    (folder / "field.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    plan = {"boundary": "field.geojson", "section_width_m": 0.5, "unseen_rate_l_ha": 0}
    thresholds = [{"plants_per_m2": 1, "rate_l_ha": 150}]
    (path := folder / "plan.yaml").write_text(json.dumps(plan | {"thresholds": thresholds}))
    return path


def _board_photos(folder: Path, width: int, height: int) -> list[object]:
    camera = BoardCamera(Mounting(0.7), "normal", (width, height), "a4", 0)
    for kind, views in (("flat", camera.flat_photos()), ("tilted", camera.tilted_photos())):
        for number, pixels in enumerate(views):
            write_photo(folder / kind / f"{number}.jpg", pixels)
    place = ["--forward-m", camera.first_m[0], "--left-m", camera.first_m[1]]
    square = ["--square-mm", 1000 * camera.square_m]
    return ["--flat", folder / "flat", "--tilted", folder / "tilted", *square, *place]
