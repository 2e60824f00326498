"""Engines on disk, each with the trial that tells whether it agrees with its model."""

import hashlib
import io
import os
import platform
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from weed_core.common.files import write_atomically
from weed_core.inference.engine_spec import EngineSpec, Gaps
from weed_core.inference.network import Outputs
from weed_core.inference.tensorrt.gpu import Gpu

# Raise it when the file or the way of building changes.
FORMAT_VERSION = 2
# The faster first.
FP16, FP32 = PRECISIONS = ("FP16", "FP32")
_CHECKSUM_BYTES = 32
_WOBBLE_MARGIN = 1.5


class Trial(NamedTuple):
    """The outputs for each probe. They hold for any head, so `teach` needs no new trial."""

    by_engine: list[Outputs]
    by_graph: list[Outputs]  # in FP32 on ONNX Runtime
    # An INT8 model as it is, and with each pixel changed by one level. Else these are empty.
    by_int8: list[Outputs]
    by_int8_nudged: list[Outputs]

    def disagreement(self, spec: EngineSpec) -> str:
        """Empty where they agree."""
        if not all(np.isfinite(output).all() for probe in self.by_engine for output in probe):
            return "its numbers overflow"
        for what, gaps in _gaps(spec, self.by_graph, self.by_engine).items():
            if gaps.max() > spec.limits[what]:
                return f"it differs in {what} by up to {gaps.max():.1%}"
        if self.by_int8:
            # The engine does not round as INT8 does, so it may differ as much as INT8 wobbles.
            wobbles = _gaps(spec, self.by_int8, self.by_int8_nudged)
            for what, gaps in _gaps(spec, self.by_int8, self.by_engine).items():
                if gaps.mean() > spec.limits[what] + _WOBBLE_MARGIN * wobbles[what].mean():
                    return f"it differs from INT8 in {what} by {gaps.mean():.1%} on average"
        return ""


def _gaps(spec: EngineSpec, expected: list[Outputs], got: list[Outputs]) -> Gaps:
    by_probe = [*map(spec.gaps, expected, got)]
    return {what: np.concatenate([gaps[what] for gaps in by_probe]) for what in by_probe[0]}


class Entry(NamedTuple):
    plan: bytes
    trial: Trial


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "weedscout", "engines").absolute()


class EngineCache:
    """The engines of one graph on one GPU. The head is no part of the graph."""

    def __init__(self, model: onnx.ModelProto, spec: EngineSpec, gpu: Gpu) -> None:
        opsets = [(opset.domain, opset.version) for opset in model.opset_import]
        about = repr((FORMAT_VERSION, spec.shapes, platform.machine(), *gpu, opsets))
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
        file = io.BytesIO(body)
        plan, probe_counts, output_count = (np.load(file) for _ in range(3))
        sides = (
            [[np.load(file) for _ in range(output_count)] for _ in range(count)]
            for count in probe_counts
        )
        return Entry(plan.tobytes(), Trial(*sides))

    def write(self, precision: str, entry: Entry) -> None:
        file, (plan, trial) = io.BytesIO(), entry
        np.save(file, np.frombuffer(plan, np.uint8))
        np.save(file, [len(side) for side in trial])
        np.save(file, len(trial.by_engine[0]))
        for output in (output for side in trial for probe in side for output in probe):
            np.save(file, output)
        content = self._checksum(precision, file.getvalue()) + file.getvalue()
        write_atomically(self.path(precision), content, durably=True)

    def discard(self, precision: str) -> None:
        self.path(precision).unlink(missing_ok=True)

    def _checksum(self, precision: str, body: bytes) -> bytes:
        return hashlib.sha256(self.path(precision).name.encode() + body).digest()
