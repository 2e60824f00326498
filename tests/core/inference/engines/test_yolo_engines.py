import numpy as np
import pytest

from tests.support.engines import build_for_real
from tests.support.yolo import write_yolo
from weed_core.inference.model import Model
from weed_core.inference.tensorrt.building import graph_for_tensorrt
from weed_core.pipeline import Pipeline, PipelineSettings

BOXES = (4, 20, 24, 40, 0.9, 0, 0), (40, 24, 56, 32, 0, 0.5, 0)
SHAPES = pytest.mark.parametrize("shape", [(2, 3, 64, 64), ("batch", 3, "height", "width")])


@SHAPES
def test_an_engine_detects_as_the_graph_does(shape, jetson, tmp_path):
    path = write_yolo(tmp_path / "yolo.onnx", BOXES, "segment", shape=shape)
    pipelines = [
        Pipeline(PipelineSettings(str(path), backend=b)) for b in ("tensorrt", "onnxruntime")
    ]
    pipelines[0].model.try_out()
    by_engine, by_graph = (p(np.full((128, 160, 3), (0, 200, 0), np.uint8)) for p in pipelines)
    assert (pipelines[0].model.backend, jetson.precisions()) == ("tensorrt", ["FP16"])
    assert len(by_graph) == 2
    assert list(by_engine) == list(by_graph)


@pytest.mark.x86
@SHAPES
def test_nvidias_builder_takes_an_export(shape, tmp_path):
    path = write_yolo(tmp_path / "yolo.onnx", BOXES, "segment", shape=shape)
    spec = Model(path, may_be_yolo=True).engine_spec
    assert build_for_real(graph_for_tensorrt(path.read_bytes(), spec.probes(), "FP16"), spec)


@pytest.mark.parametrize(
    ("boxes", "wrong"),
    [
        (BOXES[::-1], []),
        ((*BOXES, (0, 0, 9, 9, 0.26, 0, 0)), []),
        ((BOXES[0], (40, 24, 56, 32, 0, 0.6, 0)), ["scores"]),
        ((BOXES[0], (43, 24, 59, 32, 0, 0.5, 0)), ["boxes"]),
        (BOXES[:1], ["scores", "boxes"]),
    ],
)
def test_an_engines_list_may_only_differ_in_order_and_doubtful_boxes(boxes, wrong, tmp_path):
    right, other = (
        Model(write_yolo(tmp_path / "yolo.onnx", each, is_listed=True), may_be_yolo=True)
        for each in (BOXES, boxes)
    )
    spec = right.engine_spec
    gaps = spec.gaps(*(model.network.run(spec.probes()[0]) for model in (right, other)))
    assert [what for what in gaps if gaps[what].max() > spec.limits[what]] == wrong
