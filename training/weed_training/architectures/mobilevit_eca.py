"""MobileViT-ECA, from "Real time weed identification with enhanced MobileViT model for mobile
devices".

Its figure of the stages is not available, so widths and depths are those of MobileViT-XS, on which
it says that it is based. Against that, the stem has stride 4 and each stage ends in ECA.
"""

from collections import OrderedDict
from functools import partial

from timm.layers import ConvNormAct, EcaModule
from timm.models._efficientnet_blocks import InvertedResidual
from timm.models.byobnet import LayerFn
from timm.models.mobilevit import MobileVitBlock
from torch import nn

# Channels, transformer width and transformer depth of stages 3 to 5.
_TRANSFORMER_STAGES = ((64, 96, 2), (80, 120, 4), (96, 144, 3))
_HEAD_WIDTH = 384

_conv_silu = partial(ConvNormAct, act_layer=nn.SiLU)


class MobileVitEca(nn.Sequential):
    def __init__(self, eca: bool = True) -> None:
        def stage(channels: int, *blocks: nn.Module) -> nn.Sequential:
            return nn.Sequential(*blocks, EcaModule(channels) if eca else nn.Identity())

        stem = _conv_silu(3, 16, kernel_size=4, stride=4, padding=0)
        stages = [
            stage(16, stem),  # (n, 16, 64, 64) at 256 px
            stage(48, _mobilenet_block(16, 32, 1), _mobilenet_block(32, 48, 2)),  # 32 x 32
        ]
        channels = 48
        for wider, width, depth in _TRANSFORMER_STAGES:  # 16 x 16, 8 x 8 and 4 x 4
            transformer = MobileVitBlock(
                wider,
                transformer_dim=width,
                transformer_depth=depth,
                patch_size=2,
                layers=LayerFn(conv_norm_act=_conv_silu, act=nn.SiLU),
            )
            stages.append(stage(wider, _mobilenet_block(channels, wider, 2), transformer))
            channels = wider
        head = _conv_silu(channels, _HEAD_WIDTH, kernel_size=1)
        pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())  # (n, 384)
        super().__init__(OrderedDict(stages=nn.Sequential(*stages), head=head, pool=pool))
        self.feature_info = [{"module": f"stages.{i}", "reduction": 4 << i} for i in range(5)]


def _mobilenet_block(channels: int, out_channels: int, stride: int) -> nn.Module:
    block: nn.Module = InvertedResidual(
        channels, out_channels, stride=stride, exp_ratio=4, act_layer=nn.SiLU
    )
    return block
