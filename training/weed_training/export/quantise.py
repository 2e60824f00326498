"""INT8 in the form that ONNX Runtime runs fastest: Q/DQ pairs with unsigned activations."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx
from onnxruntime.quantization import QuantType, quantize_static

from weed_core.imaging.frame import Pixels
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
    content: bytes = quantised.SerializeToString()
    return content


def speed_up(graph: bytes, quantised: bytes, batch: Pixels) -> float:
    """On one thread of this machine. They alternate, so that other load slows both alike."""
    runs = [partial(Network(each, threads=1).embed, batch) for each in (graph, quantised)]
    times_ms = [[median_ms(run, repeats=1) for run in runs] for _ in range(5)]
    float_ms, int8_ms = map(min, zip(*times_ms, strict=True))
    return float(float_ms / int8_ms)


def is_worth_keeping(speed_up: float, accuracy_loss: float) -> bool:
    return speed_up >= MIN_SPEED_UP and accuracy_loss <= MAX_ACCURACY_LOSS
