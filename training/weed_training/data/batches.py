"""Stored photos to the network's batches, through the robot's own preparation."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats, Indices
from weed_core.inference.metadata import PLANTS
from weed_core.inference.prepare import Preparer
from weed_tools.teaching.augment import AUGMENTATIONS
from weed_training.data.mixing import cut_mix, mix_targets, mix_up
from weed_training.data.soils import Transplanter
from weed_training.data.store import PictureStore
from weed_training.recipe import Recipe

# Always "pixels", "targets", "classes" and "is_mixed". Where the recipe needs them, also
# "second_view", "unlabelled", "unlabelled_second_view", "taught" and "unlabelled_taught".
Batch = dict[str, Tensor]
# Bounds the embeddings that are held at once.
_MAX_SAMPLE = 10_000


@dataclass(frozen=True)
class Pool:
    """Pictures with what is known about them."""

    pictures: PictureStore
    classes: Indices | None = None
    taught: Floats | None = None  # a teacher's probabilities


class Pools(NamedTuple):
    train: Pool
    val: Pool
    unlabelled: Pool


def needs_second_view(recipe: Recipe, has_unlabelled: bool) -> bool:
    learns_from_features = recipe.prototypes or recipe.pseudo_contrast_weight > 0
    return recipe.contrast_weight > 0 or (
        has_unlabelled and recipe.pseudo_labels and learns_from_features
    )


class Batches(Dataset[Batch]):
    """All of a run's, in one row, so that loaders work ahead across the end of an epoch.

    Each depends only on seed, epoch, step and rank, so a resumed run repeats exactly.
    """

    def __init__(self, pools: Pools, recipe: Recipe, rank: int, processes: int) -> None:
        assert pools.train.classes is not None
        self._labelled, self._unlabelled = pools.train, pools.unlabelled
        self._classes = pools.train.classes
        self._recipe, self._rank, self._processes = recipe, rank, processes
        self._prepare = Preparer(recipe.size, recipe.enhancement)
        is_field = recipe.subject == PLANTS and recipe.augmentation == "field"
        moves_plants = is_field and recipe.other_soil > 0
        self._transplanter = Transplanter(pools.train.pictures) if moves_plants else None
        self._orders = lru_cache(maxsize=1)(self._deal)
        # An epoch is a pass over the labelled or the unlabelled photos, whichever are more.
        most = max(len(pools.train.pictures), len(pools.unlabelled.pictures))
        self.per_epoch = max(1, most // (recipe.batch_size * processes))

    def __len__(self) -> int:
        return self._recipe.epochs * self.per_epoch

    def _deal(self, epoch: int) -> tuple[Indices, Indices | None]:
        """Each step's labelled and unlabelled photos."""
        recipe, random = self._recipe, np.random.default_rng([self._recipe.seed, epoch])

        def deal(weights: Any) -> Indices:
            shape = self.per_epoch, self._processes, min(recipe.batch_size, len(weights))
            return draw(weights, int(np.prod(shape)), random).reshape(shape)[:, self._rank]

        labelled = deal(np.bincount(self._classes)[self._classes] ** -recipe.balance)
        count = len(self._unlabelled.pictures)
        return labelled, deal(np.ones(count)) if count else None

    def __getitem__(self, index: int) -> Batch:
        recipe, epoch, step = self._recipe, 1 + index // self.per_epoch, index % self.per_epoch
        random = np.random.default_rng([recipe.seed, epoch, self._rank, step, 1])
        order, unlabelled_order = self._orders(epoch)
        indices = order[step]
        pixels, own = self._view(self._labelled, indices, random), 1.0
        chance = random.random()
        if chance < recipe.mixup + recipe.cutmix:
            pixels, own = (mix_up if chance < recipe.mixup else cut_mix)(pixels, random)
        one_hot = np.eye(self._classes.max() + 1, dtype=np.float32)[self._classes[indices]]
        batch = {
            "pixels": pixels,
            "targets": mix_targets(one_hot, own),
            "classes": self._classes[indices],
            "is_mixed": np.array(own < 1),
        }
        if self._labelled.taught is not None:
            batch["taught"] = mix_targets(self._labelled.taught[indices], own)
        if needs_second_view(recipe, unlabelled_order is not None):
            batch["second_view"] = self._view(self._labelled, indices, random)
        if unlabelled_order is not None:
            indices = unlabelled_order[step]
            batch["unlabelled"] = self._view(self._unlabelled, indices, random)
            if recipe.pseudo_labels or recipe.contrast_weight:
                batch["unlabelled_second_view"] = self._view(self._unlabelled, indices, random)
            if self._unlabelled.taught is not None:
                batch["unlabelled_taught"] = self._unlabelled.taught[indices]
        return {name: torch.from_numpy(array) for name, array in batch.items()}

    def _view(self, pool: Pool, indices: Indices, random: np.random.Generator) -> Pixels:
        augment = AUGMENTATIONS[self._recipe.augmentation]
        transplanter = self._transplanter if pool is self._labelled else None
        pictures = (
            transplanter(i, random)
            if transplanter and random.random() < self._recipe.other_soil
            else pool.pictures[i]
            for i in indices
        )
        changed = (augment(picture, self._recipe.size, random) for picture in pictures)
        return next(self._prepare.batches(changed, len(indices)))


def draw(weights: Floats, count: int, random: np.random.Generator) -> Indices:
    """Each index as often as its weight deserves, to within one, in random order."""
    order = random.permutation(len(weights))
    edges = np.cumsum(weights[order], dtype=np.float64)
    marks = (np.arange(count) + random.random()) * edges[-1] / count
    return random.permutation(order[np.searchsorted(edges, marks).clip(max=len(order) - 1)])


def sample_of(classes: Indices) -> Indices:
    """All indices, or for a large data set a fixed sample that has every class."""
    random = np.random.default_rng(0)
    members = [np.flatnonzero(classes == index) for index in np.unique(classes)]
    each = max(2, _MAX_SAMPLE // len(members))
    if len(classes) > _MAX_SAMPLE:
        members = [random.permutation(indices)[:each] for indices in members]
    return np.sort(np.concatenate(members))
