"""Muon for the convolutions, which learn in fewer steps with it, and AdamW for the rest."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

_WARM_UP_STEPS, _DECAY_SHARE = 150, 0.7
_PRETRAINED_SHARE = 0.5  # of the rate
_MIN_MATRIX_SIDE = 32


def fastest_precision() -> torch.autocast:
    """Bfloat16 is twice as fast on a processor that has it, and far slower on any other."""
    return torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported())


def rate_share(step: int, steps: int) -> float:
    decay = min(1, (steps + 1 - step) / (_DECAY_SHARE * steps))
    return min(1, step / _WARM_UP_STEPS) * math.sin(decay * math.pi / 2) ** 2


class MatrixOptimiser:
    """For a module whose channels come last in memory."""

    def __init__(self, module: nn.Module, pretrained: Sequence[nn.Parameter] = ()) -> None:
        self._module = module
        trained = [p for p in module.parameters() if p.requires_grad]
        # Muon takes matrices, so it gets views that share the kernels' memory.
        self._views = {p: _as_matrix(p.detach()) for p in trained if _is_matrix(p)}
        others, slow = [p for p in trained if p not in self._views], set(pretrained)

        def groups(tensors: dict[nn.Parameter, Tensor]) -> list[dict[str, Any]]:
            return [
                {
                    "params": [t for p, t in tensors.items() if (p in slow) == is_slow],
                    "share": share,
                }
                for is_slow, share in ((True, _PRETRAINED_SHARE), (False, 1))
            ]

        self._optimisers = [
            torch.optim.Muon(
                groups(self._views), weight_decay=0.02, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(
                groups({p: p for p in others}), betas=(0.9, 0.98), weight_decay=0, fused=True
            ),
        ]

    def descend(self, loss: Tensor, rate: float) -> None:
        self._module.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._module.parameters(), 5.0, foreach=True)
        for kernel, view in self._views.items():
            view.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * group["share"]
            optimiser.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._optimisers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= _MIN_MATRIX_SIDE


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
