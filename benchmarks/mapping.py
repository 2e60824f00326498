"""A million plants through the mapper, and their run through `weedscout map`."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import print_header, print_row, resident_mb
from tests.support.command import weedscout
from tests.support.drives import FPS, Robot, scatter
from weed_core.common.run_files import RUN_FILE
from weed_core.runs.folders import FORMAT_VERSION
from weed_sim.earth import FieldSite

_ROWS, _ROW_M, _ROW_SPACING_M = 140, 240, 1.25
_STRETCH_M = 4
_REPORTED_ROWS = (1, 14, 70, 140)
_MAX_EXPORT_S, _MAX_GROWTH = 60, 1.15


def run(photos: list[Path]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "run")).mkdir()
        (folder / RUN_FILE).write_text(json.dumps({"format_version": FORMAT_VERSION}))
        is_flat = _drive(folder)
        print_header("map", "s")
        times_s = []
        for suffix in (".gpkg", ".geojson", ".csv", ".tif", ".gpx", ".html"):
            start_s = time.perf_counter()
            weedscout("map", folder, "--out", Path(scratch, "map" + suffix))
            times_s.append(time.perf_counter() - start_s)
            print_row([suffix, times_s[-1]])
    return is_flat and max(times_s) < _MAX_EXPORT_S


def _drive(folder: Path) -> bool:
    """The times include making up each frame's detections."""
    print_header("Plants mapped", "ms a frame", "MB")
    robot = Robot([], folder, FieldSite(52, 5.6, 0), publish=lambda _: None)
    row, figures = scatter(_ROW_M, start_m=1.1), []
    for number in range(1, _ROWS + 1):
        start_s, start, heading = time.perf_counter(), robot.position, np.exp(1j * robot.yaw)
        for metres in range(0, _ROW_M, _STRETCH_M):
            near = row[np.abs(row.real - metres - _STRETCH_M / 2) < _STRETCH_M]
            robot.plants = start + heading * near
            robot.drive(_STRETCH_M)
        if number in _REPORTED_ROWS:
            figures.append(
                (1000 * (time.perf_counter() - start_s) / _ROW_M / FPS, resident_mb(peak=False))
            )
            print_row([robot.mapper.map_builder.published, f"{figures[-1][0]:.2f}", figures[-1][1]])
        robot.plants, side = row[:0], 90 if number % 2 else -90
        robot.turn(side)
        robot.drive(_ROW_SPACING_M)
        robot.turn(side)
    robot.mapper.close()
    return bool((np.divide(figures[-1], figures[1]) < _MAX_GROWTH).all())
