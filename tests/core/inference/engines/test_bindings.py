"""The stand-ins offer only what NVIDIA's real bindings do, under the same names and signatures."""

import inspect
import json
import os
import re
import subprocess
import sys
from enum import IntEnum
from pathlib import Path

import cuda.bindings.driver
import pytest

from tests.support.nvidia import driver
from tests.support.nvidia.jetson import stand_in_jetson

# All that the bindings need of TensorRT's libraries in order to be imported.
SYMBOLS = """
    createInferBuilder_INTERNAL createInferRefitter_INTERNAL createInferRuntime_INTERNAL
    createNvOnnxParser_INTERNAL createNvOnnxParserRefitter_INTERNAL getBuilderPluginRegistry
    getNvOnnxParserVersion getPluginRegistry initLibNvInferPlugins
"""
LIST_DOCSTRINGS = """
import json, tensorrt_bindings as trt
kinds = {name: kind for name, kind in vars(trt).items() if isinstance(kind, type)}
docs = {f"{k}.{name}": getattr(v, name).__doc__ for k, v in kinds.items() for name in dir(v)}
print(json.dumps(docs | {"version": trt.__version__}))
"""


def real_docstrings(version, folder):
    (folder / "empty.c").write_text("".join(f"void {name}() {{}}" for name in SYMBOLS.split()))
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "empty.so", "empty.c"], cwd=folder, check=True)
    for name in ("nvinfer", "nvinfer_plugin", "nvonnxparser"):
        (folder / f"lib{name}.so.{version[:2]}").symlink_to("empty.so")
    (bindings,) = Path(sys.prefix, "tensorrt").glob(f"{version}*")  # from tools/setup.sh
    paths = {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(bindings)}
    command = [sys.executable, "-S", "-c", LIST_DOCSTRINGS]
    return json.loads(subprocess.check_output(command, env=os.environ | paths))


def fits(method, docstring):
    """Whether one of pybind11's overloads takes these parameters, and needs no others."""
    signature = inspect.signature(method)
    result = signature.return_annotation
    for parameters, real_result in re.findall(r"\((self: .*)\) -> (.*)", docstring):
        real = re.findall(r"(?:^|, )(\w+): [\w.]+( = )?", parameters)
        given, rest = real[: len(signature.parameters)], real[len(signature.parameters) :]
        if (
            [name for name, _ in given] == list(signature.parameters)
            and all(default for _, default in rest)
            and (result is signature.empty or getattr(result, "__name__", "None") == real_result)
        ):
            return True
    return False


@pytest.mark.x86
@pytest.mark.parametrize("version", ["10.3", "11."])
def test_the_tensorrt_stand_in_is_a_part_of_the_real_bindings(version, tmp_path):
    real = real_docstrings(version, tmp_path)
    assert real["version"].startswith(version)
    with stand_in_jetson(tmp_path):
        import tensorrt
    checked = []
    for kind in vars(tensorrt).values():
        if isinstance(kind, type) and kind.__module__.endswith("tensorrt"):
            members = kind.__members__ if issubclass(kind, IntEnum) else vars(kind)
            for name, member in members.items():
                if name == "__init__" or not name.startswith("_"):
                    docstring = real[path := f"{kind.__name__}.{name}"]
                    assert not inspect.isfunction(member) or fits(member, docstring), path
                    checked.append(path)
    assert {"IExecutionContext.execute_async_v3", "BuilderFlag.TF32"} < set(checked)
    assert not fits(lambda self, stream: None, real["IExecutionContext.execute_async_v3"])


def test_the_cuda_stand_in_is_a_part_of_the_real_bindings():
    assert driver.FUNCTIONS
    for name, function in driver.FUNCTIONS.items():
        real = getattr(cuda.bindings.driver, name)
        assert real is not function
        assert [*inspect.signature(function).parameters] == [*inspect.signature(real).parameters]
