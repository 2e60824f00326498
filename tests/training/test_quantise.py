import numpy as np
import onnx
import pytest
import torch

from tests.support.pictures import draw_plants
from weed_core.imaging.resize import resize
from weed_core.inference.dequantise import dequantise
from weed_core.inference.network import Network
from weed_training.export.equalise import equalise
from weed_training.export.graph import export_graph
from weed_training.export.quantise import quantise
from weed_training.export.streamline import streamline
from weed_training.network import Embedder
from weed_training.recipe import DEFAULT_ARCH

BATCH = np.stack([resize(draw_plants(count), 64, 64) for count in range(1, 9)])


def untrained(arch):
    torch.manual_seed(0)
    embedder = Embedder(arch, 64, pretrained=False).train()
    # With a grey mean, the rewritten padding is exact.
    embedder.mean.fill_(115)
    for _ in range(12):
        embedder(torch.from_numpy(BATCH))
    return embedder.eval()


def error(graph, other):
    expected = Network(graph).embed(BATCH)
    return np.linalg.norm(Network(other).embed(BATCH) - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("arch", [DEFAULT_ARCH, "mobilenetv2_035", "resnet10t", "mobilevit-eca"])
def test_the_rewrites_change_no_result(arch):
    graph = export_graph(untrained(arch), torch.from_numpy(BATCH))
    model = onnx.load_from_string(graph)
    streamline(model)
    equalise(model, [BATCH])
    assert model.graph != onnx.load_from_string(graph).graph
    assert error(graph, model.SerializeToString()) < 1e-3


def test_a_loud_channel_does_not_drown_the_others(monkeypatch):
    embedder = untrained("resnet10t")
    block = embedder.backbone.layer1[0]
    with torch.no_grad():
        block.bn2.weight.fill_(3)  # it starts at 0
        block.bn1.weight[0] *= 100
        block.conv2.weight[:, 0] /= 100
    graph = export_graph(embedder, torch.from_numpy(BATCH))
    evened = error(graph, quantise(graph, [BATCH]))
    monkeypatch.setattr("weed_training.export.quantise.equalise", lambda *_: None)
    assert evened < error(graph, quantise(graph, [BATCH])) / 2


def test_rounding_with_care_halves_the_weights_error(monkeypatch):
    graph = export_graph(untrained("resnet10t"), torch.from_numpy(BATCH))

    def weights_error():
        model = onnx.load_from_string(quantise(graph, [BATCH]))
        dequantise(model)
        return error(graph, model.SerializeToString())

    careful = weights_error()
    monkeypatch.setattr("weed_training.export.quantise.round_again", lambda *_: None)
    assert careful < weights_error() / 2
