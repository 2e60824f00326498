"""Looking inside an ONNX graph."""

from collections.abc import Iterable, Iterator
from typing import Any

import onnx
from onnx import TensorProto, helper

from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats
from weed_core.inference.network import INPUT_NAME, Network


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    return {about.name: helper.get_attribute_value(about) for about in node.attribute}


def activations(
    model: onnx.ModelProto, tensors: list[str], batches: Iterable[Pixels]
) -> Iterator[dict[str, Floats]]:
    probe, tensors = onnx.ModelProto(), sorted(set(tensors))
    probe.CopyFrom(model)
    ports = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in tensors)
    probe.graph.output.extend(ports)
    session = Network(probe.SerializeToString()).session
    for batch in batches if tensors else ():
        yield dict(zip(tensors, session.run(tensors, {INPUT_NAME: batch}), strict=True))
