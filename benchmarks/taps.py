"""Usage: python -m benchmarks.taps DATA [--split test] [--train | --masks] [--draws 3] [FIELD ...]

Taps are drawn from the masks of each field's train split, as docs/reference/scores.md defines them.
Without --split, half of that split teaches and the other half is scored. --masks trains on the
whole masks instead.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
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
from weed_tools.teaching.marks import Mark, read_marks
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


def scores(frames: Sequence[MaskedFrame], model: Path) -> list[float]:
    """Weeds hit, crop harmed, the error of the weeds' cover and the mean IoU, in percent."""
    pipeline = Pipeline(PipelineSettings(str(model)))
    counts = [compare_masks(frame.marked(pipeline), frame.mask) for frame in frames]
    pixels, score = np.sum([each.pixels for each in counts], axis=0), score_masks(counts)
    cover_error = pixels[:, MASK_VALUES[WEED]].sum() / pixels[MASK_VALUES[WEED]].sum() - 1
    shares = score.weeds_hit, score.crop_harmed, cover_error, score.mean_iou
    return [100 * (share or 0.0) for share in shares]


def _teach(marks: Sequence[Mark], out: Path) -> None:
    teacher = TapTeacher()
    write_model(out, teacher.model.path.read_bytes(), teacher.teach(marks, [CROP]).metadata)


def _train(marks: Sequence[Mark], out: Path, unlabelled: Sequence[Path] = ()) -> None:
    from weed_training.field.train import FieldJob, train_field

    out.unlink(missing_ok=True)
    train_field(FieldJob(marks, [CROP], out, unlabelled), lambda _: None)


def _row(make: Callable[[], None], out: Path, scored: Sequence[MaskedFrame]) -> list[float]:
    started = time.process_time()
    make()
    seconds = time.process_time() - started
    return [*scores(scored, out), seconds]


def one_draw(
    taught_on: Sequence[MaskedFrame], scored: Sequence[MaskedFrame], seed: int, way: str
) -> Iterator[tuple[str, list[float]]]:
    paths = [frame.path for frame in taught_on]
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "field.onnx")
        if way == "masks":
            marks = [m for m in read_marks([paths[0].parents[1]], [CROP])[0] if m.path in paths]
            yield "train, masks", _row(partial(_train, marks, out), out, scored)
            return
        taps = thirty_taps(taught_on, seed)
        yield "teach, 30 taps", _row(partial(_teach, taps, out), out, scored)
        for _ in range(_ROUNDS):
            _teach(taps, out)
            taps += corrections(taught_on, Pipeline(PipelineSettings(str(out))))
        yield "teach, 60 taps", _row(partial(_teach, taps, out), out, scored)
        if way == "train":
            yield "train, 60 taps", _row(partial(_train, taps, out, paths), out, scored)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("fields", nargs="*", default=_FIELDS)
    parser.add_argument("--split")
    parser.add_argument("--draws", type=int, default=3)
    for way in ("train", "masks"):
        parser.add_argument(f"--{way}", dest="way", action="store_const", const=way)
    given = parser.parse_intermixed_args()
    titles = "Weeds hit %", "Crop harmed %", "Weed cover off %", "Mean IoU %", "Processor seconds"
    print_header("Field", "Taught by", *titles)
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
            for way, row in one_draw(*halves, seed, given.way):
                rows.setdefault(way, []).append(row)
        for way, draws in rows.items():
            print_row([field, way, *np.mean(draws, axis=0).tolist()])


if __name__ == "__main__":
    main()
