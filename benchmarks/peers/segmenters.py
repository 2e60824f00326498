"""Usage: python -m benchmarks.peers.segmenters DATA SPLIT FIELD... [--minutes 30]

Trains one YOLO26n-seg on the whole masks of these fields' train splits, and scores it on each.
A YOLO that is in runs/bench already is only scored. Its lowest score is chosen on the scored
frames themselves, which flatters it.
"""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import yaml

from benchmarks.measure import print_header, print_row
from benchmarks.peers.environment import OUT, Peers
from benchmarks.peers.labels import CLASSES
from benchmarks.taps import MaskedFrame, masked_frames
from weed_core.config.defaults import MIN_PLANT_FRACTION
from weed_core.detection.detections import MASK_VALUES
from weed_core.imaging.frame import Pixels
from weed_core.runs.example import TRAIN, VAL
from weed_tools.evaluation.masks import MaskCounts, MaskScores, compare_masks, score_masks

_SCORES = 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6
_MAX_HARM = 0.02
_MIN_TILE_FRACTION = 3 * MIN_PLANT_FRACTION  # a little less than what is scored


def _tiles(frame: MaskedFrame) -> Iterator[tuple[Pixels, Pixels]]:
    """Half as wide and high as the frame. A whole one's many masks make a step far slower."""
    height, width = np.floor_divide(frame.mask.shape, 2)
    for top, left in product((0, height // 2, height), (0, width // 2, width)):
        within = np.s_[top : top + height, left : left + width]
        yield frame.pixels[within], frame.mask[within]


def _polygons(mask: Pixels) -> Iterator[str]:
    for number, role in enumerate(CLASSES):
        pixels = (mask == MASK_VALUES[role]).view(np.uint8)
        for edge in cv2.findContours(pixels, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            if np.prod(cv2.boundingRect(edge)[2:]) >= _MIN_TILE_FRACTION * mask.size:
                shares = ((edge[:, 0] + 0.5) / mask.shape[::-1]).round(4)
                yield " ".join(map(str, [number, *shares.ravel().tolist()]))


def _write_set(frames: Sequence[MaskedFrame], folder: Path) -> None:
    # It insists on validating, though the last weights are used.
    for split, its_frames in ((TRAIN, frames), (VAL, frames[:1])):
        for kind in ("images", "labels"):
            (folder / split / kind).mkdir(parents=True, exist_ok=True)
        for number, (pixels, mask) in enumerate(t for f in its_frames for t in _tiles(f)):
            cv2.imwrite(str(folder / split / "images" / f"{number}.jpg"), pixels)
            (folder / split / "labels" / f"{number}.txt").write_text("\n".join(_polygons(mask)))
    layout = {TRAIN: f"{TRAIN}/images", VAL: f"{VAL}/images", "names": list(CLASSES)}
    (folder / "data.yaml").write_text(yaml.safe_dump(layout))


def _scores(peers: Peers, folder: Path, frames: Sequence[MaskedFrame]) -> list[MaskScores]:
    counts: dict[float, list[MaskCounts]] = {score: [] for score in _SCORES}
    values = np.array([MASK_VALUES[role] for role in CLASSES], np.uint8)
    for frame in frames:
        weights, out = folder / "yolo/weights/last.pt", folder / "marked.npy"
        peers("segmenting.mark", weights, frame.path, _SCORES[0], out)
        scores = np.load(out)
        roles, best = values[(scores[1] > scores[0]).view(np.uint8)], scores.max(axis=0)
        for score, its_counts in counts.items():
            its_counts.append(compare_masks(roles * (best >= score), frame.mask))
    return [score_masks(each) for each in counts.values()]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("split")
    parser.add_argument("fields", nargs="+")
    parser.add_argument("--minutes", type=float, default=30)
    given = parser.parse_args()
    folder = OUT / "-".join(["segmenter", *given.fields])
    with closing(Peers()) as peers:
        if not (folder / "trained").exists():
            frames = [f for field in given.fields for f in masked_frames(given.data / field, TRAIN)]
            _write_set(frames, folder)
            peers("segmenting.train", folder, given.minutes)
        print_header("Field", "Weeds hit %", "Crop harmed %", "Best mean IoU %")
        for field in given.fields:
            scores = _scores(peers, folder, masked_frames(given.data / field, given.split))
            safe = max(scores, key=lambda s: (-max(s.crop_harmed or 0, _MAX_HARM), s.weeds_hit))
            shares = safe.weeds_hit, safe.crop_harmed, max(s.mean_iou or 0 for s in scores)
            print_row([field, *(100 * (share or 0.0) for share in shares)])


if __name__ == "__main__":
    main()
