"""Endless plants on endless soils, collaged from few photos.

The photos that may train a shipped model show about twenty species on three kinds of ground. A
teacher can describe any picture, though, so the scenes need variety and no labels.

Pictures here are (n, 4, side, side), from 0 to 1: blue, green, red, and how much is plant.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import affine_grid, avg_pool2d, grid_sample, interpolate

from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_training.data.masks import plant_mask

SIDE = 224
_STORED_SIDE = 256
_LAYERS = 4
_PLANT_PHOTO_SHARE = 0.15


class WeightedPhotos:
    """Photos from several sources, of which the larger are drawn a little more often."""

    def __init__(self, sources: Sequence[Iterable[Pixels]], device: torch.device) -> None:
        def stored(picture: Pixels) -> Pixels:
            square = resize(picture, _STORED_SIDE, _STORED_SIDE)
            return np.dstack([square, plant_mask(square)])

        stacks = [torch.from_numpy(np.stack([*map(stored, source)])) for source in sources]
        self._pictures = torch.cat(stacks).to(device).permute(0, 3, 1, 2)
        weights = [torch.full([len(stack)], len(stack) ** -0.75) for stack in stacks]
        self._weights = torch.cat(weights).to(device)

    def draw(self, count: int) -> Tensor:
        return self._pictures[torch.multinomial(self._weights, count, replacement=True)] / 255


def make_scenes(
    plants: WeightedPhotos, grounds: WeightedPhotos, count: int, ground_share: float = 0.2
) -> Tensor:
    """Photos of plants, photos of ground, and for the rest collages."""
    plant_photos, ground_photos = (
        max(1, round(share * count)) for share in (_PLANT_PHOTO_SHARE, ground_share)
    )
    collages = count - plant_photos - ground_photos
    return torch.cat(
        [
            _moved(plants.draw(plant_photos), (0.8, 1.4), 0.15),
            _moved(grounds.draw(ground_photos), (1.0, 2.2), 0.4),
            _collage(plants.draw(collages), make_soils(grounds, collages)),
        ]
    ).clamp(0, 1)


def relit(colours: Tensor) -> Tensor:
    """The same (n, 3, side, side) on another day."""
    grey = colours.mean(1, keepdim=True)
    tinted = grey.lerp(colours, _uniform(colours, 0.75, 1.25)) * _uniform(colours, 0.92, 1.08, 3)
    blurred = avg_pool2d(tinted, 3, 1, 1, count_include_pad=False)
    softened = tinted.lerp(blurred, _uniform(colours, -1.5, 1).clamp(min=-0.3))
    shadow = (_clouds(colours, 1, 3) * 8 + _uniform(colours, 0, 30)).sigmoid()
    return (softened * _uniform(colours, 0.7, 1.35) * (0.45 + 0.55 * shadow)).clamp(0, 1)


def shrunk(colours: Tensor, size: int) -> Tensor:
    """As the robot gives them: (n, size, size, 3) uint8."""
    small = interpolate(255 * colours, size, mode="bilinear", antialias=True)
    return small.round().byte().permute(0, 2, 3, 1)


def _uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """A number for each picture."""
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def _clouds(like: Tensor, channels: int, cells: int) -> Tensor:
    coarse = torch.randn(len(like), channels, cells, cells, device=like.device)
    return interpolate(coarse, like.shape[2:], mode="bilinear", align_corners=True)


def _moved(
    pictures: Tensor, zoom: tuple[float, float], shift: float | Tensor, outside: str = "reflection"
) -> Tensor:
    angle, reach = _uniform(pictures, 0, 2 * math.pi), 1 / _uniform(pictures, *zoom)
    cos, sin = reach * angle.cos(), reach * angle.sin()
    x, y = (shift * _uniform(pictures, -1, 1, 2)).split(1, dim=1)
    matrices = torch.cat([cos, -sin, x, sin, cos, y], dim=1).view(-1, 2, 3)
    grid = affine_grid(matrices, [len(pictures), 4, SIDE, SIDE], align_corners=False)
    return grid_sample(pictures, grid, padding_mode=outside, align_corners=False)


def make_soils(grounds: WeightedPhotos, count: int) -> Tensor:
    """Photos with their plants covered by other parts of their ground, and in a new colour."""
    photos = grounds.draw(count)
    ground = _moved(photos, (0.7, 2.5), 0.8)
    for _ in range(2):
        green = (4 * avg_pool2d(ground[:, 3:], 9, 1, 4)).clamp(max=1)
        ground = ground.lerp(_moved(photos, (1.0, 2.5), 1.0), green)
    grey = ground[:, :3].mean(1, keepdim=True)
    colours = grey.lerp(ground[:, :3], _uniform(photos, 0, 0.8) * (1 - ground[:, 3:]))
    grain = (colours + 0.05) / (colours.mean((2, 3), keepdim=True) + 0.05)
    warmth = _uniform(photos, -0.08, 0.35) * photos.new_tensor([-1, -0.1, 0.8]).view(3, 1, 1)
    tint = _uniform(photos, 0.25, 0.65) * (1 + warmth) * _uniform(photos, 0.96, 1.04, 3)
    return tint * grain ** _uniform(photos, 0.35, 1)


def _new_species(photos: Tensor) -> Tensor:
    """Each plant stretched, bent, frayed and recoloured."""
    stretch = _uniform(photos, -0.35, 0.35).exp()
    nothing = torch.zeros_like(stretch)
    matrices = torch.cat([stretch, nothing, nothing, nothing, 1 / stretch, nothing], dim=1)
    grid = affine_grid(matrices.view(-1, 2, 3), list(photos.shape), align_corners=False)
    bends = _uniform(photos, 0, 0.08) * _clouds(photos, 2, 5)
    teeth = _uniform(photos, -0.04, 0.025).clamp(min=0) * _clouds(photos, 2, 28)
    bent = grid_sample(photos, grid + (bends + teeth).permute(0, 2, 3, 1), align_corners=False)
    colours, mask = bent[:, :3], bent[:, 3:]

    usual = (colours * mask).sum((2, 3), keepdim=True) / (mask.sum((2, 3), keepdim=True) + 1)
    grey = colours.mean(1, keepdim=True) / (usual.mean(1, keepdim=True) + 0.01)
    shading = grey.lerp(colours / (usual + 0.02), 0.3).clamp(0, 2) ** _uniform(photos, 0.8, 2)
    blue, red = _uniform(photos, 0.3, 0.9), _uniform(photos, 0.55, 0.9)
    green = _uniform(photos, 0.35, 0.8) * torch.cat([blue, torch.ones_like(red), red], dim=1)
    return torch.cat([green * shading, mask], dim=1)


def _collage(photos: Tensor, soil: Tensor) -> Tensor:
    """Turned copies of a seedling, laid over each other, make a grown rosette or a mat."""
    plant = _moved(_new_species(photos), (0.6, 1.3), 0.05, "zeros")
    layers, spread = _uniform(photos, 0, _LAYERS), _uniform(photos, -1.5, 0.8).clamp(min=0.04)
    sun = _moved(plant, (1.0, 1.1), 0.2, "zeros")[:, 3:]
    scene = soil * (1 - _uniform(photos, -0.3, 0.7).clamp(min=0) * avg_pool2d(sun, 5, 1, 2))
    covered = torch.zeros_like(sun)
    for layer in range(_LAYERS):
        leaves = _moved(plant, (0.95 - 0.15 * layer, 1.1 - 0.12 * layer), spread, "zeros")
        mask = leaves[:, 3:] * (layers >= layer)
        scene = scene * (1 - 0.45 * avg_pool2d(mask, 9, 1, 4))
        scene = scene.lerp(leaves[:, :3] * (0.9 + 0.06 * layer), mask)
        covered = covered.maximum(mask)
    return torch.cat([scene, covered], dim=1)
