"""The run path and the choice of back end, over the stand-ins."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.core.inference.engines.serving import BATCH, COLOURS, is_running, serves
from tests.support.command import WEEDSCOUT, failure, json_lines, weedscout
from tests.support.nvidia import driver
from tests.support.waiting import wait_until
from weed_core.common.errors import WeedscoutError
from weed_core.inference.backends import check_backends
from weed_core.inference.model import Model


def test_an_engine_takes_any_batch_on_any_thread_and_allocates_once(built):
    model = Model(built.model, backend="auto")
    driver.calls.clear()
    with ThreadPoolExecutor(3) as threads:
        results = list(threads.map(model.network.embed, [BATCH[:n] for n in (0, 1, 32, 33, 70)]))
    assert model.backend == "tensorrt"
    assert [len(rows) for rows in results] == [0, 1, 32, 33, 70]
    assert all(np.allclose(rows, COLOURS[: len(rows)]) for rows in results)
    assert not {"cuMemAlloc", "cuMemAllocHost", "cuStreamCreate"} & set(driver.calls)
    assert driver.held()
    del model
    assert not driver.held()


@pytest.mark.parametrize(
    "call",
    [
        *("cuCtxSetCurrent", "cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync", "cuStreamSynchronize"),
        *("set_input_shape", "execute_async_v3", "overflow"),
    ],
)
def test_after_a_failure_in_mid_run_only_auto_falls_back(built, call):
    said = []
    auto, named = (Model(built.model, 1, name, said.append) for name in ("auto", "tensorrt"))
    assert serves(auto) == serves(named) == "tensorrt"
    built.set(fails=call)
    with pytest.raises(WeedscoutError, match=r"TensorRT|CUDA_ERROR"):
        named.network.embed(BATCH)
    assert serves(auto) == serves(auto) == "onnxruntime"
    assert said == [auto.network.fault]
    built.set(fails="")


@pytest.mark.parametrize(
    "call",
    [
        *("cuInit", "cuDevicePrimaryCtxRetain", "cuStreamCreate", "cuMemAlloc", "cuMemAllocHost"),
        *("Runtime", "create_execution_context", "set_tensor_address"),
    ],
)
def test_a_failure_to_load_leaks_nothing_and_keeps_the_engine(built, call):
    built.set(fails=call)
    with pytest.raises(WeedscoutError, match=r"TensorRT could not|CUDA_ERROR"):
        Model(built.model, backend="tensorrt")
    said = []
    assert serves(Model(built.model, 1, "auto", said.append, is_lasting=True)) == "onnxruntime"
    assert len(said) == 1
    assert built.engines()
    assert not driver.held()


def test_the_first_start_serves_while_it_builds_and_two_share_one_build(jetson):
    jetson.hold.touch()
    said = []
    models = [Model(jetson.model, 1, "auto", said.append, is_lasting=True) for _ in range(2)]
    wait_until(jetson.builds)
    assert [*map(serves, models)] == ["onnxruntime"] * 2
    assert "in the background" in said[0]
    jetson.hold.unlink()
    wait_until(lambda: [*map(serves, models)] == ["tensorrt"] * 2)
    assert "TensorRT 10.3.0 in FP16 on Orin serves" in said[-1]
    assert jetson.precisions() == ["FP16"]


def test_a_dropped_model_ends_its_build(jetson):
    jetson.hold.touch()
    model = Model(jetson.model, 1, "auto", is_lasting=True)
    wait_until(jetson.builds)
    del model
    assert not is_running(jetson.builds()[0][1])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_build_ends_with_its_command(jetson, number):
    jetson.hold.touch()
    command = [WEEDSCOUT, "engine", "--model", jetson.model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(jetson.builds)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    wait_until(lambda: not is_running(jetson.builds()[0][1]))
    assert not jetson.engines()


def test_a_short_command_builds_only_when_asked_by_name(jetson, photos):
    command = "classify", photos, "--model", jetson.model, "--json"
    on_cpu = weedscout(*command)
    assert "weedscout engine" in on_cpu.stderr
    assert not (jetson.folder / "weedscout").exists()
    on_gpu = weedscout(*command, "--backend", "tensorrt")
    assert jetson.precisions() == ["FP16"]
    assert json_lines(on_gpu.stdout) == json_lines(on_cpu.stdout)


def test_each_back_end_says_whether_it_works(jetson):
    assert check_backends()[0][:4] == ("tensorrt", True, "10.3.0", "Orin")
    jetson.set(fails="cuInit")
    assert "--runtime nvidia" in check_backends()[0].remedy
    jetson.set(version="8.6.2")
    tensorrt, onnxruntime = check_backends()
    assert (tensorrt.works, onnxruntime.works) == (False, True)
    assert ("8.6.2" in tensorrt.fault, "JetPack 6.1" in tensorrt.remedy) == (True, True)


def test_without_tensorrt_auto_imports_nothing_and_the_name_fails(colour_model, photos):
    script = f"""
import sys
sys.modules["tensorrt"] = None
from weed_core.inference.model import Model
assert Model({str(colour_model)!r}, backend="auto").backend == "onnxruntime"
assert not {{"onnx", "cuda", "weed_core.inference.tensorrt"}} & set(sys.modules)
Model({str(colour_model)!r}, backend="tensorrt")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "tensorrt does not work here" in result.stderr.splitlines()[-1]
    assert "must be one of auto, tensorrt" in failure("classify", photos, "--backend", "cuda")
