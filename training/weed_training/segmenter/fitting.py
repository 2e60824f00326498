"""The training loop, which goes on from its checkpoint when it is started again."""

import io
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import default_collate

from weed_core.common.files import write_atomically
from weed_training.segmenter.cutouts import KINDS
from weed_training.segmenter.descent import MatrixOptimiser, rate_share
from weed_training.segmenter.fields import Materials, TrainingField
from weed_training.segmenter.losses import SCENES_PER_FIELD, Targets, losses, targets_of
from weed_training.segmenter.network import FEATURES, Segmenter

_FIELDS_PER_STEP = 4
_RATE = 2e-3
_CHECKPOINT_STEPS = 500


def draw_batch(materials: Materials, step: int) -> Targets:
    """The same for the same step, so that a resumed run equals an unbroken one."""
    rng = np.random.default_rng(step)
    fields = [TrainingField(materials, rng) for _ in range(_FIELDS_PER_STEP)]
    scenes = [field.scene() for field in fields for _ in range(SCENES_PER_FIELD)]
    batch: Targets = default_collate([targets_of(scene, rng) for scene in scenes])
    return batch


def fit(
    network: Segmenter,
    materials: Materials,
    steps: int,
    checkpoint: Path,
    say: Callable[[str], object],
) -> None:
    kinds_head = nn.Linear(FEATURES, KINDS)
    trained = nn.ModuleList([network, kinds_head]).to(memory_format=torch.channels_last).train()
    optimiser = MatrixOptimiser(trained, network.pretrained_parameters())
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        trained.load_state_dict(saved["weights"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
    totals: Counter[str] = Counter()
    for step in range(done + 1, steps + 1):
        batch = draw_batch(materials, step)
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            maps = network(batch.pixels)
        parts = losses(maps, batch, kinds_head)
        optimiser.descend(torch.stack([*parts.values()]).sum(), _RATE * rate_share(step, steps))
        totals.update({name: part.item() for name, part in parts.items()} | {"steps": 1})
        if step % _CHECKPOINT_STEPS == 0 or step == steps:
            state = {"weights": trained.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"step": step}, content := io.BytesIO())
            write_atomically(checkpoint, content.getvalue())
            means = ", ".join(f"{name} {totals[name] / totals['steps']:.3f}" for name in parts)
            say(f"step {step} of {steps}: {means}")
            totals.clear()
    network.eval()
