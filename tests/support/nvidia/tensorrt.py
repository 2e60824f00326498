"""TensorRT's interface over ONNX Runtime. An engine is its graph, behind a line of JSON."""

import json
import os
import signal
import time
from enum import IntEnum
from pathlib import Path

import cuda.bindings.driver
import numpy as np
import onnx
import onnxruntime

from tests.support.nvidia import driver

__version__ = os.environ.get("STAND_IN_VERSION", "10.3.0")
vars(cuda.bindings.driver).update(driver.FUNCTIONS)

NetworkDefinitionCreationFlag = IntEnum("NetworkDefinitionCreationFlag", {"STRONGLY_TYPED": 5})
MemoryPoolType = IntEnum("MemoryPoolType", ["WORKSPACE"])
BuilderFlag = IntEnum("BuilderFlag", ["TF32"])


class Logger:
    ERROR = 1

    def __init__(self, min_severity):
        pass


class Builder:
    def __init__(self, logger):
        _construct("Builder")

    def create_network(self, flags):
        assert flags == 1 << NetworkDefinitionCreationFlag.STRONGLY_TYPED
        return {}

    def create_builder_config(self):
        return IBuilderConfig()

    def create_optimization_profile(self):
        return IOptimizationProfile()

    def build_serialized_network(self, network, config):
        weights = onnx.load_from_string(network["graph"]).graph.initializer
        precision = "FP16" if any(w.data_type == w.FLOAT16 for w in weights) else "FP32"
        folder = Path(os.environ["STAND_IN_FOLDER"])
        with (folder / "builds").open("a") as builds:
            print(precision, os.getpid(), file=builds)
        while (folder / "hold").exists():
            time.sleep(0.02)
        if driver.fails("crash"):
            signal.raise_signal(signal.SIGKILL)
        if driver.fails(f"build_{precision}"):
            print("[TRT] [E] out of memory", flush=True)
            return None
        about = {"range": config._range, "gain": 1.2 if driver.fails(f"agree_{precision}") else 1}
        about["build"] = os.environ.get("STAND_IN_BUILD")
        return memoryview(json.dumps(about).encode() + b"\n" + network["graph"])


class OnnxParser:
    num_errors = 1

    def __init__(self, network, logger):
        self._network = network

    def parse(self, model) -> bool:
        self._network["graph"] = model
        return not driver.fails("parse")

    def get_error(self, index):
        return ParserError()


class ParserError:
    def desc(self) -> str:
        return "no importer for Conv"


class IOptimizationProfile:
    def set_shape(self, input, min, opt, max) -> None:
        self._range = min, max


class IBuilderConfig:
    def set_memory_pool_limit(self, pool, pool_size) -> None:
        pass

    def clear_flag(self, flag) -> None:
        pass

    def add_optimization_profile(self, profile) -> int:
        self._range = profile._range
        return -1 if driver.fails("add_optimization_profile") else 0


class Runtime:
    def __init__(self, logger):
        _construct("Runtime")

    def deserialize_cuda_engine(self, serialized_engine):
        line, _, graph = serialized_engine.partition(b"\n")
        engine = ICudaEngine()
        engine._about, engine._graph = json.loads(line), graph
        return engine if engine._about["build"] == os.environ.get("STAND_IN_BUILD") else None


class ICudaEngine:
    def create_execution_context(self):
        context = IExecutionContext()
        context._about, context._addresses = self._about, {}
        context._session = onnxruntime.InferenceSession(self._graph)
        return None if driver.fails("create_execution_context") else context


class IExecutionContext:
    def set_input_shape(self, name, shape) -> bool:
        (port,), (least, most) = self._session.get_inputs(), self._about["range"]
        self._input = np.zeros(shape, np.uint8 if "uint8" in port.type else np.float32)
        names = [output.name for output in self._session.get_outputs()]
        outputs = self._session.run(names, {name: self._input})
        self._tensors = {name: self._input, **dict(zip(names, outputs, strict=True))}
        fits = np.array_equal(np.clip(shape, least, most), shape)
        return fits and not driver.fails("set_input_shape")

    def get_tensor_shape(self, name):
        return self._tensors[name].shape

    def set_tensor_address(self, name, memory) -> bool:
        self._addresses[name] = memory
        return type(memory) is int and not driver.fails("set_tensor_address")

    def execute_async_v3(self, stream_handle) -> bool:
        (name, *outputs), like = self._tensors, self._input
        memory = {name: driver.on_gpu[address] for name, address in self._addresses.items()}
        gain = np.float32(np.nan if driver.fails("overflow") else self._about["gain"])

        def run():
            batch = memory[name][: like.nbytes].view(like.dtype).reshape(like.shape)
            for output, rows in zip(outputs, self._session.run(None, {name: batch}), strict=True):
                memory[output][: rows.nbytes] = (gain * rows).ravel().view(np.uint8)

        driver.streams[stream_handle].append(run)
        return driver.has_context() and not driver.fails("execute_async_v3")


def _construct(name):
    if driver.fails(name):
        raise TypeError("pybind11::init(): factory function returned nullptr")
