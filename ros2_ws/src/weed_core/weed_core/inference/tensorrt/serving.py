"""Which of TensorRT and ONNX Runtime serves a model."""

from collections.abc import Callable

from weed_core.config.defaults import TENSORRT
from weed_core.inference.backends import Runtime
from weed_core.inference.metadata import Metadata
from weed_core.inference.tensorrt.gpu import GpuError, find_gpu


def serve(
    backend: str,
    content: bytes,
    metadata: Metadata,
    on_cpu: Runtime,
    say: Callable[[str], object],
    is_lasting: bool,
) -> Runtime:
    try:
        gpu = find_gpu()
    except GpuError as error:
        if backend == TENSORRT:
            raise GpuError(f"the back end tensorrt does not work here: {error}") from error
        say(f"ONNX Runtime serves, as TensorRT does not work here: {error}")
        return on_cpu
    # These import onnx, which only now is known to be there.
    from weed_core.inference.tensorrt.fallback import FallbackRuntime
    from weed_core.inference.tensorrt.provider import EngineProvider

    provider = EngineProvider(content, metadata, gpu)
    return (
        provider.obtain(say)
        if backend == TENSORRT
        else FallbackRuntime(provider, on_cpu, say, is_lasting)
    )
