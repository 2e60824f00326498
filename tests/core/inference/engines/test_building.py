"""Our building code on NVIDIA's real parser and builder, and what it makes of a graph."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser
from onnxruntime.quantization import QuantType, quantize_static

from tests.support.engines import build_for_real, embed_in_fp16, run_in_fp16
from tests.support.models import colour_head, colour_metadata
from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import SEGMENTER
from weed_core.detection.classifier import Classifier
from weed_core.detection.detector import DetectorSettings
from weed_core.detection.opening import detect_plants, open_detector
from weed_core.imaging.drawn_field import draw_field
from weed_core.inference.engine_spec import engine_spec_of
from weed_core.inference.model import Model, shipped_models
from weed_core.inference.network import Network
from weed_core.inference.tensorrt.building import graph_for_tensorrt, hold_trial
from weed_core.inference.tensorrt.cache import Trial

ASYMMETRIC = {"activation_type": QuantType.QUInt8}
SYMMETRIC = {
    "activation_type": QuantType.QInt8,
    "extra_options": {"ActivationSymmetric": True, "QuantizeBias": False},
}


def disagreement(trial, head):
    return trial.disagreement(engine_spec_of(colour_metadata(head=head)))


def small_graph(body):
    return parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 17]>
        small (uint8[batch, 16, 16, 3] pixels) => (float[batch, 3] embedding)
        <float[3, 3] same = {{1, 0, 0, 0, 1, 0, 0, 0, 1}}, float large = {{5000}}> {{
            values = Cast <to = 1> (pixels)
            mixed = MatMul (values, same)
            {body}
            embedding = ReduceMean <axes = [1, 2], keepdims = 0> (last)
        }}
    """)


def int8_graph(path, **options):
    """With the pictures that set its ranges."""
    graph = small_graph("""
        planes = Transpose <perm = [0, 3, 1, 2]> (mixed)
        wide = Conv (planes, widen, bias)
        bent = Relu (wide)
        narrowed = Conv (bent, narrow)
        last = Transpose <perm = [0, 2, 3, 1]> (narrowed)
    """)
    random = np.random.default_rng(0)
    for name, shape in {"widen": (8, 3, 3, 3), "bias": (8,), "narrow": (3, 8, 1, 1)}.items():
        weights = random.standard_normal(shape, np.float32)
        graph.graph.initializer.append(numpy_helper.from_array(weights, name))
    pictures = random.integers(0, 256, (8, 16, 16, 3), np.uint8)
    reader = SimpleNamespace(get_next=partial(next, iter([{"pixels": pictures}]), None))
    options |= {"per_channel": True, "reduce_range": True}
    quantize_static(graph, path, reader, op_types_to_quantize=["Conv", "Relu"], **options)
    return path.read_bytes(), pictures


@pytest.mark.x86
@pytest.mark.parametrize("name", [*shipped_models(), "taught"])
def test_a_shipped_or_taught_model_builds_and_agrees_in_fp16(name, request):
    model = Model(request.getfixturevalue("drawn_model") if name == "taught" else name)
    content, spec = model.path.read_bytes(), model.engine_spec
    probes = [probe[:8] for probe in spec.probes()]
    graph = graph_for_tensorrt(content, probes, "FP16")
    weights = graph.graph.initializer
    in_fp16_bytes = sum(each.ByteSize() for each in weights if each.data_type == each.FLOAT16)
    plan = build_for_real(graph, spec)
    assert len(plan) > in_fp16_bytes > 0.9 * sum(each.ByteSize() for each in weights)
    trial = hold_trial(content, probes, [run_in_fp16(graph, probe) for probe in probes])
    assert not np.array_equal(trial.by_engine[0][0], trial.by_graph[0][0])
    assert trial.disagreement(spec) == ""


@pytest.mark.x86
@pytest.mark.parametrize("precision", ["FP16", "FP32"])
@pytest.mark.parametrize("form", [SYMMETRIC, ASYMMETRIC], ids=["symmetric", "asymmetric"])
def test_each_form_of_int8_builds_and_agrees(form, precision, tmp_path):
    content, pictures = int8_graph(tmp_path / "m.onnx", **form)
    graph = graph_for_tensorrt(content, [pictures], precision)
    assert build_for_real(graph)
    trial = hold_trial(content, [pictures], [[embed_in_fp16(graph, pictures)]])
    assert np.allclose(trial.by_engine, trial.by_int8, atol=0.01 * np.abs(trial.by_int8).max())
    assert disagreement(trial, colour_head(trial.by_int8[0][0][[0, 0]])) == ""


