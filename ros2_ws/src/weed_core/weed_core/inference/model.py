"""A model is one .onnx file: a graph that gives embeddings, and metadata that names them."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.config.defaults import DEFAULT_MODEL, ONNXRUNTIME
from weed_core.inference.backends import choose_runtime
from weed_core.inference.decision_policy import DecisionPolicy
from weed_core.inference.engine_spec import engine_spec_of
from weed_core.inference.metadata import (
    FRAMES,
    METADATA_KEY,
    Metadata,
    NewerFormatError,
    from_json,
    to_json,
)
from weed_core.inference.network import FRAME_OUTPUTS, INPUT_NAME, OUTPUT_NAME, Network
from weed_core.inference.yolo_export import YoloExport, is_yolo, read_export

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SHIPPED_FOLDER = Path(__file__).parent.parent / "models"


class Model:
    def __init__(
        self,
        name: str | Path = DEFAULT_MODEL,
        threads: int = 0,
        backend: str = ONNXRUNTIME,
        say: Callable[[str], object] = lambda _: None,
        is_lasting: bool = False,
        may_be_yolo: bool = False,
    ) -> None:
        """`name` is a file or a shipped model's name. `say` is told what becomes of its engine.

        Under `auto`, only a model that `is_lasting` builds a missing engine. An Ultralytics
        export gives no embeddings, so only a detector takes one.
        """
        self.path = find_model(name)
        # Read once, since the file may be taught anew while this model runs.
        content = self.path.read_bytes()
        self.sha256 = hashlib.sha256(content).hexdigest()
        try:
            on_cpu = Network(content, threads)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            advice = ": use `yolo export format=onnx`" if self.path.suffix == ".pt" else ""
            raise WeedscoutError(
                f"{self.path} is not an ONNX file that ONNX Runtime can load{advice}"
            ) from error
        self.yolo = self._read_yolo(on_cpu)
        if self.yolo and not may_be_yolo:
            raise WeedscoutError(
                f"{self.path} is an Ultralytics export, which only detects plants in frames: "
                "use it with scan or the robot, and train it with Ultralytics"
            )
        self.metadata = self.yolo.metadata() if self.yolo else self._read_metadata(on_cpu.session)
        self.engine_spec = self.yolo.engine_spec() if self.yolo else engine_spec_of(self.metadata)
        self.network = choose_runtime(backend, content, on_cpu, self.engine_spec, say, is_lasting)

    @property
    def backend(self) -> str:
        """The one that serves now."""
        return self.network.backend

    def policy(self, crops: Sequence[str] = (), watched: Sequence[str] = ()) -> DecisionPolicy:
        try:
            return DecisionPolicy(self.metadata, crops, watched)
        except WeedscoutError as error:
            raise WeedscoutError(f"{self.path}: {error}") from error

    def try_out(self) -> None:
        """Some faults show only when the graph runs."""
        grey = np.array(0.5, self.yolo.dtype) if self.yolo else np.uint8(128)
        batch = np.full(self.engine_spec.usual, grey)
        try:
            outputs = self.network.run(batch)
        except WeedscoutError:
            raise
        except Exception as error:
            raise WeedscoutError(f"{self.path} is damaged: its graph does not run") from error
        if not all(len(output) == len(batch) and np.isfinite(output).all() for output in outputs):
            raise WeedscoutError(f"{self.path} is damaged: its graph gives impossible numbers")

    def _read_yolo(self, network: Network) -> YoloExport | None:
        properties = network.session.get_modelmeta().custom_metadata_map
        try:
            return read_export(network, properties) if is_yolo(properties) else None
        except ValueError as error:
            raise WeedscoutError(
                f"{self.path} is an Ultralytics export that cannot be used: {error}"
            ) from error

    def _read_metadata(self, session: "InferenceSession") -> Metadata:
        text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise WeedscoutError(
                f"{self.path} is an ONNX file but not a weedscout model, nor an export of "
                "Ultralytics YOLOv8 or later with its metadata: see `weedscout train`"
            )
        try:
            metadata = from_json(text)
        except NewerFormatError as error:
            raise WeedscoutError(f"{self.path} needs a newer weedscout: {error}") from error
        except ValueError as error:
            raise WeedscoutError(f"{self.path} has damaged metadata: {error}") from error
        if not _fits(session, metadata):
            raise WeedscoutError(f"{self.path} is damaged: its graph does not fit its metadata")
        return metadata


def _fits(session: "InferenceSession", metadata: Metadata) -> bool:
    inputs, outputs = session.get_inputs(), session.get_outputs()
    if [(port.name, port.type) for port in inputs] != [(INPUT_NAME, "tensor(uint8)")]:
        return False
    size, width = metadata.input_size, metadata.head.weights.shape[1]
    if metadata.subject == FRAMES:
        return [port.name for port in outputs] == FRAME_OUTPUTS
    first = outputs[0].name, outputs[0].shape[1:]
    return bool(inputs[0].shape[1:] == [size, size, 3] and first == (OUTPUT_NAME, [width]))


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED_FOLDER.glob("*.onnx"))}


def find_model(name: str | Path) -> Path:
    if Path(name).expanduser().is_file():
        return Path(name).expanduser()
    shipped = shipped_models()
    if str(name) in shipped:
        return shipped[str(name)]
    raise WeedscoutError(
        f"model '{name}' is neither a file nor a shipped model ({', '.join(shipped)})"
    )


def refuse_model_path(path: Path) -> None:
    if path.suffix != ".onnx" or path.is_dir():
        raise WeedscoutError(f"{path} must be a file name that ends in .onnx")


def write_model(path: Path, graph: bytes, metadata: Metadata) -> None:
    """`graph` is a serialised ONNX model. Metadata that it already has is replaced."""
    import onnx  # only writers need it, and it is slow to import

    model = onnx.load_from_string(graph)
    onnx.helper.set_model_props(model, {METADATA_KEY: to_json(metadata)})
    write_atomically(path, model.SerializeToString(), durably=True)
