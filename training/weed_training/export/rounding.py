"""Rounding weights so that their errors cancel, in the manner of GPTQ.

A filter's inputs go together, so the error of rounding one weight can mostly be made up by those
that are rounded after it. What is left on average goes into the bias.
"""

from collections.abc import Iterable

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from onnx import numpy_helper

from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats
from weed_training.export.inspecting import activations, attributes_of

Array = NDArray[np.float64]
_DAMPING = 0.01
_PLACES_ALONG_A_SIDE = 16
_LARGEST_FILTER = 2000  # the cost grows as the cube


class _Moments:
    """Of what one convolution's filters read, for each group of them."""

    def __init__(self, node: onnx.NodeProto) -> None:
        self.node, self._about = node, attributes_of(node)
        self._count, self._sums, self._products = 0, np.zeros(()), np.zeros(())

    def add(self, maps: Floats, kernel: tuple[int, ...]) -> None:
        top, left, bottom, right = self._about.get("pads", [0] * 4)
        padded = np.pad(maps, [(0, 0), (0, 0), (top, bottom), (left, right)])
        step = max(1, maps.shape[2] // _PLACES_ALONG_A_SIDE)
        windows = sliding_window_view(padded, kernel, axis=(2, 3))[:, :, ::step, ::step]
        columns = windows.transpose(1, 4, 5, 0, 2, 3)  # channel, y, x, then the places
        rows = columns.reshape(self._about.get("group", 1), -1, np.prod(columns.shape[3:]))
        self._count += rows.shape[2]
        self._sums = self._sums + rows.sum(axis=2, dtype=float)
        self._products = self._products + (rows @ rows.swapaxes(1, 2)).astype(float)

    def mean_and_covariance(self) -> tuple[Array, Array]:
        mean = self._sums / self._count
        return mean, self._products / self._count - mean[:, :, None] * mean[:, None]


def round_again(
    model: onnx.ModelProto, quantised: onnx.ModelProto, batches: Iterable[Pixels]
) -> None:
    """Replaces the weights and biases in `quantised`, which ONNX Runtime has made of `model`."""
    floats = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    stored = {tensor.name: tensor for tensor in quantised.graph.initializer}
    reads = [name for node in model.graph.node for name in node.input]

    def is_suited(node: onnx.NodeProto) -> bool:
        own = [n for n in node.input[1:] if f"{n}_quantized" in stored and reads.count(n) == 1]
        if node.op_type != "Conv" or len(own) != 2 or floats[own[0]].ndim != 4:
            return False
        is_dilated = max(attributes_of(node).get("dilations", [1])) > 1
        return not is_dilated and floats[own[0]][0].size <= _LARGEST_FILTER

    def store(name: str, steps: Array, kind: type) -> None:
        values: NDArray[np.integer] = steps.reshape(floats[name].shape).astype(kind)
        stored[f"{name}_quantized"].CopyFrom(numpy_helper.from_array(values, f"{name}_quantized"))

    layers = [_Moments(node) for node in model.graph.node if is_suited(node)]
    for found in activations(model, [layer.node.input[0] for layer in layers], batches):
        for layer in layers:
            layer.add(found[layer.node.input[0]], floats[layer.node.input[1]].shape[2:])
    for layer in layers:
        _, weights, bias = layer.node.input
        mean, covariance = layer.mean_and_covariance()
        scale = numpy_helper.to_array(stored[f"{weights}_scale"]).reshape(len(mean), -1, 1)
        exact = floats[weights].reshape(*scale.shape[:2], -1) / scale.astype(float)
        steps = _rounded(exact, covariance)
        shift = (scale * (exact - steps) * mean[:, None]).sum(axis=2).ravel()
        bias_scale = numpy_helper.to_array(stored[f"{bias}_quantized_scale"])
        store(weights, steps, np.int8)
        store(bias, np.rint((floats[bias] + shift) / bias_scale).clip(-2e9, 2e9), np.int32)


def _rounded(exact: Array, covariance: Array) -> Array:
    """(groups, filters, inputs) in steps, and (groups, inputs, inputs)."""
    inputs, limit = exact.shape[2], np.rint(np.abs(exact).max())
    usual = np.trace(covariance, axis1=1, axis2=2)[:, None, None] / inputs
    damped = covariance + (_DAMPING * np.abs(usual) + 1e-6) * np.eye(inputs)
    lower = np.linalg.cholesky(np.linalg.inv(damped))
    lower /= np.diagonal(lower, axis1=1, axis2=2)[:, None]
    wanted, errors = exact.swapaxes(1, 2), np.zeros_like(exact.swapaxes(1, 2), order="C")
    steps = np.empty_like(errors)
    for index in range(inputs):
        value = wanted[:, index] - (lower[:, index, None, :index] @ errors[:, :index])[:, 0]
        steps[:, index] = np.rint(value).clip(-limit, limit)
        errors[:, index] = value - steps[:, index]
    return steps.swapaxes(1, 2)
