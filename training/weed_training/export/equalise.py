"""Evening out channels before quantising.

A tensor gets one scale, so a few loud channels would leave the others only a step or two. Dividing
a channel where it is made, and multiplying it where it is read, changes no result in float.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from weed_core.imaging.frame import Pixels
from weed_training.export.inspecting import activations, attributes_of

# A channel's factor passes through these unchanged.
_PASSING = ("Relu", "Add")
# Full evening would only hand the unevenness on to the readers' weights.
_STRENGTH, _MAX_RATIO = 0.5, 100


class _Stream(NamedTuple):
    tensors: list[str]
    makers: list[onnx.NodeProto]
    readers: list[onnx.NodeProto]


def equalise(model: onnx.ModelProto, batches: Iterable[Pixels]) -> None:
    """In place."""
    stored = {tensor.name: tensor for tensor in model.graph.initializer}

    def multiply(name: str, factors: NDArray[np.float32], axis: int) -> None:
        values = numpy_helper.to_array(stored[name])
        shape = [-1 if index == axis else 1 for index in range(values.ndim)]
        stored[name].CopyFrom(numpy_helper.from_array(values * factors.reshape(shape), name))

    streams = list(_streams(model.graph))
    peaks: dict[str, NDArray[np.float32]] = {}
    for found in activations(model, [name for each in streams for name in each.tensors], batches):
        for name, values in found.items():
            peaks[name] = np.maximum(peaks.get(name, 0), np.abs(values).max(axis=(0, 2, 3)))
    for stream in streams:
        peak = np.max([peaks[name] for name in stream.tensors], axis=0)
        factors = np.maximum(peak / max(peak.max(), 1e-9), 1 / _MAX_RATIO) ** _STRENGTH
        for name in (name for maker in stream.makers for name in maker.input[1:]):
            multiply(name, 1 / factors, axis=0)
        for reader in stream.readers:
            is_depthwise = stored[reader.input[1]].dims[1] != len(factors)
            multiply(reader.input[1], factors, axis=0 if is_depthwise else 1)


def _streams(graph: onnx.GraphProto) -> Iterator[_Stream]:
    """Tensors that share their channels, and that only plain convolutions make and read."""
    groups = {name: [name] for node in graph.node for name in (*node.input, *node.output)}
    for node in graph.node:
        if node.op_type in _PASSING:
            joined = sorted({each for name in (*node.input, *node.output) for each in groups[name]})
            groups |= dict.fromkeys(joined, joined)
    others = [node for node in graph.node if node.op_type not in _PASSING]
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    reads = [name for node in graph.node for name in node.input]
    ends = {*shapes, *(port.name for port in (*graph.input, *graph.output))}

    def is_plain(node: onnx.NodeProto) -> bool:
        own = all(name in shapes and reads.count(name) == 1 for name in node.input[1:])
        group = attributes_of(node).get("group", 1)
        is_conv = node.op_type == "Conv" and own
        return is_conv and (group == 1 or shapes[node.input[1]][:2] == [group, 1])

    for tensors in {tuple(group): group for group in groups.values()}.values():
        makers = [node for node in others if set(node.output) & set(tensors)]
        readers = [node for node in others if set(node.input) & set(tensors)]
        is_closed = ends.isdisjoint(tensors) and all(map(is_plain, makers + readers))
        if is_closed and len({shapes[maker.input[1]][0] for maker in makers}) == 1:
            yield _Stream(tensors, makers, readers)
