"""What it is to run a graph, and how ONNX Runtime does it."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from weed_core.config.defaults import ONNXRUNTIME
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats

INPUT_NAME, OUTPUT_NAME = "pixels", "embedding"
# Of a graph for whole frames, whose sides this number must divide.
FRAME_OUTPUTS, FRAME_STEP_PX = ["vegetation", "layout", "features"], 32
MAX_FRAME_SIDE_PX = 1024

Batch = NDArray[Any]
Outputs = list[Floats]


class Runtime(ABC):
    """Runs a graph that has one input. Its input and its outputs have the batch's axis first."""

    backend: str
    fault = ""  # why a faster back end has given up, if one has

    @abstractmethod
    def run(self, batch: Batch) -> Outputs:
        """In the graph's order."""

    def embed(self, batch: Pixels) -> Floats:
        """For a classifier: (n, size, size, 3) uint8 BGR to (n, embedding)."""
        return self.run(batch)[0]


class Network(Runtime):
    """An ONNX graph on ONNX Runtime. `threads` of 0 means one for each core."""

    backend = ONNXRUNTIME

    def __init__(self, graph: Path | bytes, threads: int = 0) -> None:
        import onnxruntime  # 10 MB, which a process without a model need not hold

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
        self._input_name = self.session.get_inputs()[0].name

    def run(self, batch: Batch) -> Outputs:
        outputs: Outputs = self.session.run(None, {self._input_name: batch})
        return outputs
