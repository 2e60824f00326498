"""The building process: is handed a graph and its spec, and leaves their engine in the cache."""

import fcntl
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from weed_core.common.errors import WeedscoutError, describe
from weed_core.inference.dequantise import dequantise, is_quantised, replace_nodes
from weed_core.inference.engine_spec import EngineSpec
from weed_core.inference.network import Batch, Network, Outputs
from weed_core.inference.tensorrt.cache import (
    FP16,
    PRECISIONS,
    EngineCache,
    Entry,
    Trial,
    cache_folder,
)
from weed_core.inference.tensorrt.engine import Engine
from weed_core.inference.tensorrt.gpu import GpuError, checked, create, find_gpu, logger

# A Jetson's GPU shares its memory with the running robot.
_WORKSPACE_BYTES = 1 << 30
# The field may give larger numbers than the pictures that are tried.
_LARGEST = float(np.finfo(np.float16).max) / 8
_GAINING = {"Conv", "ConvTranspose", "Gemm", "MatMul"}
# These are in FP16 where an input already is. Sums, roots, quotients and norms never are.
_FOLLOWING = {
    *("Add", "Sub", "Mul", "AveragePool", "MaxPool", "Softmax"),
    *("Clip", "Erf", "HardSigmoid", "HardSwish", "Relu", "Sigmoid", "Tanh"),
    *("Concat", "Expand", "Flatten", "Gather", "Identity", "Pad", "Reshape", "Shape"),
    *("Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"),
}


def _make_engine(content: bytes, spec: EngineSpec) -> None:
    """Tries each precision until one agrees. One that does not is kept too, as the record of it."""
    cache = EngineCache(onnx.load_from_string(content), spec, find_gpu())
    failure = None
    with (cache_folder() / "lock").open("a") as lock:
        # One build at a time: a second would spoil the timings by which TensorRT picks kernels.
        fcntl.flock(lock, fcntl.LOCK_EX)
        for precision in PRECISIONS:
            if not (entry := cache.read(precision)):
                try:
                    cache.write(precision, entry := _build(content, spec, precision))
                except GpuError as error:
                    failure = error
                    continue
            if not entry.trial.disagreement(spec):
                return
    if failure:
        raise failure


def _build(content: bytes, spec: EngineSpec, precision: str) -> Entry:
    import tensorrt

    probes = spec.probes()
    model = graph_for_tensorrt(content, probes, precision)
    plan = build_plan(tensorrt, model, spec)
    engine = Engine(plan, model.graph, spec.largest)
    return Entry(plan, hold_trial(content, probes, [*map(engine.run_unchecked, probes)]))


def graph_for_tensorrt(content: bytes, probes: list[Batch], precision: str) -> onnx.ModelProto:
    model = onnx.load_from_string(content)
    dequantise(model)
    if precision == FP16:
        _to_fp16(model, probes)
    return model


def build_plan(tensorrt: Any, model: onnx.ModelProto, spec: EngineSpec) -> bytes:
    """In the one way that versions 10.3 to 11 of the module `tensorrt` share.

    The engine takes its types from the graph. An input may be uint8 where a Cast follows.
    """
    builder = create(tensorrt, "Builder")
    # The flag's number differs between versions.
    flags = 1 << int(tensorrt.NetworkDefinitionCreationFlag.STRONGLY_TYPED)
    network = checked(builder.create_network(flags), "create a network")
    parser = tensorrt.OnnxParser(network, logger(tensorrt))
    if not parser.parse(model.SerializeToString()):
        faults = [parser.get_error(index).desc() for index in range(parser.num_errors)]
        raise GpuError(f"TensorRT cannot read the graph: {'; '.join(faults[:3])}")

    config = checked(builder.create_builder_config(), "configure the builder")
    config.set_memory_pool_limit(tensorrt.MemoryPoolType.WORKSPACE, _WORKSPACE_BYTES)
    # TF32 would round what is kept in FP32 as coarsely as FP16 does.
    config.clear_flag(tensorrt.BuilderFlag.TF32)
    profile = checked(builder.create_optimization_profile(), "create a profile")
    profile.set_shape(model.graph.input[0].name, *spec.shapes)
    checked(config.add_optimization_profile(profile) >= 0, "accept the input's shapes")
    return bytes(checked(builder.build_serialized_network(network, config), "build the engine"))


