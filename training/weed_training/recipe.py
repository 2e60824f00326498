"""Everything that decides what a training run learns, apart from its photos."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from weed_core.common.errors import WeedscoutError
from weed_core.config.settings import build, refuse_unknown, setting

DEFAULT_ARCH = "mobilenetv4_conv_small.e2400_r224_in1k"


@dataclass(frozen=True)
class Recipe:
    arch: str = setting(DEFAULT_ARCH, "One of the papers' networks, or a timm model.")
    pretrained: bool = setting(True, "Start a timm model from its published weights.")
    start_from: str = setting("", "Another run's checkpoint.pt, whose weights to go on with.")
    size: int = setting(0, "The input's side in pixels; 0 chooses it.", (0, 1024))
    enhancement: str = setting("none", "For each crop.", choices=("msrecr", "msrcr", "none"))
    epochs: int = setting(0, "0 fits the number to the size of the data.", (0, 100_000))
    batch_size: int = setting(32, "Labelled photos in a step, for each process.", (2, 4096))
    learning_rate: float = setting(0.0, "AdamW's highest; 0 chooses it.", (0.0, 1.0))
    weight_decay: float = setting(0.05, "AdamW's.", (0.0, 1.0))
    label_smoothing: float = setting(0.1, "The share spread over all classes.", (0.0, 0.5))
    seed: int = setting(0, "Decides everything random but the splits.", (0, 2**32 - 1))

    augmentation: str = setting(
        "field",
        "Which changes.",
        choices=("field", "tiles", "mobilevit-eca", "few-shot-hybrid", "none"),
    )
    other_soil: float = setting(
        0.5, "The share of plants that `field` puts on other soil.", (0.0, 1.0)
    )
    mixup: float = setting(0.0, "The share of batches with MixUp.", (0.0, 1.0))
    cutmix: float = setting(0.0, "The share of batches with CutMix.", (0.0, 1.0))
    balance: float = setting(0.0, "1 shows all classes equally; 0 as they occur.", (0.0, 1.0))

    teacher: str = setting("", "dinov2-small, a timm model, or a weedscout model.")
    distillation_weight: float = setting(1.0, "Of the teacher's answers.", (0.0, 100.0))

    labeller: str = setting("dinov2-small", "Labels the unlabelled photos first; empty does not.")
    pseudo_labels: bool = setting(True, "Learn from confident answers on unlabelled photos.")
    prototypes: bool = setting(True, "Check each pseudo-label against the class prototypes.")
    delayed_queue: bool = setting(True, "Give photos that fail that check a second chance.")
    contrast_weight: float = setting(0.0, "Of NT-Xent between two views.", (0.0, 100.0))
    pseudo_contrast_weight: float = setting(0.0, "Of the pseudo-contrastive loss.", (0.0, 100.0))
    boundary_weight: float = setting(0.0, "Of the entropy of doubtful photos.", (0.0, 100.0))

    subject: str = setting("plants", "What each photo shows.", choices=("plants", "tiles"))
    rejected_share: float = setting(0.005, "Of right answers, given up as unknown.", (0.001, 0.5))
    int8: bool = setting(True, "Export INT8 where it is faster and nearly as accurate.")


_AS_PUBLISHED = {"label_smoothing": 0.0}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "tiles": {
        "subject": "tiles",
        "size": 256,
        "augmentation": "tiles",
        "batch_size": 128,
        "learning_rate": 1.5e-3,
        "mixup": 0.1,
        "cutmix": 0.15,
        "balance": 0.25,
        "rejected_share": 0.001,  # the background class takes most of what is unfamiliar
    },
    # The paper names both 350 rounds and 50 iterations, and no weight decay: this is PyTorch's.
    "mobilevit-eca": _AS_PUBLISHED
    | {
        "arch": "mobilevit-eca",
        "augmentation": "mobilevit-eca",
        "enhancement": "msrecr",
        "epochs": 350,
        "batch_size": 64,
        "weight_decay": 0.01,
    },
    # The paper gives no rates for MixUp and CutMix, and no weight for the pseudo-contrastive loss.
    "few-shot-hybrid": _AS_PUBLISHED
    | {
        "arch": "hybrid",
        "augmentation": "few-shot-hybrid",
        "labeller": "",
        "epochs": 200,
        "learning_rate": 5e-4,
        "weight_decay": 1e-4,
        "mixup": 0.25,
        "cutmix": 0.25,
        "contrast_weight": 0.3,
        "pseudo_contrast_weight": 0.3,
        "boundary_weight": 0.1,
    },
}


def make_recipe(preset: str = "default", changes: Mapping[str, Any] | None = None) -> Recipe:
    if preset not in PRESETS:
        raise WeedscoutError(f"there is no preset called {preset}; there are {', '.join(PRESETS)}")
    refuse_unknown(changes or {}, [Recipe])
    recipe = build(Recipe, {**PRESETS[preset], **(changes or {})})
    if recipe.mixup + recipe.cutmix > 1:
        raise WeedscoutError("mixup and cutmix are shares of the batches, so at most 1 together")
    if 0 < recipe.size < 32:
        raise WeedscoutError(f"size must be 32 or more, not {recipe.size}")
    return recipe
