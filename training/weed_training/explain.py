"""Grad-CAM (Selvaraju et al. 2017) from a model file alone, so without torch.

A channel's weight is the gradient of the class's logit, averaged over the last feature map. That
map is average-pooled next, so this is the gradient with respect to the pooled channel, which
one batch of small nudges through the rest of the graph measures.
"""

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper

from weed_core.common.errors import WeedscoutError
from weed_core.imaging.frame import Pixels
from weed_core.inference.dequantise import dequantise
from weed_core.inference.head import Floats, apply_head
from weed_core.inference.model import Model
from weed_core.inference.network import INPUT_NAME, Network
from weed_core.inference.prepare import Preparer
from weed_training.export.pooling import last_pooling

_NUDGE = 1e-3


class GradCam:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._prepare = Preparer(model.metadata.input_size, model.metadata.enhancement)
        graph = onnx.load(model.path)
        dequantise(graph)  # rounding would swallow the nudges
        index = last_pooling(graph)
        if index is None:
            raise WeedscoutError(f"{model.path} has no pooled feature map, which Grad-CAM needs")
        self._session = Network(_with_nudges(graph, index)).session

    def __call__(self, picture: Pixels, index: int | None = None) -> tuple[Floats, int]:
        """A map from 0 to 1 of what speaks for class `index`, by default the likeliest."""
        pixels, head = self._prepare(picture)[None], self._model.metadata.head
        if index is None:
            index = int(apply_head(head, self._model.network.embed(pixels)).classes[0])
        features, _ = self._run(pixels, np.zeros((1, 1), np.float32))
        channels = features.shape[1]
        _, final = self._run(pixels, _NUDGE * np.eye(channels + 1, channels, -1, np.float32))
        gradients = (final[1:] - final[0]) @ head.weights[index, -final.shape[1] :]
        heat = np.maximum(np.tensordot(gradients, features[0], 1), 0)
        return heat / max(heat.max(), 1e-12), index

    def _run(self, pixels: Pixels, nudges: Floats) -> list[Floats]:
        feeds = {INPUT_NAME: pixels, "nudges": nudges[:, :, None, None]}
        outputs: list[Floats] = self._session.run(None, feeds)
        return outputs


def overlay(picture: Pixels, heat: Floats) -> Pixels:
    levels = cv2.convertScaleAbs(cv2.resize(heat, picture.shape[1::-1]), alpha=255)
    return cv2.addWeighted(picture, 0.55, cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), 0.45, 0)


def _with_nudges(model: onnx.ModelProto, pooling: int) -> bytes:
    """The graph with nudges added after the pooling, giving the map and the final features."""
    graph = model.graph
    node = graph.node[pooling]
    feature_map, pooled = node.input[0], node.output[0]
    node.output[0] = "before_nudges"
    graph.node.insert(pooling + 1, helper.make_node("Add", ["before_nudges", "nudges"], [pooled]))
    graph.input.append(helper.make_tensor_value_info("nudges", TensorProto.FLOAT, ["m", "c", 1, 1]))

    # The early features do not depend on the map, and could not be joined to a larger batch.
    final = graph.output[0].name
    joiner = next(node for node in graph.node if final in node.output)
    if joiner.op_type == "Concat":
        final = joiner.input[-1]
        graph.node.remove(joiner)
    del graph.output[:], graph.value_info[:]
    for name in (feature_map, final):
        graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    content: bytes = model.SerializeToString()
    return content
