"""A large vision transformer's description of every cell. It is too slow for the robot."""

from collections.abc import Sequence

import numpy as np
import torch
from timm.models import VisionTransformer
from torch import Tensor
from torch.nn.functional import normalize

from weed_core.common.errors import WeedscoutError
from weed_core.detection.cell_classifier import CellDescriptions
from weed_core.imaging.resize import resize
from weed_tools.teaching.field_photo import FieldPhoto
from weed_training.network import Embedder
from weed_training.segmenter.descent import fastest_precision

TEACHER = "dinov2-small"
_START_PX = 672  # which the usual patch sizes divide
_AXES, _WEIGHT = 32, 2.0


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


def _patches(embedder: Embedder, photo: FieldPhoto) -> Tensor:
    backbone = embedder.backbone
    rows, columns = photo.cells.vegetation.shape
    height, width = np.multiply(backbone.patch_embed.patch_size, (rows, columns)).tolist()
    if backbone.patch_embed.img_size != (height, width):
        backbone.set_input_size((height, width))
    pixels = torch.from_numpy(resize(photo.read(), width, height))
    with fastest_precision():
        tokens = backbone.forward_features(embedder.normalised(pixels[None]))
    patches = normalize(tokens[0, backbone.num_prefix_tokens :].float())
    return patches.reshape(rows, columns, -1).half()
