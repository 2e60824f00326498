"""Engines on disk, each with the trial that it went through."""

import hashlib
import io
import os
import platform
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from weed_core.common.files import write_atomically
from weed_core.inference.prepare import BATCH_SIZE
from weed_core.inference.tensorrt.agreement import Trial
from weed_core.inference.tensorrt.gpu import Gpu

# Raise it when the file or the way of building changes.
FORMAT_VERSION = 1
# The faster first.
FP16, FP32 = PRECISIONS = ("FP16", "FP32")
_CHECKSUM_BYTES = 32


class Entry(NamedTuple):
    plan: bytes
    trial: Trial


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "weedscout", "engines").absolute()


class EngineCache:
    """The engines of one graph on one GPU. The head is no part of the graph."""

    def __init__(self, content: bytes, gpu: Gpu) -> None:
        model = onnx.load_from_string(content)
        opsets = [(opset.domain, opset.version) for opset in model.opset_import]
        about = repr((FORMAT_VERSION, BATCH_SIZE, platform.machine(), *gpu, opsets))
        graph = model.graph.SerializeToString(deterministic=True)
        self._key = hashlib.sha256(about.encode() + graph).hexdigest()[:32]

    def path(self, precision: str) -> Path:
        return cache_folder() / f"{self._key}-{precision.lower()}.engine"

    def read(self, precision: str) -> Entry | None:
        """None for one that is missing, damaged, or another's under this name."""
        try:
            content = self.path(precision).read_bytes()
        except OSError:
            return None
        checksum, body = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(precision, body):
            return None
        arrays = np.load(io.BytesIO(body), allow_pickle=False)
        return Entry(arrays["plan"].tobytes(), Trial(*(arrays[name] for name in Trial._fields)))

    def write(self, precision: str, entry: Entry) -> None:
        file = io.BytesIO()
        np.savez(file, plan=np.frombuffer(entry.plan, np.uint8), **entry.trial._asdict())
        content = self._checksum(precision, file.getvalue()) + file.getvalue()
        write_atomically(self.path(precision), content, durably=True)

    def discard(self, precision: str) -> None:
        self.path(precision).unlink(missing_ok=True)

    def _checksum(self, precision: str, body: bytes) -> bytes:
        return hashlib.sha256(self.path(precision).name.encode() + body).digest()
