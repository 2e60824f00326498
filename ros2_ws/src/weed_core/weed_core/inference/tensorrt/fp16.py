"""A float graph in FP16 where that is safe. A strongly typed engine takes its types from the graph.

ONNX Runtime's converter is not used: it passes numbers through FP16 even between two nodes that
it keeps in FP32, which is where they overflow.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from weed_core.imaging.frame import Pixels
from weed_core.inference.dequantise import replace_nodes
from weed_core.inference.network import INPUT_NAME, Network

# The field may give larger numbers than the pictures that are tried.
_LARGEST = float(np.finfo(np.float16).max) / 8
_GAINING = {"Conv", "Gemm", "MatMul"}
# These are in FP16 where an input already is. Sums, roots, quotients and norms never are.
_FOLLOWING = {
    *("Add", "Sub", "Mul", "AveragePool", "MaxPool", "Softmax"),
    *("Clip", "Erf", "HardSigmoid", "HardSwish", "Relu", "Sigmoid", "Tanh"),
    *("Concat", "Expand", "Flatten", "Gather", "Identity", "Pad", "Reshape", "Shape"),
    *("Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"),
}


def to_fp16(model: onnx.ModelProto, pictures: Pixels) -> None:
    """In place. What grows too large on `pictures` stays in FP32, as the output does."""
    graph, peaks = model.graph, _peaks(model, pictures)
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


def _peaks(model: onnx.ModelProto, pictures: Pixels) -> dict[str, float]:
    """The largest magnitude in each float tensor."""
    watched = onnx.shape_inference.infer_shapes(model)
    graph = watched.graph
    ports = (*graph.value_info, *graph.output)
    names = [*{port.name for port in ports if port.type.tensor_type.elem_type == TensorProto.FLOAT}]
    for name in names:
        graph.node.append(helper.make_node("Abs", [name], [f"{name}/abs"]))
        graph.node.append(helper.make_node("ReduceMax", [f"{name}/abs"], [f"{name}/peak"]))
        graph.output.add(name=f"{name}/peak")
    session = Network(watched.SerializeToString(), threads=1).session
    wanted = [f"{name}/peak" for name in names]
    runs = [session.run(wanted, {INPUT_NAME: picture[None]}) for picture in pictures]
    peaks = {name: float(np.max([run[i] for run in runs])) for i, name in enumerate(names)}
    for tensor in graph.initializer:
        if tensor.data_type == TensorProto.FLOAT:
            peaks[tensor.name] = float(np.abs(numpy_helper.to_array(tensor)).max(initial=0))
    return peaks
