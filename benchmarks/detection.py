"""Usage: python -m benchmarks.detection DATA SPLIT [fields] [bare] [light] [spoilt] [drives]

The untaught network on real fields. A set that lacks the split is left out, except for cwfid,
which has only train.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.measure import print_header, print_row
from tests.support.command import json_lines, weedscout
from tests.support.pictures import write_video
from tests.support.spoiling import CASES, noisy
from weed_core.config.defaults import AUTO, MIN_PLANT_FRACTION
from weed_core.detection.segmenter import reduced_size
from weed_core.imaging.enhance import ENHANCERS
from weed_core.imaging.frame import Frame, Pixels
from weed_core.imaging.photos import read_photo
from weed_core.imaging.resize import resize
from weed_core.inference.metadata import NO_ENHANCEMENT
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.cli.console import Problems
from weed_tools.datasets.frames import MarkedFrame
from weed_tools.datasets.masks import read_mask_values
from weed_tools.datasets.outlines import read_outlined_frames
from weed_tools.evaluation.detection import summarise, tally
from weed_tools.evaluation.frames import score_frames

_NEW_FIELDS = "carrot", "beetrow", "maizerow"
_FIELDS = *_NEW_FIELDS, "fallow", "cwfid", "peanut", "bean", "soy"
_WINDOWS_ACROSS = 4


def _frames(data: Path, name: str, split: str) -> list[MarkedFrame]:
    return [f for f in read_outlined_frames(data / name) if f.split == split or name == "cwfid"]


def fields(data: Path, split: str) -> None:
    pipeline = Pipeline(PipelineSettings())
    titles = "Frames", "Precision %", "Recall %", "F1 %", "Vegetation IoU %", "Cover off %"
    print_header("Set", *titles)
    for name in _FIELDS:
        if frames := _frames(data, name, split):
            found, masks = score_frames(pipeline, frames, Problems().report)
            assert masks
            shares = (
                found.precision,
                found.recall,
                found.f1,
                masks.vegetation_iou,
                masks.cover_error,
            )
            print_row([name, found.frames, *(100 * (share or 0.0) for share in shares)])


def bare(data: Path, split: str) -> None:
    """In the parts of frames where the mask has no plant, at the scale of the whole frame."""
    pipeline = Pipeline(
        PipelineSettings(min_plant_fraction=MIN_PLANT_FRACTION * _WINDOWS_ACROSS**2)
    )
    print_header("Set", "Frames' worth of bare ground", "False plants in ten frames")
    for name in _FIELDS:
        counts = [
            len(pipeline(window))
            for frame in _frames(data, name, split)
            for window in _bare_windows(frame, pipeline)
        ]
        if counts:
            worth = len(counts) / _WINDOWS_ACROSS**2
            print_row([name, worth, 10 * sum(counts) / worth])


def _bare_windows(frame: MarkedFrame, pipeline: Pipeline) -> Iterator[Pixels]:
    assert frame.mask
    pixels = read_photo(frame.path)
    mask = read_mask_values(frame.mask, *pixels.shape[1::-1])
    reduced = resize(pixels, *reduced_size(pixels, pipeline.model.metadata.input_size))
    windows, marks = (
        [
            part
            for band in np.array_split(each, _WINDOWS_ACROSS)
            for part in np.array_split(band, _WINDOWS_ACROSS, axis=1)
        ]
        for each in (reduced, mask)
    )
    return (window for window, marked in zip(windows, marks, strict=True) if not marked.any())


def _lit(light: Callable[[Pixels], object], noise: float = 0.0) -> Callable[[Pixels], Pixels]:
    def spoil(pixels: Pixels) -> Pixels:
        grain = noise * np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
        return np.asarray(
            (pixels * np.asarray(light(pixels), np.float32) + grain).clip(0, 255), np.uint8
        )

    return spoil


def _half_in_shade(pixels: Pixels) -> object:
    is_shaded = np.arange(pixels.shape[1])[:, None] < pixels.shape[1] / 2
    return np.where(is_shaded, (0.3, 0.25, 0.22), 1)


_LIGHTS = {
    "As taken": _lit(lambda _: 1),
    "A third of the light": _lit(lambda _: 1 / 3, noise=2),
    "An eighth of the light": _lit(lambda _: 1 / 8, noise=2),
    "Half in deep shade": _lit(_half_in_shade, noise=2),
    "Twice the light": _lit(lambda _: 2),
}


def light(data: Path, split: str) -> None:
    """The mean F1 of the new fields, with their light changed."""
    ways = NO_ENHANCEMENT, AUTO, *ENHANCERS
    pipelines = [Pipeline(PipelineSettings(enhance=way)) for way in ways]
    print_header("F1 %", *ways)
    for title, spoil in _LIGHTS.items():
        f1 = np.zeros(len(ways))
        for name in _NEW_FIELDS:
            tallies = []
            for frame in _frames(data, name, split):
                pixels = spoil(read_photo(frame.path))
                plants = frame.plants(*pixels.shape[1::-1])
                tallies.append(
                    [tally(p(pixels).boxes, plants, pixels.size // 3) for p in pipelines]
                )
            f1 += [summarise(list(each)).f1 for each in zip(*tallies, strict=True)]
        print_row([title, *(100 * f1 / len(_NEW_FIELDS)).tolist()])


def spoilt(data: Path, split: str) -> None:
    """Three frames of each set with tight masks. Each is judged as the first of a drive."""
    chosen = (frame for name in _FIELDS[:-1] for frame in _frames(data, name, split)[:3])
    clean, pipeline = [read_photo(frame.path) for frame in chosen], Pipeline(PipelineSettings())
    plants = sum(len(pipeline(pixels)) for pixels in clean)
    print_header("Frames", "Plants against the clean frames %", f"With a fault, of {len(clean)}")
    for title, (spoil, noise, _) in CASES.items():
        pictures = noisy(map(spoil, clean), noise)
        faults = (Pipeline(pipeline.settings).process(Frame(p, 0, 0)).fault for p in pictures)
        found = sum(len(pipeline(pixels)) for pixels in pictures)
        print_row([title, 100 * found / plants, sum(map(bool, faults))])


def drives(data: Path, split: str) -> None:
    orders = {"forwards": 1, "backwards": -1, "every second frame": 2}
    print_header("Drive", "As a video", "Counted", "Labelled, forwards")
    for name, (title, step) in product(("bean", "soy"), orders.items()):
        if frames := _frames(data, name, split):
            with tempfile.TemporaryDirectory() as scratch:
                pictures = [read_photo(frame.path) for frame in frames[::step]]
                video = write_video(Path(scratch, "drive.avi"), pictures)
                truth = frames[0].path.parents[1]
                (result,) = json_lines(
                    weedscout("evaluate", video, "--truth", truth, "--json").stdout
                )
            print_row([name, title, result["drive"]["plants"], result["drive"]["true_plants"]])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fields, bare, light, spoilt, drives)}
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(parts):
        sys.exit(__doc__)
    for part in sys.argv[3:] or parts:
        parts[part](Path(sys.argv[1]), sys.argv[2])
