"""Backbones by name. Each maps (n, 3, size, size) to (n, features), as timm's headless ones do."""

from collections.abc import Callable
from functools import partial

import timm
from torch import nn

from weed_core.common.errors import WeedscoutError
from weed_training.architectures.hybrid import Hybrid
from weed_training.architectures.mobilevit_eca import MobileVitEca

# How to make each, and its input size.
PAPER_NETWORKS: dict[str, tuple[Callable[[], nn.Module], int]] = {
    "mobilevit-eca": (MobileVitEca, 256),
    "mobilevit-no-eca": (partial(MobileVitEca, eca=False), 256),
    "hybrid": (Hybrid, 224),
    "hybrid-cnn": (partial(Hybrid, transformers=False), 224),
}
_ALIASES = {"dinov2-small": "vit_small_patch14_dinov2.lvd142m"}
# For models that were published at far more pixels than a plant's crop has.
_USUAL_SIZE = 224


def own_size(arch: str) -> int:
    if arch in PAPER_NETWORKS:
        return PAPER_NETWORKS[arch][1]
    published: int = _published_config(arch).input_size[-1]
    return published if published <= 256 else _USUAL_SIZE


def create_backbone(arch: str, size: int, pretrained: bool) -> nn.Module:
    if arch in PAPER_NETWORKS:
        return PAPER_NETWORKS[arch][0]()
    options = {"img_size": size} if _published_config(arch).fixed_input_size else {}
    try:
        backbone: nn.Module = timm.create_model(
            _ALIASES.get(arch, arch), pretrained=pretrained, num_classes=0, **options
        )
    except (OSError, RuntimeError) as error:
        raise WeedscoutError(
            f"cannot get pretrained weights for {arch} from huggingface.co: {error}"
        ) from error
    return backbone


def _published_config(arch: str) -> timm.models.PretrainedCfg:
    name = _ALIASES.get(arch, arch)
    try:
        config = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
    except RuntimeError as error:  # the model exists, but not the weights after the dot
        raise WeedscoutError(str(error)) from error
    if config is None:
        raise WeedscoutError(
            f"there is no architecture called '{arch}': "
            f"use {', '.join(PAPER_NETWORKS)} or a timm model"
        )
    return config
