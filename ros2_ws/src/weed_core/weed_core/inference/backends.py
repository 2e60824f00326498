"""The back ends that can run a model's graph, and whether each works on this machine."""

from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, Protocol

import onnxruntime

from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import AUTO, BACKENDS, ONNXRUNTIME, TENSORRT
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats

# A Jetson has the first, and a PC with NVIDIA's driver the second.
_SIGNS_OF_A_GPU = ("/etc/nv_tegra_release", "/dev/nvidiactl")


class Runtime(Protocol):
    @property
    def backend(self) -> str: ...

    @property
    def fault(self) -> str:
        """Why a faster back end has given up, if one has."""

    def embed(self, batch: Pixels) -> Floats:
        """(n, size, size, 3) uint8 BGR to (n, embedding)."""


class Backend(NamedTuple):
    name: str
    works: bool
    version: str = ""
    device: str = ""
    fault: str = ""
    remedy: str = ""
    is_expected: bool = True  # false where the machine shows no hardware for it


def check_backends() -> list[Backend]:
    """The fastest first."""
    return [_check_tensorrt(), Backend(ONNXRUNTIME, True, onnxruntime.__version__, "CPU")]


def wants_tensorrt(backend: str) -> bool:
    """Imports nothing, so that `auto` costs no time on a machine without TensorRT."""
    if backend not in BACKENDS:
        raise WeedscoutError(f"the back end must be one of {', '.join(BACKENDS)}, not {backend!r}")
    return backend == TENSORRT or (backend == AUTO and find_spec("tensorrt") is not None)


def _check_tensorrt() -> Backend:
    from weed_core.inference.tensorrt.gpu import UnavailableError, find_gpu

    try:
        gpu = find_gpu()
    except UnavailableError as error:
        has_gpu = any(Path(sign).exists() for sign in _SIGNS_OF_A_GPU)
        return Backend(TENSORRT, False, fault=error.fault, remedy=error.remedy, is_expected=has_gpu)
    return Backend(TENSORRT, True, gpu.tensorrt_version, gpu.name)
