"""Graphs with the inputs, outputs and metadata of Ultralytics' exports, which answer as told."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

SIDE, ANCHORS = 64, 84
NAMES = {0: "maize", 1: "fat hen", 2: "thistle"}


def write_yolo(path, boxes=(), task="detect", is_listed=False, shape=(1, 3, SIDE, SIDE), **changes):
    """Each box is left, top, right and bottom in the input, then a score for each class.

    A mask is where the input is greener than red. `changes` of None are left out of the metadata.
    """
    boxes = np.array(boxes, np.float32).reshape(-1, 4 + len(NAMES))
    corners, scores = boxes[:, :4], boxes[:, 4:]
    mixes = np.tile([-1, 1, 0], (len(boxes), 1))[:, : 3 if task == "segment" else 0]
    if is_listed:
        rows = np.column_stack([corners, scores.max(axis=1), scores.argmax(axis=1), mixes])
    else:
        sides = corners[:, 2:] - corners[:, :2]
        rows = np.column_stack([corners[:, :2] + sides / 2, sides, scores, mixes])
    rows = np.pad(rows, ((0, max(0, ANCHORS - len(rows))), (0, 0)))
    table = np.float32([rows if is_listed else rows.T] * (shape[0] if shape[0] != "batch" else 1))

    nodes = [
        helper.make_node("ReduceMean", ["images"], ["mean"]),
        helper.make_node("Mul", ["mean", "zero"], ["nothing"]),
        helper.make_node("ReduceSum", ["nothing"], ["offset"], keepdims=0),
        helper.make_node("Add", ["table", "offset"], ["output0"]),
    ]
    outputs = [_port("output0", table.shape)]
    weights = [numpy_helper.from_array(table, "table")]
    weights.append(numpy_helper.from_array(np.zeros((), np.float32), "zero"))
    if task == "segment":
        nodes.append(helper.make_node("Conv", ["images", "pool"], ["output1"], strides=[4, 4]))
        pool = np.float32(np.eye(3)[..., None, None] * np.full((4, 4), 1 / 16))
        weights.append(numpy_helper.from_array(pool, "pool"))
        outputs.append(_port("output1", [*shape[:2], "rows", "columns"]))
    graph = helper.make_graph(nodes, "main_graph", [_port("images", shape)], outputs, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    about = {"task": task, "names": NAMES, "imgsz": [SIDE, SIDE], "stride": 32} | changes
    helper.set_model_props(model, {k: str(v) for k, v in about.items() if v is not None})
    onnx.save(model, path)
    return path


def _port(name, shape):
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
