"""AdamW, with a warm-up and a cosine decay."""

import math
from typing import Any

import torch
from torch import nn

_WARM_UP_SHARE = 0.05


def make_optimiser(module: nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    groups: list[dict[str, Any]] = [
        {"params": [p for p in module.parameters() if p.ndim > 1]},
        {"params": [p for p in module.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)


def rate_at(done: float) -> float:
    """The share of the highest learning rate, when the share `done` of the run has passed."""
    return min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)
