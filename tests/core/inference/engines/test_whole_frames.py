"""Graphs other than a classifier's: any size of frame, several outputs, and float planes."""

from functools import partial

import numpy as np
import pytest
from onnx import parser

from tests.support.engines import build_for_real
from weed_core.inference.backends import choose_runtime
from weed_core.inference.engine_spec import EngineSpec
from weed_core.inference.network import Network
from weed_core.inference.tensorrt.building import graph_for_tensorrt

PIXELS = "uint8[1, h, w, 3] pixels"
TO_PLANES = "values = Cast <to = 1> (pixels) images = Transpose <perm = [0, 3, 1, 2]> (values)"


def frame_graph(port=PIXELS, opening=TO_PLANES):
    return parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        frames ({port}) => (float[1, 1, h, w] fine, float[1, 1, rows, columns] coarse)
        <float[1, 3, 1, 1] kernel = {{1, 2, 3}}> {{
            {opening}
            fine = Conv (images, kernel)
            coarse = MaxPool <kernel_shape = [8, 8], strides = [8, 8]> (fine)
        }}
    """).SerializeToString()


def noise(dtype, *shapes):
    return [np.random.default_rng(0).integers(0, 256, shape).astype(dtype) for shape in shapes]


WIDE, TALL, PLANES = (1, 32, 96, 3), (1, 64, 32, 3), (1, 3, 32, 32)
ANY_SIZE = EngineSpec((1, 32, 32, 3), WIDE, (1, 96, 96, 3), partial(noise, np.uint8, WIDE, TALL))
ONE_SIZE = EngineSpec(PLANES, PLANES, PLANES, partial(noise, np.float32, PLANES))
KINDS = pytest.mark.parametrize(
    ("content", "spec"),
    [(frame_graph(), ANY_SIZE), (frame_graph("float[1, 3, 32, 32] images", ""), ONE_SIZE)],
    ids=["pixels", "planes"],
)


@KINDS
def test_an_engine_gives_every_output_at_every_size(content, spec, jetson):
    on_cpu, frames = Network(content), spec.probes()
    engine = choose_runtime("tensorrt", content, on_cpu, spec)
    assert (engine.backend, jetson.precisions()) == ("tensorrt", ["FP16"])
    for frame, outputs in zip(frames, [*map(engine.run, frames)], strict=True):
        for got, expected in zip(outputs, on_cpu.run(frame), strict=True):
            np.testing.assert_allclose(got, expected, rtol=0.01)


@pytest.mark.x86
@KINDS
def test_nvidias_builder_takes_it(content, spec):
    assert build_for_real(graph_for_tensorrt(content, spec.probes(), "FP16"), spec)
