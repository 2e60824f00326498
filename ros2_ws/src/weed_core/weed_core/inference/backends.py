"""The back ends that can run a model's graph, and whether each works on this machine."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from weed_core.common.errors import WeedscoutError
from weed_core.config.defaults import AUTO, BACKENDS, ONNXRUNTIME, TENSORRT
from weed_core.inference.engine_spec import EngineSpec
from weed_core.inference.network import Runtime

# A Jetson has the first, and a PC with NVIDIA's driver the second.
_SIGNS_OF_A_GPU = ("/etc/nv_tegra_release", "/dev/nvidiactl")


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
    import onnxruntime

    return [_check_tensorrt(), Backend(ONNXRUNTIME, True, onnxruntime.__version__, "CPU")]


def choose_runtime(
    backend: str,
    content: bytes,
    on_cpu: Runtime,
    spec: EngineSpec,
    say: Callable[[str], object] = lambda _: None,
    is_lasting: bool = False,
) -> Runtime:
    """What runs the ONNX file `content`. Under `auto`, only what `is_lasting` builds an engine."""
    if backend not in BACKENDS:
        raise WeedscoutError(f"the back end must be one of {', '.join(BACKENDS)}, not {backend!r}")
    # The imports wait, so that `auto` costs no time on a machine without TensorRT.
    if backend == ONNXRUNTIME or (backend == AUTO and find_spec("tensorrt") is None):
        return on_cpu
    from weed_core.inference.tensorrt.gpu import GpuError, find_gpu

    try:
        gpu = find_gpu()
    except GpuError as error:
        if backend == TENSORRT:
            raise GpuError(f"the back end tensorrt does not work here: {error}") from error
        say(f"ONNX Runtime serves, as TensorRT does not work here: {error}")
        return on_cpu
    # This imports onnx, which only now is known to be there.
    from weed_core.inference.tensorrt.serving import EngineProvider, FallbackRuntime

    provider = EngineProvider(content, spec, gpu)
    if backend == TENSORRT:
        return provider.obtain(say)
    return FallbackRuntime(provider, on_cpu, say, is_lasting)


def _check_tensorrt() -> Backend:
    from weed_core.inference.tensorrt.gpu import UnavailableError, find_gpu

    try:
        gpu = find_gpu()
    except UnavailableError as error:
        has_gpu = any(Path(sign).exists() for sign in _SIGNS_OF_A_GPU)
        return Backend(TENSORRT, False, fault=error.fault, remedy=error.remedy, is_expected=has_gpu)
    return Backend(TENSORRT, True, gpu.tensorrt_version, gpu.name)
