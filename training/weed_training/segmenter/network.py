"""The network that outlines plants: MobileNetV4 (Qin et al. 2024) under a light feature pyramid.

A cell is 4 x 4 pixels. Vegetation is given for every pixel, and the rest for every cell.
"""

from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import timm
import torch
from torch import Tensor, nn

from weed_core.common.files import write_atomically
from weed_core.detection.segmenter import CELL_PX

FEATURES = 64
SHIPPED_WEIGHTS = Path(__file__).with_name("plants.safetensors")
_ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
MEAN, SPREAD = 114.0, 58.0


class Maps(NamedTuple):
    vegetation: Tensor  # (n, 16, rows, columns): a logit for each of a cell's pixels
    layout: Tensor  # (n, 3, rows, columns): x and y to the plant's centre, and a border's logit
    features: Tensor  # (n, FEATURES, rows / 2, columns / 2): alike for plants of one species


def _block(inputs: int, outputs: int, kernel: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Segmenter(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        encoder = timm.create_model(_ENCODER, pretrained=pretrained)
        # It learned from RGB, and frames are BGR.
        encoder.conv_stem.weight.data = encoder.conv_stem.weight.data.flip(1)
        self.stride4 = nn.Sequential(encoder.conv_stem, encoder.bn1, encoder.blocks[0])
        self.stride8, self.stride16 = encoder.blocks[1:3]
        # The last blocks cost a fifth of the time, and know about objects rather than leaves.
        self.stride32 = encoder.blocks[3][:3]
        self.doubled: nn.Module = nn.Upsample(scale_factor=2.0)
        self.from32 = _block(128, 96)
        self.merge16 = _block(96, 64, 3)
        self.merge8 = _block(64, 64, 3)
        self.parts = _block(128, 96)
        self.from8 = _block(96, 32)
        self.merge4 = _block(32, 32, 3)
        self.detail = nn.Sequential(
            nn.Conv2d(3, 32, CELL_PX, CELL_PX, bias=False), nn.BatchNorm2d(32), nn.ReLU()
        )
        self.vegetation = nn.Sequential(_block(64, 48), nn.Conv2d(48, CELL_PX**2, 1))
        self.layout = nn.Conv2d(32, 3, 1)
        self.features = nn.Conv2d(96, FEATURES, 1)
        # These few kernels' gradients would take a CPU as long as all the others together.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(layer.kernel_size == (3, 3) and layer.stride == (1, 1))

    def pretrained_parameters(self) -> list[nn.Parameter]:
        stages = self.stride4, self.stride8, self.stride16, self.stride32
        return [parameter for stage in stages for parameter in stage.parameters()]

    def forward(self, pixels: Tensor) -> Maps:
        """`pixels` is (n, height, width, 3) uint8 BGR, with sides that 32 divides."""
        colours = (pixels.permute(0, 3, 1, 2).float() - MEAN) / SPREAD
        return self.from_colours(colours)

    def from_colours(self, colours: Tensor) -> Maps:
        at4 = self.stride4(colours)
        at8 = self.stride8(at4)
        at16 = self.stride16(at8)
        context = self.doubled(self.merge16(at16 + self.doubled(self.from32(self.stride32(at16)))))
        parts = self.parts(torch.cat([self.merge8(at8 + context), context], dim=1))
        cells = self.merge4(at4 + self.doubled(self.from8(parts)))
        return Maps(
            self.vegetation(torch.cat([cells, self.detail(colours)], dim=1)),
            self.layout(cells),
            self.features(parts),
        )


def save_weights(network: Segmenter, path: Path) -> None:
    state = {name: values.contiguous() for name, values in network.state_dict().items()}
    write_atomically(path, safetensors.torch.save(state))


def load_network(weights: Path = SHIPPED_WEIGHTS) -> Segmenter:
    network = Segmenter()
    network.load_state_dict(safetensors.torch.load_file(weights))
    return network.eval()
