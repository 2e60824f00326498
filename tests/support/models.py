"""A real model file small enough to reason about: its embedding is the picture's mean colour."""

import numpy as np
from onnx import parser

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN
from weed_core.inference.head import Head, to_unit_length
from weed_core.inference.metadata import Metadata
from weed_core.inference.model import write_model

COLOUR_GRAPH = parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    colour (uint8[batch, 32, 32, 3] pixels) => (float[batch, 3] embedding) {
        values = Cast <to = 1> (pixels)
        embedding = ReduceMean <axes = [1, 2], keepdims = 0> (values)
    }
""").SerializeToString()


def colour_metadata(**changes):
    """Yellowish green is the crop, and bluish green a weed."""
    prototypes = to_unit_length(np.array([YELLOW_GREEN, BLUE_GREEN], np.float32))
    head = Head(
        weights=prototypes,
        bias=np.zeros(2, np.float32),
        temperature=2.0,
        prototypes=prototypes,
        prototype_classes=np.arange(2),
        min_similarity=np.full(2, 0.75, np.float32),
    )
    fields = {
        "labels": ["Maize", "Fat_Hen"],
        "roles": ["crop", "weed"],
        "head": head,
        "min_score": {"crop": 0.0, "weed": 0.7},
        "input_size": 32,
        "enhancement": "msrecr",
    }
    return Metadata(**fields | changes)


def write_colour_model(path, **changes):
    write_model(path, COLOUR_GRAPH, colour_metadata(**changes))
    return path
