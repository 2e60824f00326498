"""INT8 in the form that ONNX Runtime runs fastest: Q/DQ pairs with unsigned activations."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_static

from weed_core.imaging.frame import Pixels
from weed_core.inference.dequantise import replace_nodes
from weed_core.inference.network import INPUT_NAME, Network
from weed_tools.evaluation.latency import median_ms
from weed_training.export.equalise import equalise
from weed_training.export.rounding import round_again
from weed_training.export.streamline import streamline

MAX_ACCURACY_LOSS = 0.005
# A smaller gain is within the noise of the measurement.
MIN_SPEED_UP = 1.1
_QUANTISED = ["Conv", "Relu", "Clip", "Add", "GlobalAveragePool", "Reshape", "Transpose"]


def quantise(graph: bytes, batches: Iterable[Pixels], also: Sequence[str] = ()) -> bytes:
    """`batches` set the ranges. `also` names further operators to run in INT8."""
    model = onnx.load_from_string(graph)
    batches = list(batches)
    streamline(model)
    equalise(model, batches)
    feeds = ({INPUT_NAME: batch} for batch in batches)
    with tempfile.TemporaryDirectory() as scratch:
        logging.disable(logging.WARNING)  # it advises steps that the exporter has taken
        try:
            quantize_static(
                onnx.load_from_string(model.SerializeToString()),  # it changes what it is given
                path := Path(scratch, "int8.onnx"),
                SimpleNamespace(get_next=partial(next, feeds, None)),
                op_types_to_quantize=[*_QUANTISED, *also],
                per_channel=True,
                reduce_range=True,  # AVX2 would overflow on eight-bit weights
                activation_type=QuantType.QUInt8,
            )
        finally:
            logging.disable(logging.NOTSET)
        quantised = onnx.load(path)
    round_again(model, quantised, batches)
    _read_bytes(quantised.graph)
    _measure_bytes(quantised.graph)
    content: bytes = quantised.SerializeToString()
    return content


def _read_bytes(graph: onnx.GraphProto) -> None:
    """Pixels that are made floats, centred and quantised in steps of 1 are the pixels again."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    chain = [next(node for node in graph.node if INPUT_NAME in node.input)]
    while chain[-1].op_type in ("Cast", "Sub", "Reshape", "Transpose"):
        readers = [node for node in graph.node if chain[-1].output[0] in node.input]
        if len(readers) != 1:
            return
        chain += readers
    steps = [node for node in chain if node.op_type not in ("Reshape", "Transpose")]
    if [node.op_type for node in steps] != ["Cast", "Sub", "QuantizeLinear"]:
        return
    grey, scale, zero = (stored.get(name) for name in (steps[1].input[1], *steps[2].input[1:]))
    if scale == 1 and np.all(grey == zero):
        for node in steps:
            node.CopyFrom(helper.make_node("Identity", node.input[:1], node.output))
        replace_nodes(graph, list(graph.node))


def _measure_bytes(graph: onnx.GraphProto) -> None:
    """Or else a tensor would be made floats only to be asked for its shape."""
    sources = {n.output[0]: n.input[0] for n in graph.node if n.op_type == "DequantizeLinear"}
    for node in (node for node in graph.node if node.op_type == "Shape"):
        node.input[0] = sources.get(node.input[0], node.input[0])


def speed_up(graph: bytes, quantised: bytes, batch: Pixels) -> float:
    """On one thread of this machine. They alternate, so that other load slows both alike."""
    runs = [partial(Network(each, threads=1).embed, batch) for each in (graph, quantised)]
    times_ms = [[median_ms(run, repeats=1) for run in runs] for _ in range(5)]
    float_ms, int8_ms = map(min, zip(*times_ms, strict=True))
    return float(float_ms / int8_ms)


def is_worth_keeping(speed_up: float, accuracy_loss: float) -> bool:
    return speed_up >= MIN_SPEED_UP and accuracy_loss <= MAX_ACCURACY_LOSS
