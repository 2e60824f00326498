"""Running a model's graph on ONNX Runtime."""

from pathlib import Path

import onnxruntime

from weed_core.config.defaults import ONNXRUNTIME
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats

INPUT_NAME, OUTPUT_NAME = "pixels", "embedding"


class Network:
    """An ONNX graph on ONNX Runtime. `threads` of 0 means one for each core."""

    backend, fault = ONNXRUNTIME, ""

    def __init__(self, graph: Path | bytes, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # failures arrive as exceptions
        # Threads that spin between frames would take the cores from the camera.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # A memory plan is kept for each batch size, and plant counts vary without end.
        options.enable_mem_pattern = False
        # Its fallback has nothing to fall back to, and announces itself on stdout.
        self.session = onnxruntime.InferenceSession(
            graph, options, ["CPUExecutionProvider"], enable_fallback=0
        )

    def embed(self, batch: Pixels) -> Floats:
        """(n, size, size, 3) uint8 BGR to (n, embedding)."""
        embeddings: Floats = self.session.run([OUTPUT_NAME], {INPUT_NAME: batch})[0]
        return embeddings
