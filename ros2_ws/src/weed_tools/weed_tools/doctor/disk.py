"""The folders that the robot writes to."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from weed_core.common.files import is_empty_folder
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.robot.node_settings import RecorderSettings, RecordingSettings
from weed_core.runs.writing import MIN_FREE
from weed_core.sources.v4l2_controls import CaptureSettings
from weed_core.telemetry.robot import LinkSettings
from weed_core.telemetry.vitals import AlarmSettings
from weed_tools.doctor.findings import FAILURE, NOT_SET_UP, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot, path_of

# As docs/reference/run-folder.md measures them, with ten plants in view.
_LINE_BYTES, _PICTURE_BYTES_PER_S = 1000, 360_000
_JPEG_BYTES_PER_PIXEL = 0.4  # where the camera gave no frame to measure
_OUTBOX_FLOOR_MB = 10
_A_DAYS_WORK_H = 8


class _Folder(NamedTuple):
    parameter: str
    path: Path
    floor_mb: float  # it stops growing with this much left
    bytes_per_s: float

    @property
    def existing(self) -> Path:
        path = self.path.absolute()
        return next(folder for folder in (path, *path.parents) if os.path.lexists(folder))


def check_disk(robot: Robot) -> Iterator[Finding]:
    run, recorder, asked = robot[RecordingSettings], robot[RecorderSettings], robot[CaptureSettings]
    fps, folders = robot.measured("camera_fps") or asked.fps, []
    if run.run_dir:
        rate = fps * _LINE_BYTES + run.save_pictures * _PICTURE_BYTES_PER_S
        folders.append(_Folder("run_dir", path_of(run.run_dir), MIN_FREE / 1e6, rate))
    else:
        yield Finding("disk", NOT_SET_UP, "no run is saved", robot.set("run_dir"))
    if recorder.record and not recorder.bag_dir.strip():
        yield Finding("disk", FAILURE, "the bag has no folder", robot.set("bag_dir"))
    elif recorder.record:
        guess = _JPEG_BYTES_PER_PIXEL * asked.width * asked.height
        rate = fps * (robot.measured("jpeg_bytes") or guess)
        folders.append(_Folder("bag_dir", path_of(recorder.bag_dir), recorder.min_free_mb, rate))
    if robot[RadioSettings].radio != "none":
        outbox = path_of(robot[LinkSettings].outbox_dir)
        folders.append(_Folder("outbox_dir", outbox, _OUTBOX_FLOOR_MB, 0))
    for folder in folders:
        yield _unwritable(robot, folder) or _room(robot, folder, folders)


def _unwritable(robot: Robot, folder: _Folder) -> Finding | None:
    place = folder.existing
    # A run or bag whose name is taken goes beside it.
    if place == folder.path.absolute() and folder.bytes_per_s and _is_taken(place):
        place = place.resolve().parent
    try:
        with tempfile.TemporaryFile(dir=place, buffering=0) as file:
            file.write(b"?")
    except OSError as error:
        remedy = robot.set(f"{folder.parameter} to another folder")
        if isinstance(error, PermissionError):  # never a folder above: that may be /mnt or /
            own = shlex.quote(str(folder.path.parent if folder.bytes_per_s else folder.path))
            if len(Path(own).parts) > 2:
                remedy += f", or make this one yours: sudo install -d -o $USER {own}"
        cause = f"{folder.path} cannot be written in {place}: {error.strerror}"
        return Finding("disk", FAILURE, cause, remedy)
    return None


def _is_taken(path: Path) -> bool:
    return not (os.access(path, os.R_OK) and is_empty_folder(path))


def _room(robot: Robot, folder: _Folder, folders: list[_Folder]) -> Finding:
    free_mb = shutil.disk_usage(folder.existing).free / 1e6
    message = f"{folder.path} has {free_mb / 1000:.1f} GB free"
    remedy = robot.set(f"{folder.parameter} to a larger disk, or delete old runs and bags")
    if free_mb <= folder.floor_mb:
        cause = f"{message}, and it needs more than {folder.floor_mb:.0f} MB"
        return Finding("disk", FAILURE, cause, remedy)
    values, is_short = {"free_mb": free_mb}, free_mb < robot[AlarmSettings].nearly_full_mb
    if folder.bytes_per_s:
        disk = folder.existing.lstat().st_dev
        rate = sum(f.bytes_per_s for f in folders if f.existing.lstat().st_dev == disk)
        hours = (free_mb - folder.floor_mb) * 1e6 / rate / 3600
        message += f", for about {hours:.1f} hours of driving"
        values, is_short = values | {"hours": hours}, is_short or hours < _A_DAYS_WORK_H
    return Finding("disk", WARNING if is_short else OK, message, remedy if is_short else "", values)
