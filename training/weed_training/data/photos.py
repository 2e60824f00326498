"""Reading all of a run's photos before it starts, so that every fault shows at once."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from weed_core.cli.console import progress
from weed_core.datasets.example import Example, read_pictures
from weed_core.errors import BadImageError, WeedscoutError
from weed_core.resize import resize
from weed_training.data.augment import STORED_SCALE
from weed_training.data.duplicates import THUMBPRINT_LENGTH, find_twins, thumbprint
from weed_training.data.splits import Splits
from weed_training.data.store import PictureStore

_MAX_FAULTS_SHOWN = 50


@dataclass(frozen=True)
class Photos:
    train: PictureStore
    val: PictureStore
    unlabelled: PictureStore
    duplicates: list[tuple[Example, Example]]  # a held-out photo, and its twin that trains


def read_photos(splits: Splits, size: int, workspace: Path) -> Photos:
    """Test photos are only compared, never kept. Unlabelled twins of held-out ones are dropped."""
    faults: list[BadImageError] = []
    stored_side = round(size * STORED_SCALE)
    train, unlabelled = PictureStore(stored_side, workspace), PictureStore(stored_side, workspace)
    val = PictureStore(size, workspace)

    def read(
        examples: list[Example],
        store: PictureStore | None,
        unless_among: NDArray[np.float32] | None = None,
    ) -> NDArray[np.float32]:
        side = size if store is None else store.side
        shrink = partial(resize, width=side, height=side)
        prints = np.zeros((len(examples), THUMBPRINT_LENGTH), np.float32)
        pictures = read_pictures(progress(examples, "Reading"), faults.append, shrink)
        for row, (_, picture) in zip(prints, pictures, strict=False):
            row[:] = thumbprint(picture)
            is_barred = unless_among is not None and find_twins(row[None], unless_among)
            if store is not None and not is_barred:
                store.append(picture)
        return prints

    train_prints = read(splits.train, train)
    held_prints = np.concatenate([read(splits.val, val), read(splits.test, None)])
    read(splits.unlabelled, unlabelled, unless_among=held_prints)
    if faults:
        more = len(faults) - _MAX_FAULTS_SHOWN
        lines = [*map(str, faults[:_MAX_FAULTS_SHOWN]), *([f"and {more} more"] if more > 0 else [])]
        raise WeedscoutError("\n".join(lines))

    held = splits.val + splits.test
    twins = find_twins(held_prints, train_prints)
    return Photos(train, val, unlabelled, [(held[i], splits.train[j]) for i, j in twins.items()])
