"""A large vision transformer's description of a plant."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from weed_core.common.errors import WeedscoutError
from weed_training.architectures import own_size
from weed_training.network import Embedder


class Describer(nn.Module):
    def __init__(self, arch: str) -> None:
        super().__init__()
        self.size = own_size(arch)
        self.embedder = Embedder(arch, self.size, pretrained=True).eval()
        if not getattr(self.embedder.backbone, "num_prefix_tokens", 0):
            raise WeedscoutError(f"{arch} is not a vision transformer with a class token")

    @torch.no_grad()
    def forward(self, pixels: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """From (n, size, size, 3) and (n, 1, size, size), features of the whole and the parts.

        Soil fills most of a photo, so the plant is also described with the soil blacked out, and
        by its own patches alone. Together these name species far better than the class token.
        """
        plain, parts = self._tokens(pixels)
        masked, masked_parts = self._tokens(pixels * mask.permute(0, 2, 3, 1))
        weights = adaptive_avg_pool2d(mask, parts.shape[-1]) + 1e-3
        weights = weights / weights.sum((2, 3), keepdim=True)
        leaves = [(each * weights).sum((2, 3)) for each in (parts, masked_parts)]
        return torch.cat([plain, masked, *leaves], dim=1), parts

    def _tokens(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        backbone = self.embedder.backbone
        with torch.autocast("cuda", enabled=pixels.is_cuda):
            tokens = backbone.forward_features(self.embedder.normalised(pixels)).float()
        patches = tokens[:, backbone.num_prefix_tokens :]
        side = round(patches.shape[1] ** 0.5)
        return tokens[:, 0], patches.transpose(1, 2).unflatten(2, (side, side))
