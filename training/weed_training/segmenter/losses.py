"""What the network should give for a scene, and how far it is off."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import (
    binary_cross_entropy_with_logits,
    cross_entropy,
    linear,
    normalize,
    pixel_unshuffle,
)
from torch.utils.data import default_collate

from weed_core.detection.segmenter import CELL_PX, OFFSET_UNIT_PX
from weed_training.segmenter.cutouts import DOUBTFUL, KINDS, NO_KIND, NO_SPECIES, SOIL, Scene
from weed_training.segmenter.network import FEATURES, Maps
from weed_training.segmenter.photos import PHOTO_WEEDS

SCENES_PER_FIELD = 2
_SAMPLES_PER_SCENE, _SOIL_SAMPLES = 160, 6
_BARE = -2  # the species of a sample of soil
_TEMPERATURE, _KINDS_WEIGHT = 0.12, 0.2


class Targets(NamedTuple):
    """For one scene, or stacked for a batch."""

    pixels: Tensor
    vegetation: Tensor  # for each pixel
    vegetation_weights: Tensor
    layout: Tensor  # (3, rows, columns)
    layout_weights: Tensor  # (2, rows, columns): of the offsets, and of the border
    labels: Tensor  # for the features, in the form that their loss asks for


def batch_of(scenes: list[Scene], label: Callable[[Scene], np.ndarray]) -> Targets:
    batch: Targets = default_collate([targets_of(scene, label(scene)) for scene in scenes])
    return batch


def targets_of(scene: Scene, labels: np.ndarray) -> Targets:
    plants = scene.plants
    is_plant = plants > DOUBTFUL
    count = len(scene.species)
    areas = np.bincount(plants.ravel(), minlength=count)
    # Each small plant counts for more than its few pixels.
    weights = np.clip(np.sqrt(600 / np.maximum(areas, 1)), 1, 2).astype(np.float32)
    weights[SOIL], weights[DOUBTFUL] = 1, 0
    weights = weights[plants]
    # So does the soil beside it, or its outline would swell.
    weights = np.where(weights > 0, cv2.dilate(weights, np.ones((5, 5))), 0)

    ids = np.where(is_plant, plants, 0).astype(np.uint16)
    cells = _pooled(ids, CELL_PX)
    around = np.ones((3, 3))
    highest = cv2.dilate(cells, around)
    inverted = _pooled(np.where(is_plant, ~ids, 0).astype(np.uint16), CELL_PX)
    lowest = ~np.asarray(cv2.dilate(inverted, around), np.uint16)
    places = CELL_PX * np.indices(cells.shape, np.float32)[::-1]
    sizes = np.maximum(np.bincount(cells.ravel(), minlength=count), 1)
    centres = np.array([np.bincount(cells.ravel(), axis.ravel(), count) / sizes for axis in places])
    offsets = (centres[:, cells] - places) / OFFSET_UNIT_PX
    is_lone = np.array(scene.is_lone)[cells]
    layout = np.concatenate([offsets, [highest != lowest]]).astype(np.float32)
    layout_weights = np.array([is_lone * sizes[cells] ** -0.6, is_lone], np.float32)
    arrays = scene.colours, is_plant, weights, layout, layout_weights, labels
    return Targets(*map(torch.from_numpy, arrays))


def _pooled(ids: np.ndarray, side: int) -> np.ndarray:
    return np.ascontiguousarray(
        cv2.dilate(ids, np.ones((side, side)), anchor=(0, 0))[::side, ::side]
    )


def samples_of(scene: Scene, rng: np.random.Generator) -> np.ndarray:
    """Rows of a place in the features, and its plant, species and kind.

    They are spread so that large plants do not take them all.
    """
    ids, side = np.where(scene.plants > DOUBTFUL, scene.plants, 0), 2 * CELL_PX
    pooled = _pooled(ids, side)
    middles = _pooled(ids[2:, 2:], CELL_PX)[::2, ::2].ravel()
    species = np.array(scene.species)[middles]
    chances = np.bincount(middles)[middles] ** -0.5 * (species != NO_SPECIES)
    is_bare = (pooled == 0).ravel() & (_pooled(scene.plants, side) == SOIL).ravel()
    samples = np.full((_SAMPLES_PER_SCENE, 4), NO_SPECIES)
    samples[:, 0] = 0
    order = np.argsort(rng.exponential(size=len(chances)) / (chances + 1e-12))
    chosen = order[: min(_SAMPLES_PER_SCENE - _SOIL_SAMPLES, np.count_nonzero(chances))]
    samples[: len(chosen)] = np.column_stack(
        [chosen, middles[chosen], species[chosen], np.array(scene.kinds)[middles[chosen]]]
    )
    bare = rng.permutation(np.flatnonzero(is_bare))[:_SOIL_SAMPLES]
    samples[len(chosen) : len(chosen) + len(bare), :3] = np.column_stack(
        [bare, -2 - bare, np.full_like(bare, _BARE)]
    )
    return samples


def outline_losses(maps: Maps, targets: Targets) -> dict[str, Tensor]:
    return {
        "vegetation": _vegetation_loss(maps.vegetation.float(), targets),
        **_layout_losses(maps.layout.float(), targets),
    }


class SpeciesLosses(nn.Module):
    """Its head is dropped after training. Telling kinds apart teaches shapes sooner."""

    def __init__(self) -> None:
        super().__init__()
        self.weight, self.bias = nn.Linear(FEATURES, KINDS).parameters()

    def forward(self, features: Tensor, samples: Tensor) -> dict[str, Tensor]:
        places, plants, species, kinds = samples.unbind(2)
        rows = features.flatten(2).transpose(1, 2)
        picked = rows.gather(1, places[..., None].expand(-1, -1, rows.shape[2])).float()
        logits = linear(picked, self.weight, self.bias).mT
        kinds_loss = cross_entropy(logits, kinds, ignore_index=NO_KIND, reduction="sum")
        return {
            "species": _species_loss(picked, plants, species),
            "kinds": _KINDS_WEIGHT * kinds_loss / (1 + (kinds != NO_KIND).sum()),
        }


def _vegetation_loss(logits: Tensor, targets: Targets) -> Tensor:
    truth, weights = (
        pixel_unshuffle(each[:, None].float(), CELL_PX).contiguous(
            memory_format=torch.channels_last
        )
        for each in (targets.vegetation, targets.vegetation_weights)
    )
    marked = logits.sigmoid() * weights
    shared, total = (marked * truth).sum((1, 2, 3)), (marked + truth * weights).sum((1, 2, 3))
    dice = 1 - (2 * shared + 200) / (total + 200)
    return 4 * binary_cross_entropy_with_logits(logits, truth, weights) + dice.mean()


def _layout_losses(layout: Tensor, targets: Targets) -> dict[str, Tensor]:
    offset_weights, border_weights = targets.layout_weights.unbind(1)
    errors = (layout[:, :2] - targets.layout[:, :2]).abs().sum(1)
    border = binary_cross_entropy_with_logits(
        layout[:, 2], targets.layout[:, 2], border_weights, reduction="sum"
    )
    return {
        "offsets": (errors * offset_weights).sum() / (offset_weights.sum() + 1),
        "borders": 1.5 * border / (border_weights.sum() + 1),
    }


def _species_loss(features: Tensor, plants: Tensor, species: Tensor) -> Tensor:
    """A sample should find its species among the other plants of its field, as a tap would.

    This is the supervised contrastive loss of Khosla et al. 2020, without pairs on one plant.
    """
    plants = plants * SCENES_PER_FIELD + torch.arange(len(plants))[:, None] % SCENES_PER_FIELD
    fields = len(features) // SCENES_PER_FIELD
    points = normalize(features, dim=2).reshape(fields, -1, features.shape[2])
    plants, species = plants.reshape(fields, -1), species.reshape(fields, -1)
    is_compared = (plants[:, :, None] != plants[:, None]) & (species != NO_SPECIES)[:, None]
    is_kin = is_compared & (species[:, :, None] == species[:, None])
    is_asked = is_kin.any(2) & (species != PHOTO_WEEDS)
    likeness = (points @ points.transpose(1, 2) / _TEMPERATURE).masked_fill(~is_compared, -1e4)
    shares = likeness.log_softmax(2)
    each = -(shares * is_kin).sum(2) / is_kin.sum(2).clamp(min=1)
    # With equal shares for all its kin, a sample's loss is 0.
    each = each - is_kin.sum(2).clamp(min=1).log()
    return (each * is_asked).sum() / is_asked.sum().clamp(min=1)
