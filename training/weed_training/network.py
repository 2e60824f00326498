"""The network as it is trained: an embedder, which becomes the graph, and a linear head."""

import timm
import torch
from torch import Tensor, nn

from weed_core.errors import WeedscoutError
from weed_training.recipe import Recipe


class Embedder(nn.Module):
    """Takes the robot's pixels as they are, so that normalisation travels with the weights."""

    mean: Tensor
    scale: Tensor

    def __init__(self, backbone: nn.Module, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        self.backbone = backbone
        self.register_buffer("mean", 255 * mean.view(1, 3, 1, 1))
        self.register_buffer("scale", 1 / (255 * deviation.view(1, 3, 1, 1)))

    def forward(self, pixels: Tensor) -> Tensor:
        bgr = pixels.float().permute(0, 3, 1, 2)  # (n, size, size, 3) to (n, 3, size, size)
        rgb = bgr[:, [2, 1, 0]].contiguous(memory_format=torch.channels_last)
        embeddings: Tensor = self.backbone((rgb - self.mean) * self.scale)
        return embeddings


class Net(nn.Module):
    def __init__(self, recipe: Recipe, classes: int) -> None:
        super().__init__()
        self.embedder = _embedder(recipe).eval()
        with torch.no_grad():
            probe = self.embedder(torch.zeros(1, recipe.size, recipe.size, 3, dtype=torch.uint8))
        self.head = nn.Linear(probe.shape[1], classes)

    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.head(self.embedder(pixels))
        return logits


def _embedder(recipe: Recipe) -> Embedder:
    if not timm.is_model(recipe.arch):
        raise WeedscoutError(f"timm has no architecture called '{recipe.arch}'")
    try:
        backbone = timm.create_model(recipe.arch, pretrained=recipe.pretrained, num_classes=0)
    except (OSError, RuntimeError) as error:
        raise WeedscoutError(
            f"cannot get pretrained weights for {recipe.arch} from huggingface.co: {error}"
        ) from error
    config = timm.data.resolve_model_data_config(backbone)
    return Embedder(backbone, torch.tensor(config["mean"]), torch.tensor(config["std"]))
