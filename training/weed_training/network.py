"""The network as it is trained: an embedder, which becomes the graph, and a linear head."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from weed_core.common.errors import WeedscoutError
from weed_training.architectures import create_backbone


class Embedder(nn.Module):
    """Takes the robot's pixels as they are, so that normalisation travels with the weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, arch: str, size: int, pretrained: bool) -> None:
        super().__init__()
        self.backbone: Any = create_backbone(arch, size, pretrained)
        config = timm.data.resolve_data_config(model=self.backbone)  # ImageNet's where it has none
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(1, 3, 1, 1))
        self.register_buffer("scale", 1 / (255 * torch.tensor(config["std"]).view(1, 3, 1, 1)))
        try:
            with torch.no_grad():
                self.width: int = self.eval()(torch.zeros(1, size, size, 3)).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise WeedscoutError(f"{arch} does not take {size} px: {error}") from error

    def normalised(self, pixels: Tensor) -> Tensor:
        bgr = pixels.float().permute(0, 3, 1, 2)  # (n, size, size, 3) to (n, 3, size, size)
        rgb = bgr[:, [2, 1, 0]].contiguous(memory_format=torch.channels_last)
        return (rgb - self.mean) * self.scale

    def forward(self, pixels: Tensor) -> Tensor:
        embeddings: Tensor = self.backbone(self.normalised(pixels))
        return embeddings


class Net(nn.Module):
    def __init__(self, embedder: Embedder, classes: int) -> None:
        super().__init__()
        self.embedder = embedder
        self.head = nn.Linear(embedder.width, classes)

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.head(self.embedder(pixels))
        return logits
