"""Reading all of a run's photos before it starts, so that every fault shows at once."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from weed_core.common.errors import BadImageError
from weed_core.imaging.resize import resize
from weed_core.imaging.thumbprint import THUMBPRINT_LENGTH, thumbprint
from weed_core.inference.head import Floats
from weed_core.runs.example import Example, read_pictures
from weed_tools.cli.console import progress
from weed_tools.teaching.augment import STORED_SCALE
from weed_training.data.batches import Pool, Pools
from weed_training.data.duplicates import find_twins
from weed_training.data.splits import Splits
from weed_training.data.store import PictureStore


@dataclass(frozen=True)
class TrainingPhotos:
    pools: Pools
    duplicates: list[tuple[Example, Example]]  # a training photo, and its held-out twin
    left_out: int  # of those training photos


def read_photos(splits: Splits, size: int, workspace: Path) -> TrainingPhotos:
    """Test photos are only compared, never kept. Twins of held-out photos do not train."""
    faults: list[BadImageError] = []
    stored_side = round(size * STORED_SCALE)
    train, unlabelled = PictureStore(stored_side, workspace), PictureStore(stored_side, workspace)
    val = PictureStore(size, workspace)

    def read(examples: list[Example], store: PictureStore | None) -> Floats:
        side = size if store is None else store.side
        shrink = partial(resize, width=side, height=side)
        prints = np.zeros((len(examples), THUMBPRINT_LENGTH), np.float32)
        pictures = read_pictures(progress(examples, "Reading"), faults.append, shrink)
        for row, (_, picture) in enumerate(pictures):
            prints[row] = thumbprint(picture)
            if store is not None:
                store.append(picture)
        return prints

    held = splits.val + splits.test
    held_prints = np.concatenate([read(splits.val, val), read(splits.test, None)])
    twins = find_twins(read(splits.train, train), held_prints)
    unlabelled.remove(list(find_twins(read(splits.unlabelled, unlabelled), held_prints)))
    BadImageError.raise_all(faults)

    classes = np.array(splits.classes(splits.train))
    # Where most of a class looks alike, its photos are plain rather than copies.
    twins_in = np.bincount(classes[list(twins)], minlength=len(splits.labels))
    spare = np.bincount(classes) > 2 * twins_in
    left_out = [index for index in twins if spare[classes[index]]]
    train.remove(left_out)
    return TrainingPhotos(
        pools=Pools(
            Pool(train, np.delete(classes, left_out)),
            Pool(val, np.array(splits.classes(splits.val))),
            Pool(unlabelled),
        ),
        duplicates=[(splits.train[i], held[j]) for i, j in twins.items()],
        left_out=len(left_out),
    )
