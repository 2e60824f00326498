"""A large pretrained network labels the unlabelled photos, which then train like the others."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from weed_core.common.files import write_atomically
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_core.inference.head import Floats, Indices
from weed_core.inference.metadata import NO_ENHANCEMENT
from weed_core.inference.prepare import Preparer
from weed_tools.cli.console import progress
from weed_training.data.batches import Pool, Pools, sample_of
from weed_training.data.masks import plant_mask
from weed_training.method.describer import Describer
from weed_training.method.spreading import spread_labels
from weed_training.processes import Process

MIN_BELIEF = 0.6
_VAL_SHARE = 0.12
# Finding neighbours costs the square of this.
_PHOTOS_AT_ONCE = 10_000


def adopt(labeller: str, pools: Pools, process: Process, cache: Path) -> Pools:
    """Empties the unlabelled pool. Without validation photos, some that it labels become those."""
    train, val, unlabelled = pools
    if process.is_main and not cache.exists():
        np.save(content := io.BytesIO(), _beliefs(labeller, train, unlabelled, process.device))
        write_atomically(cache, content.getbuffer())
    beliefs = process.from_main(np.load(cache) if process.is_main else np.empty(0))

    sure = np.random.default_rng(0).permutation(np.flatnonzero(beliefs.max(axis=1) >= MIN_BELIEF))
    to_val, to_train = np.split(sure, [0 if len(val.pictures) else int(_VAL_SHARE * len(sure))])
    process.say(f"{labeller} labelled {len(sure)} of the {len(beliefs)} unlabelled photos")

    def joined(pool: Pool, indices: Indices) -> Pool:
        assert pool.classes is not None
        side = pool.pictures.side
        for index in indices:
            pool.pictures.append(resize(unlabelled.pictures[index], side, side))
        classes = np.concatenate([pool.classes, beliefs[indices].argmax(axis=1)])
        return Pool(pool.pictures, classes.astype(np.intp))

    train, val = joined(train, to_train), joined(val, to_val)
    unlabelled.pictures.remove(list(range(len(unlabelled.pictures))))
    return Pools(train, val, unlabelled)


def _beliefs(labeller: str, labelled: Pool, unlabelled: Pool, device: torch.device) -> Floats:
    assert labelled.classes is not None
    describer = Describer(labeller).to(device)

    def describe(pool: Pool, indices: Indices) -> Floats:
        pictures: Iterable[Pixels] = (pool.pictures[i] for i in progress(indices, "Labelling"))
        rows = []
        for batch in Preparer(describer.size, NO_ENHANCEMENT).batches(pictures):
            masks = torch.from_numpy(np.stack([*map(plant_mask, batch)])).to(device)[:, None] / 255
            rows.append(describer(torch.from_numpy(batch).to(device), masks)[0].cpu().numpy())
        return np.concatenate(rows)

    sample = sample_of(labelled.classes)
    known, classes = describe(labelled, sample), labelled.classes[sample]
    count = len(unlabelled.pictures)
    parts = np.array_split(np.arange(count), -(-count // _PHOTOS_AT_ONCE))
    features = (np.concatenate([known, describe(unlabelled, part)]) for part in parts)
    return np.concatenate([spread_labels(rows, classes)[len(known) :] for rows in features])
