"""Usage: python -m weed_training.segmenter DATA OUT.onnx [--steps N] [--start WEIGHTS] [--rate R]

DATA holds peanut/, bean/, sesame/, seedlings/, growingsoy/ and weedcrop/, of which only the train
splits are read. Started again, it goes on from its last checkpoint. Beside the model it
writes OUT.safetensors: `weedscout train` tunes these weights to a field, and --start trains them
further. Without --start, training begins from ImageNet's.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch

from weed_core.common.roles import BACKGROUND, UNKNOWN
from weed_core.detection.cell_classifier import COLOURS, cell_head
from weed_core.inference.metadata import FRAMES, MIN_SCORE, NO_ENHANCEMENT, Metadata
from weed_core.inference.model import write_model
from weed_training.segmenter.fields import Materials, TrainingField, gather_materials
from weed_training.segmenter.fitting import RATE, SCENES_PER_STEP, fit
from weed_training.segmenter.losses import (
    SCENES_PER_FIELD,
    SpeciesLosses,
    Targets,
    batch_of,
    samples_of,
)
from weed_training.segmenter.network import FEATURES, Segmenter, load_network, save_weights
from weed_training.segmenter.packing import pack
from weed_training.segmenter.photos import CREDIT

STEPS = 16_000
_INVENTED_SPECIES, _SOILS = 1200, 1000
_CALIBRATION_STEPS = 8
# Frames are reduced to as many pixels as a square of this side has.
_SIDE_PX = 400


def main(
    data: Path, out: Path, steps: int = STEPS, start: Path | None = None, rate: float = RATE
) -> None:
    torch.manual_seed(0)
    network = load_network(start) if start else Segmenter(pretrained=True)
    materials = gather_materials(data, _INVENTED_SPECIES, _SOILS)
    checkpoint = out.with_suffix(".training") / "checkpoint.pt"
    draw = partial(draw_batch, materials)
    fit(network, SpeciesLosses(), draw, steps, checkpoint, partial(print, flush=True), rate)
    pictures = [p for step in range(_CALIBRATION_STEPS) for p in draw(step).pixels.numpy()]
    write_model(out, pack(network, pictures), untaught_metadata())
    save_weights(network, out.with_suffix(".safetensors"))


def draw_batch(materials: Materials, step: int) -> Targets:
    rng = np.random.default_rng(step)
    fields = [TrainingField(materials, rng) for _ in range(SCENES_PER_STEP // SCENES_PER_FIELD)]
    scenes = [field.scene() for field in fields for _ in range(SCENES_PER_FIELD)]
    return batch_of(scenes, partial(samples_of, rng=rng))


def untaught_metadata() -> Metadata:
    """As in the backbone, its one class is the background, so it claims no species."""
    head = cell_head(np.zeros((1, FEATURES + COLOURS), np.float32), np.zeros(1, np.float32), 1.0)
    return Metadata(
        [BACKGROUND], [UNKNOWN], head, MIN_SCORE, _SIDE_PX, NO_ENHANCEMENT, CREDIT, FRAMES
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--start", type=Path)
    parser.add_argument("--rate", type=float, default=RATE)
    main(**vars(parser.parse_args()))
