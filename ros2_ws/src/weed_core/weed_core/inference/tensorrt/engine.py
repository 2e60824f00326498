"""A loaded engine, with its buffers and its stream."""

import ctypes
import math
import threading
import weakref
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from weed_core.config.defaults import TENSORRT
from weed_core.inference.engine_spec import Shape
from weed_core.inference.network import Batch, Outputs, Runtime
from weed_core.inference.tensorrt.gpu import GpuError, checked, create, cuda


class UnreadableEngineError(GpuError):
    """TensorRT does not take it as one of its own."""


class _Buffer(NamedTuple):
    name: str
    pinned: NDArray[Any]  # of the tensor's largest shape
    on_gpu: Any

    def shaped(self, shape: Shape) -> NDArray[Any]:
        return self.pinned.reshape(-1)[: math.prod(shape)].reshape(shape)


class Engine(Runtime):
    """Any thread may use it. What it holds on the GPU is freed with it."""

    backend = TENSORRT

    def __init__(self, plan: bytes, graph: onnx.GraphProto, largest: Shape) -> None:
        self._lock, self._held = threading.Lock(), ExitStack()
        self._objects: list[Any] = []
        device = cuda("cuDeviceGet", 0)
        self._cuda = cuda("cuDevicePrimaryCtxRetain", device)  # the context that TensorRT uses
        self._held.callback(cuda, "cuDevicePrimaryCtxRelease", device)
        self._free = weakref.finalize(self, _free, self._cuda, self._objects, self._held)
        self._free.atexit = False  # a worker thread may still be running then
        try:
            self._load(plan, graph, largest)
        except GpuError:
            self._free()
            raise

    def run(self, batch: Batch) -> Outputs:
        outputs = self.run_unchecked(batch)
        if not all(np.isfinite(output).all() for output in outputs):
            raise GpuError("the TensorRT engine has overflowed")
        return outputs

    def run_unchecked(self, batch: Batch) -> Outputs:
        if batch.dtype != self._input.pinned.dtype:
            raise ValueError(f"the engine takes {self._input.pinned.dtype}, not {batch.dtype}")
        if not len(batch):
            return [buffer.pinned[:0].copy() for buffer in self._outputs]
        most = len(self._input.pinned)
        with self._lock:
            cuda("cuCtxSetCurrent", self._cuda)  # each thread has its own
            parts = [self._run_part(batch[i : i + most]) for i in range(0, len(batch), most)]
        if len(parts) == 1:
            return parts[0]
        return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]

    def _run_part(self, part: Batch) -> Outputs:
        context, stream = self._objects[-1], self._stream
        checked(context.set_input_shape(self._input.name, part.shape), f"take {part.shape}")
        pixels = self._input.shaped(part.shape)
        pixels[:] = part
        cuda("cuMemcpyHtoDAsync", self._input.on_gpu, pixels.ctypes.data, pixels.nbytes, stream)
        checked(context.execute_async_v3(int(stream)), "run the engine")
        outputs = []
        for buffer in self._outputs:
            outputs.append(output := buffer.shaped(tuple(context.get_tensor_shape(buffer.name))))
            cuda("cuMemcpyDtoHAsync", output.ctypes.data, buffer.on_gpu, output.nbytes, stream)
        cuda("cuStreamSynchronize", stream)
        return [output.copy() for output in outputs]

    def _load(self, plan: bytes, graph: onnx.GraphProto, largest: Shape) -> None:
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
        checked(context.set_input_shape(graph.input[0].name, largest), f"take {largest}")
        self._input = self._allocate(context, graph.input[0])
        self._outputs = [self._allocate(context, port) for port in graph.output]

    def _allocate(self, context: Any, port: onnx.ValueInfoProto) -> _Buffer:
        shape = tuple(context.get_tensor_shape(port.name))
        checked(min(shape, default=0) > 0, f"tell the size of {port.name} before it runs")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        size = math.prod(shape) * dtype.itemsize
        address = cuda("cuMemAllocHost", size)
        self._held.callback(cuda, "cuMemFreeHost", address)
        on_gpu = cuda("cuMemAlloc", size)
        self._held.callback(cuda, "cuMemFree", on_gpu)
        checked(context.set_tensor_address(port.name, int(on_gpu)), f"find {port.name}")
        memory = memoryview((ctypes.c_uint8 * size).from_address(address))
        return _Buffer(port.name, np.frombuffer(memory, dtype).reshape(shape), on_gpu)


def _free(context: Any, objects: list[Any], held: ExitStack) -> None:
    # After a fault, CUDA refuses every call.
    with suppress(GpuError), held:
        cuda("cuCtxSetCurrent", context)
        while objects:  # each before what made it
            objects.pop()
