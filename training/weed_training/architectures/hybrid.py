"""The backbone of "Lightweight CNN-Transformer Hybrid Network with Contrastive Learning for
Few-Shot Noxious Weed Recognition".

The paper's text gives widths of 32, 64 and 128, sides of 112 and 56, and final features of
28 x 28 x 128, but not which block strides. Here the second and the fourth do. Heads and the
feed-forward ratio are MobileViT's. These widths give a file of 2 MB, not the paper's 18.6 MB.
"""

from collections import OrderedDict
from functools import partial

from timm.layers import ConvNormAct
from timm.models.swin_transformer import window_partition, window_reverse
from timm.models.vision_transformer import Block
from torch import Tensor, nn

MAX_WINDOW_SIDE = 14
_CHANNELS, _TOKEN_WIDTH = 128, 64
_DEPTHS = (2, 3, 4)

_conv = partial(ConvNormAct, act_layer=nn.ReLU6)


class LiteConv(nn.Module):
    def __init__(self, channels: int, out_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.depthwise = _conv(channels, channels, 3, stride=stride, groups=channels)
        self.widen = _conv(channels, out_channels, 1)
        self.mix = _conv(out_channels, out_channels, 1, apply_act=False)
        self._keeps_shape = stride == 1 and channels == out_channels

    def forward(self, x: Tensor) -> Tensor:
        wide = self.widen(self.depthwise(x))
        # Where the shape changes, the residual can only span the last convolution.
        result: Tensor = self.mix(wide) + (x if self._keeps_shape else wide)
        return result


class LiteVit(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        # The depthwise convolution also passes position, and links neighbouring windows.
        self.local = _conv(_CHANNELS, _CHANNELS, 3, groups=_CHANNELS)
        self.to_tokens = nn.Conv2d(_CHANNELS, _TOKEN_WIDTH, 1)
        layers = (Block(_TOKEN_WIDTH, 4, 2.0, qkv_bias=True, proj_drop=0.1) for _ in range(depth))
        self.transformer = nn.Sequential(*layers, nn.LayerNorm(_TOKEN_WIDTH))
        self.from_tokens = _conv(_TOKEN_WIDTH, _CHANNELS, 1, apply_act=False)

    def forward(self, x: Tensor) -> Tensor:
        side = int(x.shape[-1])
        window = max(n for n in range(1, MAX_WINDOW_SIDE + 1) if side % n == 0)
        grid = self.to_tokens(self.local(x)).permute(0, 2, 3, 1).contiguous()  # (n, 28, 28, 64)
        windows = window_partition(grid, (window, window))  # (4 n, 14, 14, 64)
        tokens = self.transformer(windows.reshape(-1, window * window, _TOKEN_WIDTH))
        grid = window_reverse(tokens.contiguous(), (window, window), side, side)  # (n, 28, 28, 64)
        result: Tensor = x + self.from_tokens(grid.permute(0, 3, 1, 2))
        return result


class Hybrid(nn.Sequential):
    def __init__(self, transformers: bool = True) -> None:
        """The CNN-only ablation has a Lite-Conv block in place of each transformer layer."""

        def late_stage(depth: int) -> nn.Module:
            if transformers:
                return LiteVit(depth)
            return nn.Sequential(*(LiteConv(_CHANNELS, _CHANNELS) for _ in range(depth)))

        early = nn.Sequential(
            _conv(3, 16, 3, stride=2),  # also the patch embedding: (n, 16, 112, 112) at 224 px
            LiteConv(16, 32),
            LiteConv(32, 64, stride=2),  # (n, 64, 56, 56)
            LiteConv(64, 64),
            LiteConv(64, _CHANNELS, stride=2),  # (n, 128, 28, 28)
        )
        late = nn.Sequential(*map(late_stage, _DEPTHS), nn.ReLU6())
        pool = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())  # (n, 128)
        super().__init__(OrderedDict(early=early, late=late, pool=pool))
        self.feature_info = [
            {"module": "early.1", "reduction": 2},
            {"module": "early.3", "reduction": 4},
        ]
