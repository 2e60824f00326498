"""Where a graph's last feature map ends."""

import onnx


def last_pooling(model: onnx.ModelProto) -> int | None:
    """The index of that node. Plain vision transformers have none."""
    nodes = enumerate(model.graph.node)
    return max((i for i, node in nodes if node.op_type == "GlobalAveragePool"), default=None)
