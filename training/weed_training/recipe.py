"""Everything that decides what a training run learns, apart from its photos."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    arch: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    pretrained: bool = True
    size: int = 128
    enhancement: str = "msrecr"
    epochs: int = 60
    batch_size: int = 32
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    label_smoothing: float = 0.1
    seed: int = 0
