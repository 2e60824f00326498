"""The embedder as an ONNX graph that TensorRT also takes: opset 17, any batch size."""

import io
import warnings
from contextlib import ExitStack

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from weed_core.common.errors import WeedscoutError
from weed_core.inference.network import INPUT_NAME, OUTPUT_NAME, Network
from weed_training.network import Embedder

OPSET = 17
_RELATIVE_TOLERANCE = 1e-3
_MAX_EARLY_REDUCTION = 8


class WithEarlyFeatures(nn.Module):
    """The mean of each early stage's channels, then the final features that the head reads."""

    def __init__(self, embedder: Embedder) -> None:
        super().__init__()
        self.embedder = embedder

    def forward(self, pixels: Tensor) -> Tensor:
        backbone = self.embedder.backbone
        channels_last = getattr(backbone, "output_fmt", "NCHW") == "NHWC"
        means: list[Tensor] = []

        def keep(_module: nn.Module, _inputs: object, output: object) -> None:
            if isinstance(output, Tensor) and output.ndim == 4:
                means.append(output.mean((1, 2) if channels_last else (2, 3)))

        with ExitStack() as hooks:
            for stage in getattr(backbone, "feature_info", ()):
                if stage["reduction"] <= _MAX_EARLY_REDUCTION:
                    module = backbone.get_submodule(stage["module"])
                    hooks.enter_context(module.register_forward_hook(keep))
            final = self.embedder(pixels)
        return torch.cat([*means, final], dim=1)


def export_graph(embedder: Embedder, sample: Tensor) -> bytes:
    return export_module(WithEarlyFeatures(embedder).eval(), sample)


@torch.no_grad()
def export_module(module: nn.Module, sample: Tensor) -> bytes:
    """Checked against PyTorch on `sample`, whose batch size differs from the traced one."""
    content = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18, and this one warns that it is the older.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            (sample[:1],),
            content,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=[INPUT_NAME],
            output_names=[OUTPUT_NAME],
            dynamic_axes={INPUT_NAME: {0: "batch"}, OUTPUT_NAME: {0: "batch"}},
        )
    expected = module(sample).numpy()
    model = onnx.load_from_string(content.getvalue())
    # Tracing leaves the width unnamed where a reshape hides it.
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_value = expected.shape[1]
    graph: bytes = model.SerializeToString()

    error = np.abs(Network(graph).embed(sample.numpy()) - expected).max()
    if not error <= _RELATIVE_TOLERANCE * np.abs(expected).max():
        raise WeedscoutError(f"the exported graph differs from PyTorch by {error:.3g}")
    return graph