def hold_trial(content: bytes, probes: list[Batch], by_engine: list[Outputs]) -> Trial:
    model = onnx.load_from_string(content)
    by_int8 = by_int8_nudged = []
    if is_quantised(model):
        by_int8, by_int8_nudged = _run(model, probes), _run(model, [*map(_nudged, probes)])
        dequantise(model)
    return Trial(by_engine, _run(model, probes), by_int8, by_int8_nudged)


def _run(model: onnx.ModelProto, probes: list[Batch]) -> list[Outputs]:
    network = Network(model.SerializeToString(), threads=1)
    by_part = (_run_in_parts(network, probe) for probe in probes)
    return [[*map(np.concatenate, zip(*runs, strict=True))] for runs in by_part]


def _run_in_parts(network: Network, probe: Batch) -> list[Outputs]:
    """One picture at a time, to spare memory, unless the graph fixes their number."""
    fixed = network.session.get_inputs()[0].shape[0]
    size = fixed if isinstance(fixed, int) else 1
    return [network.run(probe[i : i + size]) for i in range(0, len(probe), size)]


def _nudged(probe: Batch) -> Batch:
    """Each value one level up or down, as from a camera's noise. Floats run from 0 to 1."""
    white = 255 if probe.dtype == np.uint8 else 1
    steps = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), probe.shape)
    return np.asarray(np.clip(probe + steps * (white / 255), 0, white), probe.dtype)


def _to_fp16(model: onnx.ModelProto, probes: list[Batch]) -> None:
    """In place. What grows too large on `probes` stays in FP32, as the outputs do.

    ONNX Runtime's converter is not used: it passes numbers through FP16 even between two nodes
    that it keeps in FP32, which is where they overflow.
    """
    graph, peaks = model.graph, _peaks(model, probes)
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes: list[onnx.NodeProto] = []
    born_half: set[str] = set()
    converted: set[str] = set()

    def in_type(name: str, half: bool) -> str:
        """A tensor's FP32 form keeps its name."""
        if name not in peaks:
            return name
        half_name = f"{name}/fp16"
        if half != (name in born_half) and name not in converted:
            converted.add(name)
            if name in weights:
                values = numpy_helper.to_array(weights[name]).astype(np.float16)
                graph.initializer.append(numpy_helper.from_array(values, half_name))
            elif half:
                nodes.append(helper.make_node("Cast", [name], [half_name], to=TensorProto.FLOAT16))
            else:
                nodes.append(helper.make_node("Cast", [half_name], [name], to=TensorProto.FLOAT))
        return half_name if half else name

    for node in graph.node:
        follows = node.op_type in _FOLLOWING and not born_half.isdisjoint(node.input)
        fits = all(peaks.get(name, 0) <= _LARGEST for name in (*node.input, *node.output))
        half = fits and (follows or node.op_type in _GAINING)
        node.input[:] = [in_type(name, half) for name in node.input]
        if half:
            born_half.update(name for name in node.output if name in peaks)
            node.output[:] = [in_type(name, half) for name in node.output]
        nodes.append(node)
    for output in graph.output:
        in_type(output.name, half=False)
    replace_nodes(graph, nodes)


def _peaks(model: onnx.ModelProto, probes: list[Batch]) -> dict[str, float]:
    """The largest magnitude in each float tensor."""
    watched = onnx.shape_inference.infer_shapes(model)
    graph = watched.graph
    ports = (*graph.input, *graph.value_info, *graph.output)
    names = [*{port.name for port in ports if port.type.tensor_type.elem_type == TensorProto.FLOAT}]
    del graph.output[:]
    for name in names:
        graph.node.append(helper.make_node("Abs", [name], [f"{name}/abs"]))
        graph.node.append(helper.make_node("ReduceMax", [f"{name}/abs"], [f"{name}/peak"]))
        graph.output.add(name=f"{name}/peak")
    network = Network(watched.SerializeToString(), threads=1)
    runs = [run for probe in probes for run in _run_in_parts(network, probe)]
    peaks = {name: float(np.max([run[i] for run in runs])) for i, name in enumerate(names)}
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            peaks[tensor.name] = float(np.abs(numpy_helper.to_array(tensor)).max(initial=0))
    return peaks


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with, args=[int(sys.argv[1])], daemon=True).start()
    # The robot comes first, for the cores and when memory runs out.
    os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    try:
        _make_engine(*pickle.load(sys.stdin.buffer))
    except (WeedscoutError, OSError) as error:
        sys.exit(describe(error))


if __name__ == "__main__":
    main()
