"""Trains YOLO and ours on the same crop and weed boxes, and reports F1 beside time.

A YOLO that is in runs/bench already is only scored. Delete a set's folder there to train it anew.
"""

import argparse
import csv
import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.measure import SPLITS, print_table
from benchmarks.peers.contest import Row, compare, fastest_form
from benchmarks.peers.environment import OUT, Peers
from benchmarks.peers.labels import CLASSES, Labelled, read_split, write_yolo_set
from benchmarks.peers.report import report
from benchmarks.peers.stopwatch import take_turn
from tests.support.data import DATA
from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import MIN_PLANT_FRACTION
from weed_core.imaging.photos import read_photo
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.example import TEST, VAL
from weed_tools.evaluation.detection import summarise, tally


class Recipe(NamedTuple):
    size: tuple[int, int]  # sesame's plants are large, so fewer pixels buy more epochs
    batch: int
    repeats: int


_RECIPES = {"carrot": Recipe((640, 480), 2, 6), "sesame": Recipe((256, 256), 8, 3)}
_SCORES = (0.01, 0.02, *(step / 20 for step in range(1, 20)))
# Besides the lowest score, each side has one setting chosen.
_OVERLAPS = (0.01, 0.1, 0.3, 0.5, 0.7)
_FRACTIONS = tuple(MIN_PLANT_FRACTION * times for times in (1, 2, 4, 10, 30, 100))
_LEVEL_GAIN = 0.02
_TIMED_PHOTOS = 8

# For each frame, rows of x, y, width, height, score and class.
Found = list[NDArray[np.float64]]
Detector = Callable[[list[Labelled], float], Found]


def f1_by_class(found: Found, frames: list[Labelled], min_score: float) -> float:
    """The score for finding, where a hit also needs the right class."""
    tallies = [
        tally(
            rows[(rows[:, 4] >= min_score) & (rows[:, 5] == number), :4].astype(np.int32),
            plants,
            frame.area,
        )
        for rows, frame in zip(found, frames, strict=True)
        for number, plants in enumerate(frame.plants)
    ]
    return summarise(tallies).f1


def _detect_with_yolo(
    peers: Peers, weights: Path, size: int, frames: list[Labelled], overlap: float
) -> Found:
    paths = [frame.path for frame in frames]
    answers = peers("detecting.detect", weights, paths, size, overlap, _SCORES[0])
    found = [np.reshape(rows, (-1, 6)) for rows in answers]
    for rows in found:
        rows[:, 2:4] -= rows[:, :2]
    return found


def _pipeline(model: Path, fraction: float) -> Pipeline:
    return Pipeline(PipelineSettings(str(model), min_plant_fraction=fraction, threads=1))


def _detect_with_ours(model: Path, frames: list[Labelled], fraction: float) -> Found:
    """An unknown plant is left out, and so missed."""
    named = map(_pipeline(model, fraction), (read_photo(frame.path) for frame in frames))
    rows = (
        [[*p.box, p.score, CLASSES.index(p.label)] for p in plants if p.label in CLASSES]
        for plants in named
    )
    return [np.reshape(its, (-1, 6)) for its in rows]


def _choose(
    detect: Detector, settings: Sequence[float], val: list[Labelled]
) -> tuple[float, float]:
    """The setting and the lowest score that give the best F1."""
    found = {setting: detect(val, setting) for setting in settings}
    pairs = [(setting, score) for setting in settings for score in _SCORES]
    return max(pairs, key=lambda pair: f1_by_class(found[pair[0]], val, pair[1]))


def _describe_training(folder: Path, repeats: int) -> dict[str, float]:
    with (folder / "yolo/results.csv").open() as file:
        curve = [float(line["metrics/mAP50(B)"]) for line in csv.DictReader(file)]
    gain = max(curve) - max(curve[: len(curve) * 3 // 4], default=0)
    return {
        "epochs": len(curve) * repeats,
        **json.loads((folder / "trained.json").read_text()),
        "val_map50": max(curve),
        "gain_in_last_quarter": gain,
        "levelled_off": gain < _LEVEL_GAIN,
    }


def _contest(peers: Peers, name: str, split: str, minutes: float) -> tuple[Row, dict[str, float]]:
    recipe, folder, model = _RECIPES[name], OUT / name, OUT / f"{name}.onnx"
    weights = folder / "yolo/weights/best.pt"
    if not (folder / "trained.json").exists():
        print(f"Training YOLO on {name} for {minutes:g} minutes", flush=True)
        write_yolo_set(DATA / name, folder, recipe.repeats)
        peers("training.train", folder, recipe.size[0], recipe.batch, minutes)
    # This takes seconds, so ours is never stale.
    teach = ["weedscout", "teach", str(folder), "--out", str(model), "--crop", CLASSES[0]]
    subprocess.run([*teach, "--overwrite"], check=True, stdout=subprocess.DEVNULL)

    val, frames = read_split(DATA / name, VAL), read_split(DATA / name, split)
    ours = partial(_detect_with_ours, model)
    theirs = partial(_detect_with_yolo, peers, weights, recipe.size[0])
    fraction, our_score = _choose(ours, _FRACTIONS, val)
    overlap, their_score = _choose(theirs, _OVERLAPS, val)

    pictures = [read_photo(frame.path) for frame in frames[:_TIMED_PHOTOS]]
    title = "YOLO11n at {}x{}".format(*recipe.size)
    yolo = fastest_form(peers, title, [weights], pictures, recipe.size, cache=weights.parent)
    timer = partial(take_turn, _pipeline(model, fraction), lambda: pictures)
    row = compare(f"Crop and weed in {name}", timer, yolo)
    row.f1 = {
        "ours": f1_by_class(ours(frames, fraction), frames, our_score),
        "ours at its defaults": f1_by_class(ours(frames, MIN_PLANT_FRACTION), frames, 0),
        "peer": f1_by_class(theirs(frames, overlap), frames, their_score),
    }
    chosen = {"yolo_score": their_score, "yolo_overlap": overlap}
    chosen |= {"our_score": our_score, "our_min_plant_fraction": fraction}
    return row, _describe_training(folder, recipe.repeats) | chosen


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.peers.detectors", description=__doc__)
    parser.add_argument("--split", choices=SPLITS, default=TEST, help="the one to score")
    parser.add_argument("--minutes", type=float, default=14, help="of YOLO's training on each set")
    parser.add_argument("--sets", nargs="+", choices=list(_RECIPES), default=list(_RECIPES))
    options = parser.parse_args()
    with closing(Peers()) as peers:
        contests = {s: _contest(peers, s, options.split, options.minutes) for s in options.sets}
        facts = {name: its for name, (_, its) in contests.items()}
        cells = [
            [key, *(f"{its[key]:g}" for its in facts.values())] for key in facts[options.sets[0]]
        ]
        print_table(["YOLO's training from scratch, and the thresholds", *facts], cells)
        rows = [row for row, _ in contests.values()]
        report(peers, rows, "detectors", split=options.split, sets=facts)


if __name__ == "__main__":
    try:
        main()
    except WeedscoutError as error:
        sys.exit(str(error))
