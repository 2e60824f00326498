"""Each kind of Ultralytics export: our boxes, outlines and time beside those of its `predict`.

The models and exports are kept in runs/bench/yolo. Making them takes about four minutes.
"""

import re
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import yaml
from PIL import Image
from scipy.optimize import linear_sum_assignment

from benchmarks.measure import as_frame, print_header, print_row
from benchmarks.peers.environment import OUT, Peers
from benchmarks.peers.labels import CLASSES, read_split
from benchmarks.peers.stopwatch import take_turn
from tests.support.data import DATA
from weed_core.config.defaults import ONNXRUNTIME
from weed_core.detection.detections import MASK_VALUES
from weed_core.detection.detector import Regions
from weed_core.detection.opening import open_detector
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import read_photo, write_photo
from weed_core.imaging.resize import fit_within
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.runs.example import TRAIN, VAL

_FOLDER, _SET = OUT / "yolo", DATA / "bean"
_FRAMES, _ANSWERS = _FOLDER / "frames.npz", _FOLDER / "answers.npz"
_FAMILIES = ("yolov8n", "yolo11n", "yolo26n")
_SIZE_PX, _TILE_PX, _TILES, _MIN_PLANT_PX = 320, 96, 1200, 12
# Briefly trained models are sure of little, so they are compared at the highest sensitivity.
_KEEN_SCORE = 0.05
_ROUNDS = 5
# Our boxes are whole pixels, and a mask's logit may be zero but for rounding.
_MAX_BOX_GAP_PX, _MAX_SCORE_GAP, _MAX_WRONG_SHARE = 0.51, 1e-4, 1e-4


class Export(NamedTuple):
    family: str
    task: str
    options: dict[str, Any]

    @property
    def title(self) -> str:
        return " ".join([self.family, self.task, *(f"{k}={v}" for k, v in self.options.items())])

    @property
    def path(self) -> Path:
        return _FOLDER / f"{'-'.join(filter(None, re.split(r'[ =,()]', self.title)))}.onnx"


class Agreement(NamedTuple):
    boxes: int = 0
    unmatched: int = 0
    mask_pixels: int = 0
    wrong_pixels: int = 0


def run(_: list[Path]) -> bool:
    photos = [frame.path for frame in read_split(_SET, VAL)]
    frames = [read_photo(photos[0]), as_frame(photos[3], 1280, 720), as_frame(photos[6], 451, 607)]
    met = []
    with closing(Peers()) as peers:
        for export in _exports():
            if not export.path.exists():
                _make(peers, export)
        np.savez(_FRAMES, *frames)
        print_header(
            *("Export", "Boxes", "Unmatched", "Mask pixels", "Wrong", "Ours, ms", "predict, ms")
        )
        for export in _exports():
            agreement, ours_ms, theirs_ms = _measure(peers, export, frames)
            print_row([export.title, *agreement, ours_ms, theirs_ms])
            met.append(
                agreement.boxes > 0 == agreement.unmatched
                and agreement.wrong_pixels <= _MAX_WRONG_SHARE * agreement.mask_pixels
                and ours_ms <= theirs_ms
            )
    return all(met)


def _measure(peers: Peers, export: Export, frames: list[Pixels]) -> tuple[Agreement, float, float]:
    """Times are the best round's processor time, with default settings, at 1280 x 720."""
    settings = PipelineSettings(str(export.path), threads=1, backend=ONNXRUNTIME)
    keen = open_detector(replace(settings, min_plant_fraction=0, sensitivity=1))
    peers("predicting.predict", export.path, _FRAMES, _KEEN_SCORE, _ANSWERS)
    with np.load(_ANSWERS) as theirs:
        counts = [
            _compare(keen.detect(pixels), theirs[f"rows{i}"], theirs.get(f"masks{i}"))
            for i, pixels in enumerate(frames)
        ]
    pipeline = Pipeline(settings)
    times_ms = [
        (
            take_turn(pipeline, lambda: frames[1:2], 0).cpu_ms,
            peers("predicting.turn", export.path, _FRAMES, 1)[1],
        )
        for _ in range(_ROUNDS)
    ]
    ours_ms, theirs_ms = np.min(times_ms, axis=0).tolist()
    return Agreement(*np.sum(counts, axis=0).tolist()), ours_ms, theirs_ms


