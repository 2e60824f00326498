"""An INT8 graph as a float one. TensorRT refuses any zero point but 0, and unsigned numbers."""

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_QUANTISE, _DEQUANTISE = "QuantizeLinear", "DequantizeLinear"


def is_quantised(model: onnx.ModelProto) -> bool:
    return any(node.op_type == _DEQUANTISE for node in model.graph.node)


def dequantise(model: onnx.ModelProto) -> None:
    """In place. Weights keep their rounded values; activations are clipped but not rounded.

    The clipping must stay: a quantiser drops each ReLU whose work the range does.
    """
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    rounded = {node.output[0] for node in graph.node if node.op_type == _QUANTISE}
    nodes, reads_bytes = [], False

    def store(name: str, values: NDArray[np.generic]) -> str:
        graph.initializer.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
        return name

    for node in graph.node:
        if node.op_type not in (_QUANTISE, _DEQUANTISE):
            nodes.append(node)
            continue
        source, result, scale = node.input[0], node.output[0], stored[node.input[1]]
        zero = stored[node.input[2]] if any(node.input[2:]) else np.zeros((), np.uint8)
        if node.op_type == _QUANTISE:
            levels = np.iinfo(zero.dtype)
            low = store(f"{result}/low", (scale * (levels.min - zero.astype(float))).min())
            high = store(f"{result}/high", (scale * (levels.max - zero.astype(float))).max())
            nodes.append(helper.make_node("Clip", [source, low, high], [result]))
        elif source in stored:
            axis = next((about.i for about in node.attribute if about.name == "axis"), 1)
            weights = stored[source].astype(float)
            shape = [-1 if i == axis % weights.ndim else 1 for i in range(weights.ndim)]
            store(result, (weights - zero.reshape(shape)) * scale.reshape(shape))
        elif source not in rounded:  # the pixels
            centred, reads_bytes = f"{result}/centred", True
            nodes += [
                helper.make_node("Sub", [source, store(f"{result}/zero", zero)], [centred]),
                helper.make_node("Mul", [centred, store(f"{result}/scale", scale)], [result]),
            ]
        else:
            nodes.append(helper.make_node("Identity", [source], [result]))
    replace_nodes(graph, _cast_first(graph.input[0].name, nodes) if reads_bytes else nodes)


def _cast_first(pixels: str, nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """TensorRT takes bytes as an input, but cannot even reshape them."""
    floats = f"{pixels}/floats"
    for node in nodes:
        node.input[:] = [floats if name == pixels else name for name in node.input]
    return [helper.make_node("Cast", [pixels], [floats], to=onnx.TensorProto.FLOAT), *nodes]


def replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    """Drops the weights that they do not read, and the types noted for the old ones."""
    read = {name for node in nodes for name in _reads(node)}
    weights = [tensor for tensor in graph.initializer if tensor.name in read]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, weights))


def _reads(node: onnx.NodeProto) -> list[str]:
    inner = [each for about in node.attribute for each in about.g.node]
    return [*node.input, *(name for each in inner for name in _reads(each))]
