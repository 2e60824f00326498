"""The embedder as an ONNX graph that TensorRT also takes: opset 17, any batch size."""

import io
import warnings

import numpy as np
import onnx
import torch
from torch import Tensor

from weed_core.errors import WeedscoutError
from weed_core.inference.model import INPUT_NAME, OUTPUT_NAME, Network
from weed_training.network import Embedder

OPSET = 17
_RELATIVE_TOLERANCE = 1e-3


@torch.no_grad()
def export_graph(embedder: Embedder, sample: Tensor) -> bytes:
    """Checked against PyTorch on `sample`, whose batch size differs from the traced one."""
    content = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and this one warns that it is the older.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            embedder.eval(),
            (sample[:1],),
            content,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=[INPUT_NAME],
            output_names=[OUTPUT_NAME],
            dynamic_axes={INPUT_NAME: {0: "batch"}, OUTPUT_NAME: {0: "batch"}},
        )
    expected = embedder(sample).numpy()
    model = onnx.load_from_string(content.getvalue())
    # Tracing leaves the width unnamed where a reshape hides it.
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = expected.shape[1]
    graph: bytes = model.SerializeToString()

    error = np.abs(Network(graph).embed(sample.numpy()) - expected).max()
    if not error <= _RELATIVE_TOLERANCE * np.abs(expected).max():
        raise WeedscoutError(f"the exported graph differs from PyTorch by {error:.3g}")
    return graph
