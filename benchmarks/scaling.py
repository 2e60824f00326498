"""How the cost grows with the frame and its plants: through the library, on one thread."""

import math
from functools import partial
from pathlib import Path
from statistics import mean

import cv2
import numpy as np

from benchmarks.measure import as_frame, print_header, print_row
from tests.support.pictures import YELLOW_GREEN, soil
from weed_core.config.defaults import DEFAULT_MODEL
from weed_core.imaging.frame import Frame, Pixels
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.evaluation.latency import median_ms

_SIZES = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))
_PLANTS, _FRAMES = (1, 15, 100, 300), 8
_DRIVE_FRAMES, _STEP_PX = 48, 45


def run(photos: list[Path]) -> bool:
    pipeline = Pipeline(PipelineSettings(threads=1))
    classifying = Pipeline(PipelineSettings(DEFAULT_MODEL, threads=1))
    print_header("Real frames", "Plants", "Outlining ms", "With seedlings ms")
    for width, height in _SIZES:
        frames = [as_frame(photo, width, height) for photo in photos[:_FRAMES]]
        plants = float(mean(len(pipeline(pixels)) for pixels in frames))
        finding_ms = mean(median_ms(partial(pipeline, pixels), 9) for pixels in frames)
        whole_ms = mean(median_ms(partial(classifying, pixels), 5) for pixels in frames)
        print_row([f"{width}x{height}", plants, finding_ms, whole_ms])

    print_header("Drawn plants at 1080p", "Found", "Outlining ms", "On a drive ms")
    each_ms = []
    for count in _PLANTS:
        pixels = _with_plants(count)
        whole_ms = median_ms(partial(pipeline, pixels), 5)
        drive_ms = median_ms(partial(_drive, pipeline, np.vstack([pixels] * 3)), 3) / _DRIVE_FRAMES
        print_row([count, len(pipeline(pixels)), whole_ms, drive_ms])
        each_ms.append(whole_ms)
    return each_ms[-1] <= 2 * each_ms[1]


def _with_plants(count: int) -> Pixels:
    pixels: Pixels = soil(1920, 1080)
    columns = math.ceil(math.sqrt(count * 16 / 9))
    rows, jitter = (
        math.ceil(count / columns),
        np.random.default_rng(0).uniform(0.4, 0.6, (count, 2)),
    )
    for number in range(count):
        row, column = divmod(number, columns)
        x, y = (jitter[number] + (column, row)) * (1920 / columns, 1080 / rows)
        cv2.circle(pixels, (round(x), round(y)), 20, YELLOW_GREEN, -1)
    return pixels


def _drive(pipeline: Pipeline, strip: Pixels) -> None:
    for index in range(_DRIVE_FRAMES):
        pipeline.process(Frame(strip[index * _STEP_PX :][:1080], index, index * 10**9 // 30))
