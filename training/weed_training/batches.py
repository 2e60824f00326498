"""Stored photos to the network's batches, through the robot's own preparation."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from weed_core.frame import Pixels
from weed_core.inference.prepare import Preparer
from weed_training.augment import augment
from weed_training.recipe import Recipe


class Batches:
    def __init__(self, pictures: Pixels, classes: Sequence[int], recipe: Recipe) -> None:
        self.pictures = pictures
        self.classes = torch.tensor(classes)
        self._recipe = recipe
        self._prepare = Preparer(recipe.size, recipe.enhancement)

    def __len__(self) -> int:
        """Batches are near equal in size, since batch norm cannot learn from a leftover of one."""
        return max(1, len(self.pictures) // self._recipe.batch_size)

    def plain(self) -> Iterator[tuple[Tensor, Tensor]]:
        for indices in np.array_split(np.arange(len(self.pictures)), len(self)):
            yield self._stack(self.pictures[indices]), self.classes[indices]

    def augmented(self, epoch: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Depends only on seed and epoch, so a resumed run sees what an unbroken one would."""
        random = np.random.default_rng([self._recipe.seed, epoch])
        for indices in np.array_split(random.permutation(len(self.pictures)), len(self)):
            changed = (augment(self.pictures[i], self._recipe.size, random) for i in indices)
            yield self._stack(changed), self.classes[indices]

    def _stack(self, pictures: Iterable[Pixels]) -> Tensor:
        return torch.from_numpy(np.stack([self._prepare(picture).copy() for picture in pictures]))
