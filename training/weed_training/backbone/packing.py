"""From the trained student to a model file that knows only bare ground."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d

from weed_core.common.roles import BACKGROUND, UNKNOWN
from weed_core.inference.calibration import familiar_limit
from weed_core.inference.head import Head, apply_head
from weed_core.inference.metadata import MIN_SCORE, NO_ENHANCEMENT, Metadata
from weed_training.backbone.scenes import WeightedPhotos, make_scenes, make_soils, relit, shrunk
from weed_training.export.graph import export_module
from weed_training.network import Embedder

_AXES = 448
_SCENES, _SOILS, _AT_ONCE = 4096, 128, 64
_MIDDLE_STAGE = 2  # at a sixteenth of the input's side
# About the scatter of one species in a field, as a share of that of all scenes.
_SPECIES_SCATTER = 0.6


class PlantFeatures(nn.Module):
    """Two stages' channels, each averaged over the green of the picture, as a unit vector.

    From ten photos these name species better than the network's last layer. Between unit vectors
    distance is angle, which tells an unfamiliar species far better than length does.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("spread", torch.ones(()))

    def pooled(self, pixels: Tensor) -> Tensor:
        backbone = self.embedder.backbone
        stem = backbone.bn1(backbone.conv_stem(self.embedder.normalised(pixels)))
        middle = backbone.blocks[: _MIDDLE_STAGE + 1](stem)
        last = backbone.blocks[_MIDDLE_STAGE + 1 :](middle)

        blue, green, red = avg_pool2d(pixels.float().permute(0, 3, 1, 2), 2).split(1, dim=1)
        greenness = (green - 0.4 * blue - 0.62 * red) / ((blue + green + red) / 3 + 20)
        # The floor leaves a plain average where nothing is green.
        weights = avg_pool2d((30 * greenness - 1).sigmoid(), 8) + 0.01
        weights = weights / weights.mean((2, 3), keepdim=True)
        grid = torch.cat([avg_pool2d(middle * weights, 2), last * avg_pool2d(weights, 2)], dim=1)
        return adaptive_avg_pool2d(grid, 1).flatten(1)

    def forward(self, pixels: Tensor) -> Tensor:
        scaled = (self.pooled(pixels) - self.mean) / self.spread
        return scaled / (scaled * scaled).sum(1, keepdim=True).sqrt()


@torch.no_grad()
def pack(
    embedder: Embedder, plants: WeightedPhotos, grounds: WeightedPhotos, size: int, credit: str
) -> tuple[bytes, Metadata]:
    features = PlantFeatures(embedder).eval()

    def pixels(make: Callable[[int], Tensor], count: int) -> list[Tensor]:
        return [shrunk(relit(make(_AT_ONCE)[:, :3]), size) for _ in range(count // _AT_ONCE)]

    scenes = pixels(lambda count: make_scenes(plants, grounds, count, ground_share=0), _SCENES)
    pooled = torch.cat([*map(features.pooled, scenes)])
    features.mean, features.spread = pooled.mean(0), pooled.std(0) + 0.1 * pooled.std(0).mean()
    variances, axes = torch.linalg.eigh(torch.cat([*map(features, scenes)]).T.cov())
    unit = (_SPECIES_SCATTER * variances[-_AXES:].mean()).sqrt()
    projection = (axes[:, -_AXES:].T / unit).contiguous().cpu().numpy()

    soils = torch.cat([*map(features, pixels(lambda count: make_soils(grounds, count), _SOILS))])
    known, held_out = np.split(soils.cpu().numpy(), 2)
    zero, classes = np.zeros(1, np.float32), np.zeros(len(known), np.intp)
    head = Head(0 * known[:1], zero, 1.0, projection, known @ projection.T, classes, zero.copy())
    head.max_distance[0] = familiar_limit(apply_head(head, held_out), classes, 0.5)
    metadata = Metadata([BACKGROUND], [UNKNOWN], head, MIN_SCORE, size, NO_ENHANCEMENT, credit)
    return export_module(features.cpu(), scenes[0][:4].cpu()), metadata
