"""The training loop, which goes on from its checkpoint when it is started again."""

import io
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from weed_core.common.files import write_atomically
from weed_training.segmenter.descent import MatrixOptimiser, fastest_precision, rate_share
from weed_training.segmenter.losses import Targets, outline_losses
from weed_training.segmenter.network import Segmenter

SCENES_PER_STEP = 8
RATE, _CHECKPOINT_STEPS = 2e-3, 500


def fit(
    network: Segmenter,
    feature_losses: nn.Module,
    draw: Callable[[int], Targets],
    steps: int,
    checkpoint: Path,
    say: Callable[[str], object],
    rate: float = RATE,
) -> None:
    """`draw` gives the same batch for the same step, so a resumed run equals an unbroken one."""
    trained = nn.ModuleList([network, feature_losses]).to(memory_format=torch.channels_last).train()
    optimiser = MatrixOptimiser(trained, network.pretrained_parameters())
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        trained.load_state_dict(saved["weights"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["step"]
    totals: Counter[str] = Counter()
    for step in range(done + 1, steps + 1):
        batch = draw(step)
        with fastest_precision():
            maps = network(batch.pixels)
        parts = outline_losses(maps, batch) | feature_losses(maps.features, batch.labels)
        optimiser.descend(torch.stack([*parts.values()]).sum(), rate * rate_share(step, steps))
        totals.update({name: part.item() for name, part in parts.items()} | {"steps": 1})
        if step % _CHECKPOINT_STEPS == 0 or step == steps:
            state = {"weights": trained.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"step": step}, content := io.BytesIO())
            write_atomically(checkpoint, content.getvalue())
            means = ", ".join(f"{name} {totals[name] / totals['steps']:.3f}" for name in parts)
            say(f"step {step} of {steps}: {means}")
            totals.clear()
    network.eval()
