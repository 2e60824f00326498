"""A real model file small enough to reason about: its embedding is the picture's mean colour."""

import numpy as np
from onnx import parser

from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN
from weed_core.inference.head import Head
from weed_core.inference.metadata import Metadata
from weed_core.inference.model import write_model

COLOUR_GRAPH = parser.parse_model("""
    <ir_version: 8, opset_import: ["" : 17]>
    colour (uint8[batch, 32, 32, 3] pixels) => (float[batch, 3] embedding) {
        values = Cast <to = 1> (pixels)
        embedding = ReduceMean <axes = [1, 2], keepdims = 0> (values)
    }
""").SerializeToString()


def colour_head(colours):
    centres = np.float32(colours)
    weights = centres / np.linalg.norm(centres, axis=1, keepdims=True)
    bias = np.zeros(len(colours), np.float32)
    unit = np.eye(3, dtype=np.float32)
    return Head(weights, bias, 2.0, unit, centres, np.arange(len(colours)), bias + 140)


def colour_metadata(**changes):
    """Yellowish green is the crop, and bluish green a weed."""
    fields = {
        "labels": ["Maize", "Fat_Hen"],
        "roles": ["crop", "weed"],
        "head": colour_head([YELLOW_GREEN, BLUE_GREEN]),
        "min_score": {"crop": 0.0, "weed": 0.7, "unknown": 0.0},
        "input_size": 32,
        "enhancement": "msrecr",
    }
    return Metadata(**fields | changes)


def write_colour_model(path, **changes):
    write_model(path, COLOUR_GRAPH, colour_metadata(**changes))
    return path