def _compare(ours: Regions, rows: Any, masks: Any) -> Agreement:
    """`rows` and `masks` are Ultralytics'. It also reports boxes outside the frame."""
    has_area = (rows[:, 2:4].round() > rows[:, :2].round()).all(axis=1)
    rows, scores = rows[has_area], ours.look(range(len(ours.boxes)))
    corners = np.hstack([ours.boxes[:, :2], ours.boxes[:, :2] + ours.boxes[:, 2:]])
    best = scores.probabilities[np.arange(len(corners)), scores.classes]
    differs = (
        (np.abs(corners[:, None] - rows[:, :4]).max(axis=2) > _MAX_BOX_GAP_PX)
        | (np.abs(best[:, None] - rows[:, 4]) > _MAX_SCORE_GAP)
        | (scores.classes[:, None] != rows[:, 5])
    )
    mine, theirs = linear_sum_assignment(differs)
    unmatched = len(rows) + len(corners) - 2 * int(np.sum(~differs[mine, theirs]))
    if masks is None or unmatched:
        return Agreement(len(rows), unmatched)
    assert ours.outlines
    owners = ours.outlines.owners
    top, left = (np.subtract(masks.shape[1:], owners.shape) // 2).tolist()
    masks = masks[has_area][theirs, top : top + len(owners), left : left + owners.shape[1]] > 0
    # Their masks may overlap. A pixel is right if its owner is one of those that hold it.
    holders = np.concatenate([~masks.any(axis=0, keepdims=True), masks])
    is_right = np.take_along_axis(holders, owners[None], axis=0)
    return Agreement(len(rows), 0, int(np.sum(~holders[0])), int(np.sum(~is_right)))


def _exports() -> list[Export]:
    """`nms=True` builds suppression in, and `nms=False` chooses YOLO26's head that needs none."""
    exports = [
        Export(family, task, {"imgsz": _SIZE_PX, "dynamic": dynamic, "nms": nms})
        for family, task, dynamic, nms in product(
            _FAMILIES, ("detect", "segment"), (False, True), (None, True, False)
        )
        if nms is not False or family == "yolo26n"
    ]
    return [
        *exports,
        Export("yolov8n", "detect", {"imgsz": 640}),
        Export("yolo11n", "segment", {"imgsz": 640}),
        Export("yolo11n", "segment", {"imgsz": (224, 352)}),
        Export("yolo11n", "detect", {"imgsz": _SIZE_PX, "quantize": 16}),
        Export("yolo11n", "detect", {"imgsz": _SIZE_PX, "batch": 2}),
    ]


def _write_tiles() -> None:
    """Small pieces of the frames, at the scale that the exports will see, train quickly."""
    frames, random = [], np.random.default_rng(0)
    for frame in read_split(_SET, TRAIN):
        pixels = fit_within(read_photo(frame.path), _SIZE_PX)
        with Image.open(_SET / TRAIN / "masks" / f"{frame.path.stem}.png") as png:
            frames.append(
                (pixels, np.array(png.resize(pixels.shape[1::-1], Image.Resampling.NEAREST)))
            )
    for split, count in ((TRAIN, _TILES), (VAL, 4)):
        for kind in ("images", "labels"):
            (_FOLDER / split / kind).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            pixels, mask = frames[index % len(frames)]
            y, x = (random.integers(side - _TILE_PX) for side in mask.shape)
            tile = np.s_[y : y + _TILE_PX, x : x + _TILE_PX]
            lines = [
                f"{number} {' '.join(map(str, edge.ravel() / _TILE_PX))}\n"
                for number, role in enumerate(CLASSES)
                for edge in cv2.findContours(
                    (mask[tile] == MASK_VALUES[role]).astype(np.uint8),
                    cv2.RETR_EXTERNAL,
                    cv2.CHAIN_APPROX_SIMPLE,
                )[0]
                if cv2.contourArea(edge) >= _MIN_PLANT_PX
            ]
            write_photo(_FOLDER / split / "images" / f"{index}.jpg", pixels[tile])
            (_FOLDER / split / "labels" / f"{index}.txt").write_text("".join(lines))
    layout = {TRAIN: f"{TRAIN}/images", VAL: f"{VAL}/images", "names": list(CLASSES)}
    (_FOLDER / "data.yaml").write_text(yaml.safe_dump(layout))


def _make(peers: Peers, export: Export) -> None:
    weights = _FOLDER / export.family / "weights" / "last.pt"
    if not (_FOLDER / "data.yaml").exists():
        _write_tiles()
    if not weights.exists():
        print(f"Training {export.family}", flush=True)
        peers("predicting.train", _FOLDER, export.family, _TILE_PX)
    peers("predicting.export", weights, *export, export.path)
