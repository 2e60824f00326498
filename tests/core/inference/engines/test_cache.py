"""Which engines are kept, rebuilt and refused."""

import os
from dataclasses import replace

import numpy as np
import pytest

from tests.core.inference.engines.serving import serves
from tests.support.command import weedscout
from tests.support.models import colour_metadata
from tests.support.nvidia.jetson import GRAPH
from tests.support.waiting import wait_until
from weed_core.common.errors import WeedscoutError
from weed_core.inference.model import Model, write_model


def test_a_new_head_keeps_the_engine_and_a_new_graph_does_not(built):
    write_model(built.model, GRAPH, colour_metadata(labels=["Wheat", "Poppy"]))
    assert Model(built.model, backend="auto").backend == "tensorrt"
    write_model(built.model, GRAPH.replace(b"same", b"else"), colour_metadata())
    assert Model(built.model, backend="auto").backend == "onnxruntime"


@pytest.mark.parametrize(
    "change", ["other version", "unreadable", "half-written", "flipped", "foreign"]
)
def test_a_stale_foreign_or_damaged_engine_is_rebuilt(built, change):
    (file,) = built.engines()
    content = file.read_bytes()
    if change == "other version":
        built.set(version="11.4.0.106")
    elif change == "unreadable":
        built.set(build="patched")
    elif change == "half-written":
        file.write_bytes(content[: len(content) // 2])
    elif change == "flipped":
        file.write_bytes(content.replace(b'"gain": 1', b'"gain": 2'))
    else:  # first on another GPU, and then under the name of that GPU's own
        built.set(gpu="Thor")
        Model(built.model, backend="tensorrt")
        (set(built.engines()) - {file}).pop().write_bytes(content)
    before = len(built.builds())
    assert serves(Model(built.model, backend="tensorrt")) == "tensorrt"
    assert len(built.builds()) == before + 1


@pytest.mark.parametrize("fault", ["agree_FP16", "build_FP16"])
def test_fp32_stands_in_for_a_bad_fp16_engine(jetson, fault):
    jetson.set(fails=fault)
    for _ in range(2):
        assert serves(Model(jetson.model, backend="tensorrt")) == "tensorrt"
    assert jetson.precisions() == ["FP16", "FP32"]


def test_a_disagreeing_engine_is_refused_and_not_built_again_unasked(jetson):
    jetson.set(fails="agree_FP16 agree_FP32")
    with pytest.raises(WeedscoutError, match=r"refused.*embeddings by up to 20"):
        Model(jetson.model, backend="tensorrt")
    jetson.set(fails="")
    model = Model(jetson.model, backend="auto", is_lasting=True)
    assert (serves(model), "refused" in model.network.fault) == ("onnxruntime", True)
    assert jetson.precisions() == ["FP16", "FP32"]
    weedscout("engine", "--model", jetson.model, "--rebuild")
    assert serves(Model(jetson.model, backend="auto")) == "tensorrt"


def test_an_engine_is_judged_anew_by_each_head(jetson):
    """These weights give FP16 an error that only the second head is keen enough to show."""
    graph = GRAPH.replace(np.float32(1).tobytes(), np.float32(1.0004).tobytes())
    write_model(jetson.model, graph, blunt := colour_metadata())
    Model(jetson.model, backend="tensorrt")
    assert jetson.precisions() == ["FP16"]
    weights = np.float32([[100, 0, 0], [0, 0, 0]])
    head = replace(blunt.head, weights=weights, bias=np.float32([-25510, 0]))
    write_model(jetson.model, graph, replace(blunt, head=head))
    Model(jetson.model, backend="tensorrt")
    assert jetson.precisions() == ["FP16", "FP32"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("build_FP16 build_FP32", "could not build the engine; [TRT] [E] out of memory"),
        ("parse", "no importer for Conv"),
        ("crash", "died of signal 9"),
    ],
)
def test_a_failed_build_says_why_and_onnx_runtime_serves_on(jetson, fault, message):
    jetson.set(fails=fault)
    model = Model(jetson.model, backend="auto", is_lasting=True)
    wait_until(lambda: serves(model) == "onnxruntime" and model.network.fault)
    assert message in model.network.fault


def test_a_cache_that_cannot_be_written_is_named(jetson):
    os.environ["XDG_CACHE_HOME"] = str(jetson.model)
    assert "XDG_CACHE_HOME" in Model(jetson.model, backend="auto", is_lasting=True).network.fault
