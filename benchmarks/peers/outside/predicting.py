"""Briefly trained YOLOs, their ONNX exports, and what Ultralytics' `predict` makes of those."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import yaml
from ultralytics import YOLO
from ultralytics.nn.tasks import yaml_model_load

from benchmarks.peers.outside.training import fit
from benchmarks.peers.stopwatch import Turn, take_turn

_BATCH = 6


def train(path: str, family: str, tile_px: int) -> None:
    """One pass over the tiles. That makes no good model, but one that detects something."""
    settings = {"epochs": 1, "warmup_epochs": 0, "mosaic": 0, "scale": 0.2, "val": False}
    fit(YOLO(f"{family}-seg.yaml"), Path(path), family, _BATCH, imgsz=tile_px, **settings)


def export(weights: str, family: str, task: str, options: dict[str, Any], graph: str) -> None:
    model = YOLO(weights)
    if task == "detect":
        # It has the segmenter's layers but those for masks, so it needs no training of its own.
        layout = Path(weights).with_name(f"{family}-two-classes.yaml")
        layout.write_text(yaml.safe_dump(yaml_model_load(f"{family}.yaml") | {"nc": 2}))
        names, model = model.names, YOLO(layout).load(weights)
        model.model.names = names
    Path(model.export(format="onnx", **options)).replace(graph)


def predict(graph: str, frames: str, min_score: float, answers: str) -> None:
    """Saves each frame's rows of corners, score and class, and its masks at the input's size."""
    arrays = {}
    for index, pixels in enumerate(_frames(frames)):
        result = _model(graph)(pixels, conf=min_score, max_det=10**6, verbose=False)[0]
        arrays[f"rows{index}"] = result.boxes.data.numpy()
        if result.masks is not None:
            arrays[f"masks{index}"] = result.masks.data.numpy()
    np.savez(answers, **arrays)


def turn(graph: str, frames: str, index: int) -> Turn:
    work = partial(_model(graph), verbose=False)
    return take_turn(work, lambda: [_frames(frames)[index]], 0)


@lru_cache(maxsize=1)
def _model(graph: str) -> YOLO:
    model = YOLO(graph)
    model(np.zeros((640, 640, 3), np.uint8), device="cpu", verbose=False)
    backend = model.predictor.model.backend
    # Unless it is told, it runs a dynamic export at 640 px, whatever that was made for.
    model.overrides["imgsz"] = backend.imgsz
    # It has no setting for threads.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    backend.session = onnxruntime.InferenceSession(graph, options)
    return model


@lru_cache(maxsize=1)
def _frames(path: str) -> list[Any]:
    with np.load(path) as frames:
        return list(frames.values())
