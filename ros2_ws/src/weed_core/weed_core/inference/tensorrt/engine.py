"""A loaded engine, with its buffers and its stream."""

import ctypes
import threading
import weakref
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.config.defaults import TENSORRT
from weed_core.imaging.frame import Pixels
from weed_core.inference.head import Floats
from weed_core.inference.metadata import Metadata
from weed_core.inference.network import INPUT_NAME, OUTPUT_NAME
from weed_core.inference.prepare import BATCH_SIZE
from weed_core.inference.tensorrt.gpu import GpuError, checked, create, cuda


class UnreadableEngineError(GpuError):
    """TensorRT does not take it as one of its own."""


class _Buffer(NamedTuple):
    pinned: NDArray[Any]
    on_gpu: Any


class Engine:
    """Any thread may use it. What it holds on the GPU is freed with it."""

    backend, fault = TENSORRT, ""

    def __init__(self, plan: bytes, metadata: Metadata) -> None:
        self._lock, self._held = threading.Lock(), ExitStack()
        self._objects: list[Any] = []
        device = cuda("cuDeviceGet", 0)
        self._cuda = cuda("cuDevicePrimaryCtxRetain", device)  # the context that TensorRT uses
        self._held.callback(cuda, "cuDevicePrimaryCtxRelease", device)
        self._free = weakref.finalize(self, _free, self._cuda, self._objects, self._held)
        self._free.atexit = False  # a worker thread may still be running then
        try:
            self._load(plan, metadata.input_size, metadata.head.weights.shape[1])
        except GpuError:
            self._free()
            raise

    def embed(self, batch: Pixels) -> Floats:
        embeddings = self.run(batch)
        if not np.isfinite(embeddings).all():
            raise GpuError("the TensorRT engine has overflowed")
        return embeddings

    def run(self, batch: Pixels) -> Floats:
        """Gives its numbers as they come."""
        if batch.shape[1:] != self._input.pinned.shape[1:] or batch.dtype != np.uint8:
            raise ValueError(f"the engine does not take {batch.dtype} of shape {batch.shape}")
        embeddings = np.empty((len(batch), self._output.pinned.shape[1]), np.float32)
        with self._lock:
            cuda("cuCtxSetCurrent", self._cuda)  # each thread has its own
            for start in range(0, len(batch), BATCH_SIZE):
                part = slice(start, start + BATCH_SIZE)
                embeddings[part] = self._run_part(batch[part])
        return embeddings

    def _run_part(self, part: Pixels) -> Floats:
        context, stream = self._objects[-1], self._stream
        pixels, embeddings = self._input.pinned[: len(part)], self._output.pinned[: len(part)]
        pixels[:] = part
        checked(context.set_input_shape(INPUT_NAME, part.shape), "take the batch")
        cuda("cuMemcpyHtoDAsync", self._input.on_gpu, pixels.ctypes.data, pixels.nbytes, stream)
        checked(context.execute_async_v3(int(stream)), "run the engine")
        address = embeddings.ctypes.data
        cuda("cuMemcpyDtoHAsync", address, self._output.on_gpu, embeddings.nbytes, stream)
        cuda("cuStreamSynchronize", stream)
        return embeddings

    def _load(self, plan: bytes, size: int, width: int) -> None:
        import tensorrt

        cuda("cuCtxSetCurrent", self._cuda)
        self._objects.append(runtime := create(tensorrt, "Runtime"))
        if (engine := runtime.deserialize_cuda_engine(plan)) is None:
            raise UnreadableEngineError("TensorRT could not load the engine")
        self._objects.append(engine)
        context = checked(engine.create_execution_context(), "find memory for the engine")
        self._objects.append(context)
        self._stream = cuda("cuStreamCreate", 0)
        self._held.callback(cuda, "cuStreamDestroy", self._stream)
        self._input = self._allocate(np.empty((BATCH_SIZE, size, size, 3), np.uint8))
        self._output = self._allocate(np.empty((BATCH_SIZE, width), np.float32))
        for name, buffer in ((INPUT_NAME, self._input), (OUTPUT_NAME, self._output)):
            checked(context.set_tensor_address(name, int(buffer.on_gpu)), f"find {name}")

    def _allocate(self, like: NDArray[Any]) -> _Buffer:
        address = cuda("cuMemAllocHost", like.nbytes)
        self._held.callback(cuda, "cuMemFreeHost", address)
        on_gpu = cuda("cuMemAlloc", like.nbytes)
        self._held.callback(cuda, "cuMemFree", on_gpu)
        memory = memoryview((ctypes.c_uint8 * like.nbytes).from_address(address))
        return _Buffer(np.frombuffer(memory, like.dtype).reshape(like.shape), on_gpu)


def _free(context: Any, objects: list[Any], held: ExitStack) -> None:
    # After a fault, CUDA refuses every call.
    with suppress(GpuError), held:
        cuda("cuCtxSetCurrent", context)
        while objects:  # each before what made it
            objects.pop()
