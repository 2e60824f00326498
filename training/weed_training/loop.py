"""The optimisation loop, with a checkpoint after each epoch."""

import copy
import io
import math
from pathlib import Path
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from weed_core.cli.console import progress, say
from weed_core.files import write_atomically
from weed_training.batches import Batches
from weed_training.network import Net
from weed_training.recipe import Recipe

_WARM_UP_SHARE = 0.05


def fit(net: Net, train: Batches, val: Batches, recipe: Recipe, checkpoint: Path) -> None:
    """Leaves `net` with the weights of its best epoch. Resumes from `checkpoint` if it exists."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(net, recipe)
    state: dict[str, Any] = {"epochs_done": 0, "best_loss": math.inf, "best": net.state_dict()}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device, weights_only=True)
        net.load_state_dict(state["net"])
        optimiser.load_state_dict(state["optimiser"])
        say(f"Resuming after epoch {state['epochs_done']}")

    for epoch in range(state["epochs_done"], recipe.epochs):
        title = f"Epoch {epoch + 1}/{recipe.epochs}"
        torch.manual_seed(recipe.seed * recipe.epochs + epoch)
        net.train()
        for step, (pixels, classes) in enumerate(
            progress(train.augmented(epoch), title, len(train))
        ):
            done = (epoch + (step + 0.5) / len(train)) / recipe.epochs
            for group in optimiser.param_groups:
                group["lr"] = recipe.learning_rate * _schedule(done)
            logits = net(pixels.to(device))
            loss = cross_entropy(logits, classes.to(device), label_smoothing=recipe.label_smoothing)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

        val_loss, accuracy = _validate(net, val, device)
        say(f"{title}: validation accuracy {accuracy:.1%}, loss {val_loss:.3f}")
        # Loss chooses, because accuracy on a few hundred photos moves in lucky steps.
        if val_loss < state["best_loss"]:
            state |= {"best_loss": val_loss, "best": copy.deepcopy(net.state_dict())}
        state |= {
            "epochs_done": epoch + 1,
            "net": net.state_dict(),
            "optimiser": optimiser.state_dict(),
        }
        torch.save(state, content := io.BytesIO())
        write_atomically(checkpoint, content.getbuffer())

    net.load_state_dict(state["best"])
    net.cpu().eval()


def _optimiser(net: Net, recipe: Recipe) -> torch.optim.Optimizer:
    groups: list[dict[str, Any]] = [
        {"params": [p for p in net.parameters() if p.ndim > 1]},
        {"params": [p for p in net.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)


def _schedule(done: float) -> float:
    return min(done / _WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2)


@torch.no_grad()
def _validate(net: Net, val: Batches, device: torch.device) -> tuple[float, float]:
    net.eval()
    logits = torch.cat([net(pixels.to(device)).cpu() for pixels, _ in val.plain()])
    accuracy = (logits.argmax(dim=1) == val.classes).float().mean()
    return cross_entropy(logits, val.classes).item(), accuracy.item()
