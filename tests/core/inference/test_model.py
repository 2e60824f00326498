import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.models import COLOUR_GRAPH, colour_head, colour_metadata, write_colour_model
from tests.support.pictures import BLUE_GREEN, RED, YELLOW_GREEN, plain
from weed_core.common.errors import WeedscoutError
from weed_core.detection.classifier import Classifier
from weed_core.inference.head import Head, apply_head
from weed_core.inference.metadata import from_json, to_json
from weed_core.inference.model import SHIPPED_FOLDER, Model, write_model

FORMAT_1 = (Path(__file__).parent / "model-format-1.json").read_text()
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)


def labels_of(path, colours):
    return [name.label for name in Classifier(Model(path)).classify(map(plain, colours))]


def test_the_head_gives_values_worked_out_by_hand():
    unit = np.eye(2, dtype=np.float32)
    centres, classes = np.float32([[16, 0], [3, 4], [-9, 0], [16, 12]]), np.array([0, 1, 1, 1])
    head = Head(unit, np.float32([0, 2]), 2.0, 2 * unit, centres, classes, np.float32([11, 6]))
    class_scores = apply_head(head, np.float32([[3, 4], [8, 6 - 1e-3]]))
    assert class_scores.classes.tolist() == [1, 0]
    assert class_scores.probabilities.max(axis=1) == pytest.approx([0.8176, 0.5], abs=1e-3)
    assert class_scores.distances == pytest.approx([5, 12], abs=1e-2)


def test_with_an_origin_only_the_direction_counts():
    head = replace(colour_head([(5, 1, 1)]), origin=np.float32([1, 1, 1]))
    head = from_json(to_json(colour_metadata(labels=["a"], roles=["crop"], head=head))).head
    distances = apply_head(head, np.float32([[99, 1, 1], [1, 3, 1]])).distances
    assert distances == pytest.approx([0, 2**0.5])


def test_an_unfamiliar_plant_is_unknown_in_name_and_role(colour_model):
    assert list(Classifier(Model(colour_model)).classify([plain(RED)])) == [
        ("unknown", "unknown", 0)
    ]


def test_a_weed_needs_more_evidence_than_the_crop(colour_model):
    barely_crop, barely_weed = (74, 200, 76), (76, 200, 74)
    assert labels_of(colour_model, [barely_crop, barely_weed]) == ["Maize", "unknown"]


def test_a_species_can_be_added_without_touching_the_graph(colour_model, tmp_path):
    old = Model(colour_model).metadata
    head = colour_head([*old.head.centres, RED])
    new = replace(old, labels=[*old.labels, "Poppy"], roles=[*old.roles, "weed"], head=head)
    write_model(path := tmp_path / "new.onnx", colour_model.read_bytes(), new)
    assert labels_of(path, [YELLOW_GREEN, BLUE_GREEN, RED]) == ["Maize", "Fat_Hen", "Poppy"]
    assert onnx.load(path).graph == onnx.load(colour_model).graph


def with_metadata(text):
    model = onnx.load_from_string(COLOUR_GRAPH)
    onnx.helper.set_model_props(model, {"weedscout": text})
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an ONNX file"),
        (b"PK\x03\x04 a torch checkpoint", "not an ONNX file"),
        (COLOUR_GRAPH, "not a weedscout model"),
        (with_metadata('{"format_version": 1}'), "damaged metadata"),
        (with_metadata('{"format_version": 4}'), "needs a newer weedscout"),
        (with_metadata(to_json(colour_metadata(input_size=64))), "does not fit its metadata"),
    ],
    ids=["empty", "torch", "foreign", "damaged", "newer", "misfit"],
)
def test_a_wrong_model_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(WeedscoutError, match=f"m.onnx.*{cause}"):
        Model(tmp_path / "m.onnx")


def test_a_file_of_format_1_still_names_plants(tmp_path):
    (tmp_path / "m.onnx").write_bytes(with_metadata(FORMAT_1))
    colours = [YELLOW_GREEN, BLUE_GREEN, RED]
    assert labels_of(tmp_path / "m.onnx", colours) == ["Maize", "Fat_Hen", "unknown"]


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(WeedscoutError, match=r"seedling'.*seedlings"):
        Model("seedling")


@given(
    labels=st.lists(st.text().filter("unknown".__ne__), min_size=2, max_size=2, unique=True),
    credit=st.text(),
)
def test_metadata_survives_the_file(tmp_path_factory, labels, credit):
    path = write_colour_model(
        tmp_path_factory.getbasetemp() / "m.onnx", labels=labels, credit=credit
    )
    read = Model(path).metadata
    assert (read.labels, read.credit) == (labels, credit)
    assert np.array_equal(read.head.weights, colour_metadata().head.weights)


@given(data=st.data(), value=JSON_VALUES)
def test_damaged_metadata_is_refused_or_still_whole(data, value):
    fields = json.loads(to_json(colour_metadata()))
    part = data.draw(st.sampled_from([fields, fields["head"]]))
    part[data.draw(st.sampled_from(sorted(part)))] = value
    try:
        metadata = from_json(json.dumps(fields))
    except ValueError:
        return
    (index,) = apply_head(metadata.head, np.float32([RED])).classes
    assert metadata.roles[index] in metadata.min_score


@pytest.mark.parametrize("path", sorted(SHIPPED_FOLDER.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_shipped_model_is_small_credited_and_in_the_form_that_tensorrt_takes(path):
    model = onnx.load(path)
    assert path.stat().st_size < 12_000_000
    assert path.with_suffix(".md").is_file()
    assert Model(path.stem).metadata.credit
    assert [(opset.domain, opset.version) for opset in model.opset_import] == [("", 17)]
    free_axis = 1 if Model(path.stem).metadata.subject == "frames" else 0  # rows, or the batch
    assert model.graph.input[0].type.tensor_type.shape.dim[free_axis].dim_param
    integer_only = {"QLinearConv", "ConvInteger", "MatMulInteger", "DynamicQuantizeLinear"}
    assert not integer_only & {node.op_type for node in model.graph.node}
