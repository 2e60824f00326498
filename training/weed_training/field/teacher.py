"""A large vision transformer's description of every cell. It is too slow for the robot."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import normalize

from weed_core.common.errors import WeedscoutError
from weed_core.detection.cell_classifier import CellDescriptions
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_core.inference.head import Floats
from weed_tools.teaching.field_photo import FieldPhoto
from weed_training.network import Embedder
from weed_training.segmenter.descent import fastest_precision

TEACHER = "dinov2-small"
_START_PX = 672  # which the usual patch sizes divide
# A few taps cannot tell which of more axes matter.
_AXES, _WEIGHT = 10, 2.0
_ZOOM = 2  # patches along a cell's side, so that a small weed has some apart from the crop's


@torch.no_grad()
def describe_with_teacher(
    photos: Sequence[FieldPhoto], arch: str
) -> dict[FieldPhoto, CellDescriptions]:
    """The teacher's main axes over this field's plants stand before the network's own values."""
    embedder = Embedder(arch, _START_PX, pretrained=True).eval()
    if not isinstance(embedder.backbone, VisionTransformer):
        raise WeedscoutError(f"{arch} is not a plain vision transformer, so it cannot teach frames")
    described = [_patches(embedder, photo) for photo in photos]
    typical = torch.cat(
        [
            patches.flatten(0, 1)[photo.typical_cells(400)[0]].float()
            for photo, patches in zip(photos, described, strict=True)
        ]
    )
    axes = _WEIGHT * torch.linalg.eigh(typical.T.cov()).eigenvectors[:, -_AXES:]
    return {
        photo: photo.cells._replace(values=np.dstack([patches.float() @ axes, photo.cells.values]))
        for photo, patches in zip(photos, described, strict=True)
    }


class _OnlyPlants(nn.Module):
    """Drops the patches of bare soil, which are most. That pays for a closer look at the rest."""

    def __init__(self, are_kept: Tensor) -> None:
        super().__init__()
        self._are_kept = are_kept

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens[:, self._are_kept]


def _patches(embedder: Embedder, photo: FieldPhoto) -> Tensor:
    """For each cell, the mean of its plants' patches. A cell of bare soil has zeros."""
    rows, columns = np.multiply(photo.cells.vegetation.shape, _ZOOM).tolist()
    height, width = np.multiply(embedder.backbone.patch_embed.patch_size, (rows, columns)).tolist()
    is_plant = (photo.plants > 0).astype(np.float32)
    filled = cv2.resize(is_plant, (columns, rows), interpolation=cv2.INTER_AREA)
    # In tiles, or a closed canopy's patches would all attend to each other.
    pictures, shares = (
        [tile for band in np.vsplit(each, _ZOOM) for tile in np.hsplit(band, _ZOOM)]
        for each in (resize(photo.read(), width, height), filled)
    )
    tiles = [_weighted_patches(embedder, *pair) for pair in zip(pictures, shares, strict=True)]
    whole = torch.cat([torch.cat(tiles[i : i + _ZOOM], 1) for i in range(0, len(tiles), _ZOOM)])
    sums = whole.unflatten(1, (-1, _ZOOM)).unflatten(0, (-1, _ZOOM)).sum((1, 3))
    return normalize(sums, dim=2).half()


def _weighted_patches(embedder: Embedder, picture: Pixels, filled: Floats) -> Tensor:
    backbone, weights = embedder.backbone, torch.tensor(filled).flatten()
    if backbone.patch_embed.img_size != picture.shape[:2]:
        backbone.set_input_size(picture.shape[:2])
    first = backbone.num_prefix_tokens
    backbone.patch_drop = _OnlyPlants(torch.cat([torch.ones(first), weights]) > 0)
    with fastest_precision():
        tokens = backbone.forward_features(embedder.normalised(torch.tensor(picture)[None]))
    patches = torch.zeros(len(weights), tokens.shape[2])
    patches[weights > 0] = normalize(tokens[0, first:].float())
    return (patches * weights[:, None]).reshape(*filled.shape, -1)
