import importlib.util
import inspect
import os
import platform
import re
import signal
import subprocess
import sys
from functools import cache

import pytest
from hypothesis import settings

from tests.support.data import DATA
from tests.support.models import write_colour_model
from tests.support.pictures import draw_plants
from weed_core.imaging.photos import write_photo
from weed_core.inference.backends import check_backends
from weed_sim.drive import DriveSettings, simulate_drive
from weed_sim.examples import write_examples

IS_X86_LINUX = (sys.platform, platform.machine()) == ("linux", "x86_64")
FULL_ROS = ("tf2_ros", "vision_msgs")

# A test is slow if it has such a marker, fixture or call, or lies in such a folder or file.
SLOW_NAMES = {
    *("ros", "data", "gpu", "x86", "postgresql", "postgres", "browser", "chromium", "jetson"),
    *("bench", "drawn_model", "drive_bag", "shoot", "webcam", "World", "simulate_drive"),
    "two_camera_bag",
    *("subprocess.run", "subprocess.Popen", "subprocess.check_output", "weedscout", "failure"),
}
SLOW_PLACES = (
    *("training", "firmware", "sim", "test_peer_benchmark.py"),
    *("tools/cli", "tools/evaluation", "tools/teaching", "tools/calibration/test_command.py"),
    *("tools/doctor/test_speed.py", "tools/export/test_prescription", "tools/export/test_report"),
    *("core/mapping/test_mapper.py", "core/runs/test_kept", "core/sources/test_sources.py"),
)

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_configure():
    # Workers and commands inherit this. Thread pools that spin for one core slow each other badly.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        own = {item.originalname, *item.fixturenames}
        names = own.union(*(calls_from(item.module, name) for name in own))
        names |= {mark.name for mark in item.iter_markers()}
        names |= set(re.findall(r"\bpostgresql\b", item.name))
        if names & SLOW_NAMES or item.nodeid.removeprefix("tests/").startswith(SLOW_PLACES):
            item.add_marker("slow")


@cache
def calls_from(module, name):
    """What a function of a test module calls, also through that module's other functions."""
    function = inspect.unwrap(vars(module).get(name))
    if getattr(function, "__module__", None) != module.__name__:
        return set()
    called = set(re.findall(r"([\w.]+)\(", inspect.getsource(function))) - {name}
    return called.union(*(calls_from(module, other) for other in called))


def pytest_runtest_setup(item):
    if item.get_closest_marker("ros") and not importlib.util.find_spec("weed_msgs"):
        pytest.skip("needs ROS 2 and the built workspace")
    if item.get_closest_marker("full_ros") and not all(map(importlib.util.find_spec, FULL_ROS)):
        pytest.skip(f"needs {' and '.join(FULL_ROS)}")
    if item.get_closest_marker("data") and not DATA.is_dir():
        pytest.skip("needs the real photos: set WEEDSCOUT_DATA")
    if item.get_closest_marker("x86") and not IS_X86_LINUX:
        pytest.skip("needs NVIDIA's wheels for x86-64 Linux")
    if item.get_closest_marker("gpu") and not check_backends()[0].works:
        pytest.skip("needs TensorRT and a GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("WEEDSCOUT_NO_SKIPS"):
        lacks_ros = item.get_closest_marker("ros") and platform.machine() != "x86_64"
        lacks_data = item.get_closest_marker("data") and not DATA.is_dir()
        lacks_x86 = item.get_closest_marker("x86") and not IS_X86_LINUX
        is_optional = any(map(item.get_closest_marker, ("gpu", "full_ros")))
        if not (lacks_ros or lacks_data or lacks_x86 or is_optional):
            report.outcome = "failed"
            report.longrepr = f"must not be skipped here: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def colour_model(tmp_path_factory):
    return write_colour_model(tmp_path_factory.mktemp("model") / "colour.onnx")


@pytest.fixture(scope="session")
def drawn_model(tmp_path_factory):
    """What `make demo` teaches, in a process where torch cannot be imported."""
    folder = tmp_path_factory.mktemp("drawn")
    write_examples(folder / "examples")
    blocked = "import sys; sys.modules.update(torch=None, sklearn=None, scipy=None)"
    command = [sys.executable, "-c", f"{blocked}; from weed_tools.cli.main import main; main()"]
    command += ["teach", folder / "examples", "--out", folder / "m.onnx", "--crop", "drawn crop"]
    subprocess.run(command, check=True)
    return folder / "m.onnx"


@pytest.fixture
def photos(tmp_path):
    """A folder of three frames, with one, two and three plants."""
    for count in (1, 2, 3):
        write_photo(tmp_path / "photos" / f"{count}.png", draw_plants(count))
    return tmp_path / "photos"


@pytest.fixture(scope="session")
def drive_bag(tmp_path_factory):
    """Four metres over drawn plants, with slip and GNSS noise."""
    bag = tmp_path_factory.mktemp("drive") / "bag"
    simulate_drive(bag, DriveSettings(seed=1, length_m=4, fps=10))
    return bag


@pytest.fixture(scope="session")
def two_camera_bag(tmp_path_factory):
    """Three metres under two cameras that share a fifth of their swaths."""
    bag = tmp_path_factory.mktemp("two") / "bag"
    simulate_drive(bag, DriveSettings(seed=2, length_m=3, fps=8, width=640, height=360, cameras=2))
    return bag
