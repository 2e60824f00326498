"""Rewriting an exported graph so that, once quantised, it stays in bytes from end to end.

Together these take a quarter off the time of the default network in INT8.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from weed_core.inference.dequantise import replace_nodes
from weed_core.inference.network import INPUT_NAME
from weed_training.export.inspecting import attributes_of

_NORMALISING = ["Cast", "Transpose", "Constant", "Gather", "Sub", "Mul"]
_TO_PLANES, _TO_PIXELS = [0, 3, 1, 2], [0, 2, 3, 1]
# ONNX Runtime's fast kernel needs channels in fours, so this many pixels are read as one.
TOGETHER = 4


def streamline(model: onnx.ModelProto) -> None:
    """In place. What it does not recognise stays as it is."""
    rewriter = _Rewriter(model.graph)
    nodes = [new for node in rewriter.with_folded_stem() for new in _as_pooling(node)]
    replace_nodes(model.graph, nodes)


def _as_pooling(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """A mean has no integer form, and a pooling has."""
    if node.op_type != "ReduceMean" or attributes_of(node) != {"axes": [2, 3], "keepdims": 0}:
        return [node]
    pooled = f"{node.output[0]}/pooled"
    return [
        helper.make_node("GlobalAveragePool", node.input, [pooled], pooled),
        helper.make_node("Flatten", [pooled], node.output, node.name),
    ]


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._weights = graph.initializer
        self._stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._old = list(graph.node)
        self._size = graph.input[0].type.tensor_type.shape.dim[1].dim_value
        self._new: list[onnx.NodeProto] = []

    def with_folded_stem(self) -> list[onnx.NodeProto]:
        """The first convolution takes over the normalising. Its padding turns from the mean
        colour to the mean grey, which touches the picture's first row and column alone."""
        count = len(_NORMALISING)
        kinds = [node.op_type for node in self._old[: count + 2]]
        if kinds[: count + 1] != [*_NORMALISING, "Conv"] or self._size % TOGETHER:
            return self._old
        *_, subtract, multiply, stem = self._old[: count + 1]
        shape = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4, "dilations": [1, 1]}
        if attributes_of(stem) != shape | {"group": 1} or len(stem.input) != 3:
            return self._old
        replaced = count + (has_relu := kinds[-1] == "Relu")
        inner = {node.output[0] for node in self._old[:replaced]}
        if any(inner.intersection(node.input) for node in self._old[replaced + 1 :]):
            return self._old
        mean, scale = (self._stored[node.input[1]] for node in (subtract, multiply))
        weights, grey = self._stored[stem.input[1]] * scale, mean.mean().round()
        bias = self._stored[stem.input[2]] + (weights * (grey - mean)).sum(axis=(1, 2, 3))
        half, filters = self._size // 2, len(weights)

        self._add("Cast", to=onnx.TensorProto.FLOAT)
        self._add("Sub", grey)
        self._add("Reshape", np.array([0, self._size, -1, 3 * TOGETHER]))
        self._add("Transpose", perm=_TO_PLANES)
        wide = for_two_outputs(weights[:, ::-1])
        self._add("Conv", wide, np.tile(bias, 2), strides=[2, 1], pads=[1, 1, 1, 0])
        if has_relu:
            self._add("Relu")
        self._add("Transpose", perm=_TO_PIXELS)
        self._add("Reshape", np.array([0, half, half, filters]))
        self._add("Transpose", perm=_TO_PLANES)
        self._new[-1].output[0] = self._old[replaced].output[0]
        return self._new + self._old[replaced + 1 :]

    def _add(self, kind: str, *constants: NDArray[np.generic], **attributes: Any) -> None:
        name = f"stem/{len(self._new)}"
        named = {f"{name}/{index}": np.asarray(value) for index, value in enumerate(constants)}
        self._weights.extend(numpy_helper.from_array(value, key) for key, value in named.items())
        source = self._new[-1].output[0] if self._new else INPUT_NAME
        self._new.append(helper.make_node(kind, [source, *named], [name], name, **attributes))


def for_two_outputs(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    """A 3x3 kernel of stride 2, as one over two groups of pixels that gives two outputs."""
    wide = np.zeros((2, len(weights), 3, 2 * TOGETHER, 3), np.float32)  # out, filter, y, x, colour
    for output in range(2):
        first = TOGETHER - 1 + 2 * output
        wide[output, :, :, first : first + 3] = weights.transpose(0, 2, 3, 1)
    return np.ascontiguousarray(wide.reshape(-1, 3, 2, 3 * TOGETHER).transpose(0, 3, 1, 2))
