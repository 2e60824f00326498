"""The training loop's rate beside that of the bare model step, with the default recipe."""

import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from benchmarks.measure import as_frame, print_header, print_row
from weed_tools.teaching.augment import STORED_SCALE
from weed_training.data.batches import Pool, Pools
from weed_training.data.store import PictureStore
from weed_training.loop import Trainer
from weed_training.network import Embedder, Net
from weed_training.processes import this_process
from weed_training.recipe import Recipe
from weed_training.settle import DEFAULT_SIZES

MIN_SHARE = 0.9
_STEPS, _ROUNDS, _CLASSES = 12, 5, 8


def run(photos: list[Path]) -> bool:
    recipe = replace(Recipe(), size=DEFAULT_SIZES[0], epochs=_ROUNDS + 1, learning_rate=1e-3)
    count = _STEPS * recipe.batch_size
    with tempfile.TemporaryDirectory() as scratch, this_process() as process:
        side = round(recipe.size * STORED_SCALE)
        store, nothing = PictureStore(side, Path(scratch)), Pool(PictureStore(side, Path(scratch)))
        for picture in islice(cycle(as_frame(photo, side, side) for photo in photos), count):
            store.append(picture)
        net = Net(Embedder(recipe.arch, recipe.size, pretrained=False), _CLASSES)
        pools = Pools(Pool(store, np.arange(count) % _CLASSES), nothing, nothing)
        epochs = Trainer(net, pools, recipe, process).epochs()
        optimiser = torch.optim.AdamW(net.parameters(), fused=True)
        shape = recipe.batch_size, recipe.size, recipe.size, 3
        pixels = torch.randint(256, shape, dtype=torch.uint8, device=process.device)
        classes = torch.arange(recipe.batch_size, device=process.device) % _CLASSES

        times_s = []
        for _ in range(_ROUNDS + 1):
            start_s = time.perf_counter()
            next(epochs)
            middle_s = time.perf_counter()
            for _ in range(_STEPS):
                optimiser.zero_grad()
                (loss := cross_entropy(net(pixels), classes)).backward()
                optimiser.step()
            loss.item()  # waits for a GPU
            times_s.append((middle_s - start_s, time.perf_counter() - middle_s))
    loop_rate, bare_rate = (count / np.median(times_s[1:], axis=0)).tolist()
    print_header("Training loop, photos/s", "Bare step, photos/s", "Share, %")
    print_row([loop_rate, bare_rate, 100 * loop_rate / bare_rate])
    return bool(loop_rate >= MIN_SHARE * bare_rate)
