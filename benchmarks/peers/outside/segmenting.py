"""YOLO26n-seg, trained from scratch on masks, and the weeds and crop that it then marks."""

import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from ultralytics import YOLO
from ultralytics.engine import trainer

from benchmarks.peers.outside.training import fit

_SIZE_PX, _BATCH = 640, 4


def train(path: str, minutes: float) -> None:
    """On tiles of half a frame's width, for so many minutes of the processor's own time."""
    trainer.time = SimpleNamespace(time=time.process_time)
    model = YOLO("yolo26n-seg.yaml")
    settings = {"time": minutes / 60, "warmup_epochs": 0.1, "close_mosaic": 0, "scale": 0.25}
    fit(model, Path(path), "yolo", _BATCH, imgsz=_SIZE_PX // 2, **settings)
    Path(path, "trained").touch()


def mark(weights: str, photo: str, min_score: float, out: str) -> None:
    """Saves, for each class and pixel, the best score of a plant there."""
    settings = {"imgsz": _SIZE_PX, "conf": min_score, "retina_masks": True}
    (found,) = YOLO(weights)(photo, device="cpu", **settings)
    scores = np.zeros((len(found.names), *found.orig_shape), np.float32)
    for number, (*_, score, kind) in enumerate(found.boxes.data.tolist()):
        layer = scores[int(kind)]
        np.maximum(layer, score, out=layer, where=found.masks.data[number].numpy() > 0)
    np.save(out, scores)
