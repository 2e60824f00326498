"""What `train` exports goes through NVIDIA's real parser and builder."""

import numpy as np
import pytest
import torch

from tests.support.engines import build_for_real, embed_in_fp16
from weed_core.inference.network import Network
from weed_core.inference.tensorrt.building import graph_for_tensorrt
from weed_training.export.graph import export_graph
from weed_training.export.quantise import quantise
from weed_training.network import Embedder
from weed_training.recipe import DEFAULT_ARCH


@pytest.mark.x86
@pytest.mark.parametrize(
    ("arch", "size", "int8"),
    [
        ("hybrid", 64, False),
        (DEFAULT_ARCH, 64, True),
        ("test_vit", 64, False),
    ],
)
def test_an_exported_graph_becomes_an_engine(arch, size, int8):
    torch.manual_seed(0)
    pictures = np.random.default_rng(0).integers(0, 256, (2, size, size, 3), np.uint8)
    content = export_graph(Embedder(arch, size, pretrained=False), torch.from_numpy(pictures))
    expected = Network(content).embed(pictures)
    graph = graph_for_tensorrt(
        quantise(content, [pictures]) if int8 else content, [pictures], "FP16"
    )
    assert build_for_real(graph)
    error = np.linalg.norm(embed_in_fp16(graph, pictures) - expected) / np.linalg.norm(expected)
    assert error < (0.2 if int8 else 0.01)