@pytest.mark.x86
def test_tensorrt_refuses_asymmetric_int8_as_it_is(tmp_path):
    content, _ = int8_graph(tmp_path / "m.onnx", **ASYMMETRIC)
    with pytest.raises(WeedscoutError, match="cannot read the graph"):
        build_for_real(onnx.load_from_string(content))


def test_an_engine_is_also_held_to_the_int8_model_itself(tmp_path):
    """A conversion that lost the clipping would agree with itself."""
    content, pictures = int8_graph(tmp_path / "m.onnx", **ASYMMETRIC)
    graph = graph_for_tensorrt(content, [pictures], "FP32")
    for node in [node for node in graph.graph.node if node.op_type == "Clip"]:
        del node.input[1:]
    wrong = Network(graph.SerializeToString()).embed(pictures)
    trial = hold_trial(content, [pictures], [[wrong]])._replace(by_graph=[[wrong]])
    assert "from INT8" in disagreement(trial, colour_head(trial.by_int8[0][0][[0, 0]]))


def test_what_would_overflow_stays_in_fp32():
    body = "huge = Mul (mixed, large) twice = Add (huge, huge) last = MatMul (twice, same)"
    pictures = np.full((1, 16, 16, 3), 255, np.uint8)
    graph = graph_for_tensorrt(small_graph(body).SerializeToString(), [pictures], "FP16")
    assert any(tensor.data_type == tensor.FLOAT16 for tensor in graph.graph.initializer)
    assert np.allclose(embed_in_fp16(graph, pictures), 255 * 5000 * 2)


@pytest.mark.x86
def test_an_operator_that_tensorrt_lacks_is_reported():
    with pytest.raises(WeedscoutError, match=r"cannot read the graph: \w"):
        build_for_real(small_graph("last = Bernoulli (mixed)"))


@pytest.mark.parametrize(
    ("expected", "got", "reach", "fault"),
    [
        ([100, 10, 0], [100.2, 10, 0], 140, ""),
        ([100, 10, 0], [110, 10, 0], 140, "embeddings"),
        ([100, 100.5, 0], [100.5, 100, 0], 140, "scores"),
        ([100, 0, 1], [100, 0, 2], 1.5, "familiarity"),
        ([100, 10, 0], [np.nan, 10, 0], 140, "overflow"),
    ],
)
def test_each_kind_of_disagreement_is_named(expected, got, reach, fault):
    head = colour_head([[100, 0, 0], [0, 100, 0]])
    head.max_distance[:] = reach
    said = disagreement(Trial([[np.float32([got])]], [[np.float32([expected])]], [], []), head)
    assert fault in said
    assert bool(said) == bool(fault)


@pytest.mark.gpu
@pytest.mark.timeout(1800)
def test_a_real_engine_outlines_plants_as_its_model_does(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    detector = open_detector(DetectorSettings(backend="tensorrt"))
    pixels = draw_field(1280, 720, seed=1).pixels[:720]
    got, expected = detector.detect(pixels).boxes, detect_plants(pixels)
    assert detector.model.backend == "tensorrt"
    assert len(got) == pytest.approx(len(expected), abs=1)
    assert np.median(np.abs(got[:, None] - expected).max(axis=2).min(axis=0)) <= 3


@pytest.mark.gpu
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", [name for name in shipped_models() if name != SEGMENTER])
def test_a_real_engine_names_plants_as_its_model_does(name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    on_gpu, on_cpu = Model(name, backend="tensorrt"), Model(name)
    pictures = on_cpu.engine_spec.probes()[0][::-1, ::-1]
    labels = [[plant.label for plant in Classifier(m).classify(pictures)] for m in (on_gpu, on_cpu)]
    assert on_gpu.backend == "tensorrt"
    assert np.mean(np.equal(*labels)) >= 0.85
    got, expected = (m.network.embed(np.ascontiguousarray(pictures)) for m in (on_gpu, on_cpu))
    assert np.linalg.norm(got - expected) < 0.2 * np.linalg.norm(expected)  # INT8 wobbles
