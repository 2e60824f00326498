"""Usage: python -m benchmarks.taps DATA [--split test] [--train] [--draws 3] [FIELD ...]

Taps are drawn from the masks of each field's train split, as docs/reference/scores.md defines them.
Without --split, half of that split teaches and the other half is scored.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.measure import print_header, print_row
from weed_core.common.roles import CROP, WEED
from weed_core.detection.detections import MASK_VALUES
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import find_photos, read_photo
from weed_core.inference.model import write_model
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_tools.datasets.masks import read_mask_values
from weed_tools.evaluation.masks import compare_masks, score_masks
from weed_tools.teaching.field_photo import Flags, thickest_point
from weed_tools.teaching.tap_teaching import TapTeacher
from weed_tools.teaching.taps import Tap

_FIELDS = "carrot", "beetrow", "maizerow"
_TAPS = {CROP: 10, WEED: 20}
_MIN_TAPPED_FRACTION = 0.001
_ROUNDS, _CORRECTIONS = 3, 10


class MaskedFrame:
    def __init__(self, path: Path) -> None:
        self.path, self.pixels = path, read_photo(path)
        mask = path.parent.with_name("masks") / f"{path.stem}.png"
        self.mask = read_mask_values(mask, *self.pixels.shape[1::-1]).astype(np.uint8)

    def marked(self, pipeline: Pipeline) -> Pixels:
        return pipeline(self.pixels).role_mask(*self.pixels.shape[1::-1])

    def taps(
        self, pixels: Flags, label: str, most: int | None = None
    ) -> Iterator[tuple[NDArray[np.int32], Tap]]:
        """For the largest regions, each one's statistics and a tap at its thickest point."""
        _, regions, stats, _ = cv2.connectedComponentsWithStats(pixels.view(np.uint8))
        for region in (1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA]))[:most]:
            left, top, width, height = stats[region, :4].tolist()
            x, y = thickest_point(regions[top : top + height, left : left + width] == region)
            yield stats[region], Tap(self.path, left + x, top + y, label)


def masked_frames(field: Path, split: str) -> list[MaskedFrame]:
    return [*map(MaskedFrame, find_photos(field / split / "images"))]


def thirty_taps(frames: Sequence[MaskedFrame], seed: int) -> list[Tap]:
    random, drawn = np.random.default_rng(seed), []
    for label, count in _TAPS.items():
        taps = [
            tap
            for frame in frames
            for stats, tap in frame.taps(frame.mask == MASK_VALUES[label], label)
            if stats[2] * stats[3] >= _MIN_TAPPED_FRACTION * frame.mask.size
        ]
        drawn += [taps[index] for index in random.permutation(len(taps))[:count]]
    return drawn


def corrections(frames: Sequence[MaskedFrame], pipeline: Pipeline) -> list[Tap]:
    wrong = []
    for frame in frames:
        is_marked = frame.marked(pipeline) == MASK_VALUES[WEED]
        for label, is_wrong in ((WEED, ~is_marked), (CROP, is_marked)):
            pixels = is_wrong & (frame.mask == MASK_VALUES[label])
            wrong += [(stats[4], tap) for stats, tap in frame.taps(pixels, label, _CORRECTIONS)]
    return [tap for _, tap in sorted(wrong, reverse=True)[:_CORRECTIONS]]


def scores(frames: Sequence[MaskedFrame], pipeline: Pipeline) -> list[float]:
    """Weeds hit, crop harmed and the error of the weeds' cover, in percent."""
    counts = [compare_masks(frame.marked(pipeline), frame.mask) for frame in frames]
    pixels, score = np.sum([each.pixels for each in counts], axis=0), score_masks(counts)
    cover_error = pixels[:, MASK_VALUES[WEED]].sum() / pixels[MASK_VALUES[WEED]].sum() - 1
    return [100 * (share or 0.0) for share in (score.weeds_hit, score.crop_harmed, cover_error)]


def one_draw(
    taught_on: Sequence[MaskedFrame], scored: Sequence[MaskedFrame], seed: int, trains: bool
) -> Iterator[tuple[str, list[float]]]:
    with tempfile.TemporaryDirectory() as scratch:
        out, taps = Path(scratch, "field.onnx"), thirty_taps(taught_on, seed)
        for round_ in range(_ROUNDS + 1):
            started, teacher = time.perf_counter(), TapTeacher()
            write_model(out, teacher.model.path.read_bytes(), teacher.teach(taps, [CROP]).metadata)
            seconds, pipeline = time.perf_counter() - started, Pipeline(PipelineSettings(str(out)))
            if round_ in (0, _ROUNDS):
                yield f"teach, {len(taps)} taps", [*scores(scored, pipeline), seconds]
            if round_ < _ROUNDS:
                taps += corrections(taught_on, pipeline)
        if trains:
            from weed_training.field.train import FieldJob, train_field

            started, out = time.perf_counter(), out.with_stem("trained")
            train_field(
                FieldJob(taps, [CROP], out, [frame.path for frame in taught_on]), lambda _: None
            )
            seconds, pipeline = time.perf_counter() - started, Pipeline(PipelineSettings(str(out)))
            yield f"train, {len(taps)} taps", [*scores(scored, pipeline), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("fields", nargs="*", default=_FIELDS)
    parser.add_argument("--split")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--train", action="store_true")
    given = parser.parse_intermixed_args()
    print_header(
        "Field", "Taught by", "Weeds hit %", "Crop harmed %", "Weed cover off %", "Seconds"
    )
    for field in given.fields:
        frames, held_out = (
            masked_frames(given.data / field, split) if split else []
            for split in ("train", given.split)
        )
        rows: dict[str, list[list[float]]] = {}
        for seed in range(given.draws):
            halves = (
                (frames, held_out)
                if held_out
                else (frames[seed % 2 :: 2], frames[1 - seed % 2 :: 2])
            )
            for way, row in one_draw(*halves, seed, given.train):
                rows.setdefault(way, []).append(row)
        for way, draws in rows.items():
            print_row([field, way, *np.mean(draws, axis=0).tolist()])


if __name__ == "__main__":
    main()
