"""As much of TensorRT's work as can be had without a GPU."""

import copy

import numpy as np
import onnx

from weed_core.inference.engine_spec import EngineSpec
from weed_core.inference.network import Network
from weed_core.inference.tensorrt.building import build_plan


def build_for_real(graph, spec=None):
    """With TensorRT-RTX, a sibling of TensorRT 11."""
    import tensorrt_rtx_libs  # noqa: F401, I001  it loads the libraries
    import tensorrt_rtx_bindings

    onnx.checker.check_model(graph, full_check=True)
    size = graph.graph.input[0].type.tensor_type.shape.dim[1].dim_value
    spec = spec or EngineSpec(*((n, size, size, 3) for n in (1, 4, 32)), probes=list)
    return build_plan(tensorrt_rtx_bindings, graph, spec)


def embed_in_fp16(graph, pictures):
    return run_in_fp16(graph, pictures)[0]


def run_in_fp16(graph, pictures):
    """On a CPU, ONNX Runtime rounds to FP16 only what it must give out, so all is given out."""
    graph, outputs = copy.deepcopy(graph), len(graph.graph.output)
    for name in [name for node in graph.graph.node for name in node.output if "/fp16" in name]:
        graph.graph.output.add(name=name)
    network = Network(graph.SerializeToString(), threads=1)
    runs = [network.run(picture[None])[:outputs] for picture in pictures]
    return [*map(np.concatenate, zip(*runs, strict=True))]
