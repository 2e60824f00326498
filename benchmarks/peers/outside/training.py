"""Training a YOLO from scratch on one thread."""

import json
import time
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_map_only
from ultralytics import YOLO


def train(path: str, size: int, batch: int, minutes: float) -> None:
    folder, start_s = Path(path), time.process_time()
    # After an interruption the weights are kept, and the schedule starts again.
    last = folder / "yolo/weights/last.pt"
    model = YOLO(last if last.exists() else "yolo11n.yaml")
    fit(model, folder, "yolo", batch, imgsz=size, time=minutes / 60, close_mosaic=5)
    cpu_minutes = (time.process_time() - start_s) / 60
    (folder / "trained.json").write_text(json.dumps({"cpu_minutes": cpu_minutes}))


def fit(model: YOLO, folder: Path, name: str, batch: int, **settings: object) -> None:
    model.add_callback("on_train_start", _hasten)
    model.train(
        data=folder / "data.yaml",
        project=folder,
        name=name,
        exist_ok=True,
        device="cpu",
        workers=0,
        cache="ram",
        plots=False,
        amp=False,
        deterministic=False,
        # A short run needs every step: the defaults gather 64 photos for one.
        batch=batch,
        nbs=batch,
        optimizer="AdamW",
        lr0=0.002,
        momentum=0.9,
        warmup_bias_lr=0.0,
        flipud=0.5,  # the ground has no up
        **settings,
    )


def _hasten(trainer: Any) -> None:
    """Ultralytics keeps bfloat16 and channels-last for GPUs, but they also hasten a CPU."""
    torch.set_num_threads(1)
    predict = trainer.model.to(memory_format=torch.channels_last).predict

    def quickly(photos: torch.Tensor) -> Any:
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            outputs = predict(photos.contiguous(memory_format=torch.channels_last))
        return tree_map_only(torch.Tensor, torch.Tensor.float, outputs)

    trainer.model.predict = quickly
