"""Whether TensorRT can work here, and on which GPU.

CUDA is used through its driver API, which needs only the driver that a Jetson comes with.
"""

from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from weed_core.common.errors import WeedscoutError

_OLDEST, _FIRST_UNKNOWN = (10, 3), (12, 0)
_GET_TENSORRT = "use JetPack 6.1 or later, or on a PC run pip install 'tensorrt>=10.3,<12'"
_REMEDY_OF_MODULE = {
    "tensorrt": f"{_GET_TENSORRT}; JetPack's is seen only with --system-site-packages",
    "cuda.bindings.driver": "run pip install 'cuda-bindings==12.*', or 13.* for CUDA 13",
    "onnx": "run pip install onnx",
}
_REACH_THE_GPU = (
    "check NVIDIA's driver; on a Jetson join the groups video and render, "
    "and start a container with --runtime nvidia"
)


class GpuError(WeedscoutError):
    """TensorRT or CUDA has failed. ONNX Runtime may still serve."""


class UnavailableError(GpuError):
    def __init__(self, fault: str, remedy: str) -> None:
        super().__init__(f"{fault}: {remedy}")
        self.fault, self.remedy = fault, remedy


class Gpu(NamedTuple):
    """All that an engine is tied to, besides its graph."""

    name: str
    capability: str
    cuda_version: int
    tensorrt_version: str


def find_gpu() -> Gpu:
    """The first that CUDA_VISIBLE_DEVICES leaves."""
    tensorrt, driver, _ = map(_import, _REMEDY_OF_MODULE)
    version = getattr(tensorrt, "__version__", "0.0")  # a folder of that name imports too
    if not _OLDEST <= tuple(map(int, version.split(".")[:2])) < _FIRST_UNKNOWN:
        raise UnavailableError(f"TensorRT is {version}, not 10.3 to 11", _GET_TENSORRT)
    kinds = driver.CUdevice_attribute
    try:
        cuda("cuInit", 0)
        device = cuda("cuDeviceGet", 0)
        name = cuda("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
        major, minor = (
            cuda("cuDeviceGetAttribute", kind, device)
            for kind in (
                kinds.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                kinds.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        return Gpu(name, f"{major}.{minor}", cuda("cuDriverGetVersion"), version)
    except GpuError as error:
        raise UnavailableError(f"no GPU answers ({error})", _REACH_THE_GPU) from error


def cuda(function: str, *arguments: object) -> Any:
    """Calls the driver, checks its status, and gives its result if it has one."""
    driver = import_module("cuda.bindings.driver")
    try:
        status, *results = getattr(driver, function)(*arguments)
    except RuntimeError as error:  # the bindings load the driver at their first call
        raise GpuError(f"{function}: {_first_line(error)}") from error
    if status != driver.CUresult.CUDA_SUCCESS:
        raise GpuError(f"{function} gave {status.name}")
    return results[0] if results else None


@cache
def logger(tensorrt: Any) -> Any:
    """TensorRT keeps the first that it is given, so this one must outlive all else."""
    return tensorrt.Logger(tensorrt.Logger.ERROR)


def create(tensorrt: Any, kind: str) -> Any:
    try:
        return getattr(tensorrt, kind)(logger(tensorrt))
    except TypeError as error:  # how its constructors fail
        raise GpuError(f"TensorRT could not start its {kind}") from error


def checked(result: Any, step: str) -> Any:
    """TensorRT fails by giving None or False."""
    if result is None or result is False:
        raise GpuError(f"TensorRT could not {step}")
    return result


def _import(module: str) -> Any:
    try:
        return import_module(module)
    except (ImportError, OSError) as error:
        fault = f"{module} cannot be imported ({_first_line(error)})"
        raise UnavailableError(fault, _REMEDY_OF_MODULE[module]) from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
