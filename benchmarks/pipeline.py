"""From pixels to named plants through the library, on one thread."""

from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.measure import as_frame, print_header, print_row
from weed_core.evaluation.latency import median_ms
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.plants.finder import find_plants

_SIZES = ((640, 480), (1280, 720), (1920, 1080), (3840, 2160))
_FRAMES = 8


def run(photos: list[Path]) -> bool:
    pipeline = Pipeline(PipelineSettings(threads=1))
    print_header("Frame", "Plants", "Finding ms", "Finding and naming ms", "ms a plant")
    for width, height in _SIZES:
        frames = [as_frame(photo, width, height) for photo in photos[:_FRAMES]]
        plants = float(mean(len(pipeline(pixels)) for pixels in frames))
        finding_ms = mean(median_ms(partial(find_plants, pixels), 9) for pixels in frames)
        whole_ms = mean(median_ms(partial(pipeline, pixels), 5) for pixels in frames)
        each_ms = (whole_ms - finding_ms) / max(plants, 1)
        print_row([f"{width}x{height}", plants, finding_ms, whole_ms, each_ms])
    return True
