"""The trained network as an INT8 ONNX graph that takes frames of any size."""

import copy
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from weed_core.detection.segmenter import CELL_PX
from weed_core.imaging.frame import Pixels
from weed_core.inference.dequantise import replace_nodes
from weed_core.inference.network import FRAME_OUTPUTS, INPUT_NAME
from weed_training.export.graph import OPSET
from weed_training.export.quantise import quantise
from weed_training.export.streamline import TOGETHER, for_two_outputs
from weed_training.segmenter.network import MEAN, SPREAD, Segmenter

# Beyond these the answer is the same, and INT8 has finer steps within them.
_MAX_LOGIT, _MAX_OFFSET = 8.0, 10.0


def _convolution(weights: Tensor, stride: tuple[int, int], padding: tuple[int, int]) -> nn.Conv2d:
    outputs, inputs, rows, columns = weights.shape
    layer = nn.Conv2d(inputs, outputs, (rows, columns), stride, padding, bias=False)
    layer.weight.data = weights.contiguous() / SPREAD
    return layer


class _WideStem(nn.Module):
    """Reads four pixels as one and gives two outputs, which suits ONNX Runtime's fast kernel."""

    def __init__(self, stem: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        fused = nn.utils.fuse_conv_bn_eval(stem, norm)
        wide = torch.from_numpy(for_two_outputs(fused.weight.detach().numpy()))
        self.wide = _convolution(wide, (2, 1), (0, 0))
        assert fused.bias is not None
        self.wide.bias = nn.Parameter(fused.bias.repeat(2))
        self.filters = stem.out_channels

    def forward(self, colours: Tensor) -> Tensor:
        pairs: Tensor = self.wide(pad(colours, (1, 0, 1, 1))).relu().permute(0, 2, 3, 1)
        return pairs.reshape(1, pairs.shape[1], -1, self.filters).permute(0, 3, 1, 2)


class _Doubled(nn.Module):
    """ONNX Runtime resizes byte by byte, but gathers whole cells and rows."""

    def forward(self, maps: Tensor) -> Tensor:
        cells = maps.permute(0, 2, 3, 1)
        for axis in (2, 1):
            places = torch.arange(cells.shape[axis])[:, None].expand(-1, 2).flatten()
            cells = cells.index_select(axis, places)
        return cells.permute(0, 3, 1, 2)


class _Deployed(nn.Module):
    """The same numbers as the network gives, with the channels last."""

    def __init__(self, network: Segmenter) -> None:
        super().__init__()
        self.network = network = copy.deepcopy(network).eval()
        stem, norm, blocks = network.stride4
        first = network.detail[0]
        assert isinstance(stem, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        assert isinstance(first, nn.Conv2d)
        network.stride4 = nn.Sequential(_WideStem(stem, norm), blocks)
        network.doubled = _Doubled()
        detail = first.weight.detach().permute(0, 3, 1, 2)  # out, x, colour, y
        network.detail[0] = _convolution(detail.flatten(1, 2)[..., None], (CELL_PX, 1), (0, 0))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        colours = (pixels.float() - MEAN).reshape(1, pixels.shape[1], -1, 3 * TOGETHER)
        vegetation, layout, features = self.network.from_colours(colours.permute(0, 3, 1, 2))
        return (
            vegetation.clamp(-_MAX_LOGIT, _MAX_LOGIT).permute(0, 2, 3, 1),
            layout.clamp(-_MAX_OFFSET, _MAX_OFFSET).permute(0, 2, 3, 1),
            features.permute(0, 2, 3, 1),
        )


def pack(network: Segmenter, pictures: Sequence[Pixels]) -> bytes:
    """`pictures` set INT8's ranges."""
    return quantise(
        float_graph(network), [picture[None] for picture in pictures], also=["Gather", "Concat"]
    )


def _pad_in_convolution(graph: onnx.GraphProto) -> None:
    """Torch pads both sides alike or apart from the convolution, and that would be in floats."""
    (padding,) = (node for node in graph.node if node.op_type == "Pad")
    (stem,) = (node for node in graph.node if padding.output[0] in node.input)
    stem.input[0] = padding.input[0]
    next(about for about in stem.attribute if about.name == "pads").ints[:] = 1, 1, 1, 0
    replace_nodes(graph, [node for node in graph.node if node != padding])


@torch.no_grad()
def float_graph(network: Segmenter) -> bytes:
    ports = [INPUT_NAME, *FRAME_OUTPUTS]
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that this exporter is the older
        torch.onnx.export(
            _Deployed(network).eval(),
            (torch.zeros(1, 64, 96, 3, dtype=torch.uint8),),
            traced := Path(scratch, "traced.onnx"),
            dynamo=False,
            opset_version=OPSET,
            input_names=ports[:1],
            output_names=ports[1:],
            dynamic_axes={port: {1: f"{port}_rows", 2: f"{port}_columns"} for port in ports},
        )
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folded := Path(scratch, "folded.onnx"))
        onnxruntime.InferenceSession(traced, options, ["CPUExecutionProvider"])
        model = onnx.load(folded)
    _pad_in_convolution(model.graph)
    # It also lists every operator set that it knows, though no node is from them.
    del model.opset_import[:]
    model.opset_import.add(domain="", version=OPSET)
    content: bytes = model.SerializeToString()
    return content
