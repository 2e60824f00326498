"""The optimisation loop, with checkpoints."""

import copy
import io
import math
import os
import pickle
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.imaging.frame import Pixels
from weed_core.inference.prepare import Preparer
from weed_tools.cli.console import progress
from weed_training.data.batches import Batch, Batches, Pools, sample_of
from weed_training.method.objective import Objective
from weed_training.network import Net
from weed_training.optimiser import make_optimiser, rate_at
from weed_training.processes import Process
from weed_training.recipe import Recipe

_VALIDATIONS = 20
# An epoch of a small data set takes less time than saving it.
CHECKPOINT_INTERVAL_S = 30.0
_MAX_LOADERS = 8


class Trainer:
    def __init__(self, net: Net, pools: Pools, recipe: Recipe, process: Process) -> None:
        self._net, self._pools, self._recipe, self._process = net, pools, recipe, process
        self._batches = Batches(pools, recipe, process.rank, process.count)
        objective = Objective(net, recipe, has_unlabelled=len(pools.unlabelled.pictures) > 0)
        self._objective = objective.to(process.device)
        net.to(memory_format=torch.channels_last)
        self._optimiser = make_optimiser(objective, recipe.weight_decay)
        self._scaler = torch.amp.GradScaler(enabled=process.device.type == "cuda")
        self._stepper: nn.Module = objective
        if process.count > 1:
            # Some timm models keep layers that only their own head reads.
            self._stepper = DistributedDataParallel(objective, find_unused_parameters=True)
        self._record: dict[str, Any] = {"epochs_done": 0, "best_loss": math.inf, "best": None}

    def fit(self, folder: Path) -> None:
        """Leaves the net on the CPU with its best weights, or its last without validation photos.

        Resumes from the checkpoint in `folder`, where the TensorBoard logs go too.
        """
        self._resume(folder / "checkpoint.pt")
        first, epochs = self._record["epochs_done"], self._recipe.epochs
        log = SummaryWriter(str(folder), purge_step=first + 1) if self._process.is_main else None
        saved_s = time.monotonic()
        try:
            for number, figures in enumerate(self.epochs(first), first + 1):
                self._record["epochs_done"] = number
                if log is None:
                    continue
                if (epochs - number) % math.ceil(epochs / _VALIDATIONS) == 0:
                    figures |= self._validate()
                    shown = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
                    self._process.say(f"Epoch {number}/{epochs}: {shown}")
                for name, value in figures.items():
                    log.add_scalar(name, value, number)
                if number == epochs or time.monotonic() - saved_s >= CHECKPOINT_INTERVAL_S:
                    log.flush()
                    self._save(folder / "checkpoint.pt")
                    saved_s = time.monotonic()
        finally:
            if log is not None:
                log.close()
        if self._record["best"]:
            self._net.load_state_dict(self._record["best"])
        self._net.cpu().eval()

    def epochs(self, done: int = 0) -> Iterator[dict[str, float]]:
        """Runs one at a time, and gives the mean of each loss."""
        recipe, process, steps = self._recipe, self._process, self._batches.per_epoch
        # On a CPU, loaders would only take cores from the network.
        on_gpu = process.device.type == "cuda"
        loaders = min(_MAX_LOADERS, os.cpu_count() or 1) if on_gpu else 0
        loader = DataLoader(
            self._batches,
            batch_size=None,
            sampler=range(done * steps, len(self._batches)),
            num_workers=loaders,
            pin_memory=on_gpu,
            multiprocessing_context="fork" if loaders else None,
        )
        coming = iter(loader)
        for number in range(done + 1, recipe.epochs + 1):
            batches: Iterable[Batch] = islice(coming, steps)
            if process.is_main:
                batches = progress(batches, f"Epoch {number}/{recipe.epochs}", steps)
            seeds = np.random.default_rng([recipe.seed, number, process.rank])
            torch.manual_seed(seeds.integers(2**63))
            self._stepper.train()
            sums: Counter[str] = Counter()
            for step, batch in enumerate(batches):
                share = (number - 1 + (step + 0.5) / steps) / recipe.epochs
                sums.update(self._step(batch, recipe.learning_rate * rate_at(share)))
            yield {name: float(total) / steps for name, total in sums.items()}

    def _step(self, batch: Batch, learning_rate: float) -> dict[str, Tensor]:
        for group in self._optimiser.param_groups:
            group["lr"] = learning_rate
        device = self._process.device
        terms = self._stepper({name: t.to(device, non_blocking=True) for name, t in batch.items()})
        self._optimiser.zero_grad()
        self._scaler.scale(torch.stack(list(terms.values())).sum()).backward()
        self._scaler.step(self._optimiser)
        self._scaler.update()
        return {name: term.detach() for name, term in terms.items()}

    def _validate(self) -> dict[str, float]:
        val = self._pools.val
        if not len(val.pictures):
            return {}
        logits, classes = self._infer(self._net, val.pictures).cpu(), torch.tensor(val.classes)
        loss = cross_entropy(logits, classes).item()
        # Loss chooses, because accuracy on a few hundred photos moves in lucky steps.
        if loss < self._record["best_loss"]:
            self._record |= {"best_loss": loss, "best": copy.deepcopy(self._net.state_dict())}
        accuracy = (logits.argmax(dim=1) == classes).float().mean().item()
        return {"val_loss": loss, "val_accuracy": accuracy}

    @torch.no_grad()
    def _infer(self, module: nn.Module, pictures: Iterable[Pixels]) -> Tensor:
        module.eval()
        batches = Preparer(self._recipe.size, self._recipe.enhancement).batches(pictures)
        return torch.cat([module(torch.from_numpy(b).to(self._process.device)) for b in batches])

    def _resumable(self) -> dict[str, Any]:
        return {"objective": self._objective, "optimiser": self._optimiser, "scaler": self._scaler}

    def _save(self, path: Path) -> None:
        parts = {name: part.state_dict() for name, part in self._resumable().items()}
        torch.save(parts | {"record": self._record}, content := io.BytesIO())
        write_atomically(path, content.getbuffer())

    def _resume(self, path: Path) -> None:
        process, train = self._process, self._pools.train
        # Other machines need not see the main one's disk.
        content = process.from_main(path.read_bytes() if process.is_main and path.exists() else b"")
        if content:
            state = torch.load(io.BytesIO(content), process.device, weights_only=True)
            for name, part in self._resumable().items():
                if state[name]:  # a CPU run leaves the scaler's empty
                    part.load_state_dict(state[name])
            self._record = state["record"]
            process.say(f"Resuming after epoch {self._record['epochs_done']}")
        elif self._objective.prototypes is not None:
            assert train.classes is not None
            sample = sample_of(train.classes)
            features = self._infer(self._net.embedder, (train.pictures[i] for i in sample))
            classes = torch.tensor(train.classes[sample], device=process.device)
            self._objective.prototypes.start_from(features, classes)


def take_weights(net: Net, checkpoint: Path) -> None:
    """Those that the other run exported. Its last layer only where it has as many classes."""
    try:
        state = torch.load(checkpoint, "cpu", weights_only=True)
        weights = state["record"]["best"] or {
            name.removeprefix("net."): values
            for name, values in state["objective"].items()
            if name.startswith("net.")
        }
        if weights["head.weight"].shape != net.head.weight.shape:
            weights |= net.head.state_dict(prefix="head.")
        net.load_state_dict(weights)
    except (RuntimeError, KeyError, TypeError, EOFError, pickle.UnpicklingError) as error:
        raise WeedscoutError(f"{checkpoint} is no checkpoint of this architecture") from error
