import ast
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from tests.support.data import ROOT
from weed_core import __version__

SOURCE = ROOT / "ros2_ws" / "src"
PACKAGE_OF_IMPORT = {
    "PIL": "python3-pil",
    "cv2": "python3-opencv",
    "onnxruntime": "python3-onnxruntime-pip",
    # rosbags brings its compressors.
    **dict.fromkeys(("rosbags", "lz4", "backports"), "python3-rosbags-pip"),
    **{
        name: f"python3-{name}"
        for name in ("bs4", "cryptography", "numpy", "rich", "serial", "typer", "yaml")
    },
}
# Writing models and maps is not the robot's work.
NOT_ON_THE_ROBOT = {"onnx", "isoxml", "jinja2", "pyogrio", "pyproj", "rasterio", "shapely"}
# The extra sx127x has no rosdep keys.
NOT_ON_THE_ROBOT |= {"RPi", "SX127x"}
# Nor has the extra heic.
NOT_ON_THE_ROBOT |= {"pillow_heif"}
# The page is an extra too.
NOT_ON_THE_ROBOT |= {"fastapi", "pydantic", "starlette", "uvicorn"}
# JetPack brings it.
NOT_ON_THE_ROBOT |= {"tensorrt"}

FOLDERS = {
    **{name: SOURCE / name / name for name in ("weed_core", "weed_sim", "weed_tools")},
    **{name: SOURCE / name for name in ("weed_perception", "weed_bringup")},
    **{f"weed_{name}": ROOT / name for name in ("training", "station")},
    **{name: ROOT / name for name in ("firmware", "benchmarks", "tests", "tools")},
}
MAY_IMPORT = {
    "weed_core": (),
    "weed_sim": ("weed_core",),
    "weed_tools": ("weed_core", "weed_sim"),
    "weed_perception": ("weed_core", "weed_msgs", "rclpy"),
    "weed_bringup": ("weed_core", "weed_msgs", "rclpy", "weed_perception", "weed_tools"),
    "weed_training": ("weed_core", "weed_tools", "torch"),
    "weed_station": ("weed_core", "weed_tools"),
}
MODULES = {
    ".".join(path.relative_to(top).with_suffix("").parts).removesuffix(".__init__"): path
    for top in (*SOURCE.iterdir(), ROOT / "training", ROOT / "station")
    for path in top.glob("weed_*/**/*.py")
}
# It only gives users the simulator's public names.
SIMULATOR_NAMES = FOLDERS["weed_core"] / "sim"


def imports_in(path):
    """Dotted down to the name that is imported. Those inside functions count too."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_below(folder):
    paths = [path for path in folder.rglob("*.py") if path.parent != SIMULATOR_NAMES]
    names = {name.partition(".")[0] for path in paths for name in imports_in(path)}
    return names - sys.stdlib_module_names - {"compression"}


@pytest.mark.parametrize("package", [name for name in FOLDERS if (SOURCE / name).is_dir()])
def test_a_manifest_names_what_its_package_imports(package):
    manifest = (SOURCE / package / "package.xml").read_text()
    imported = imports_below(SOURCE / package) - {package, "setuptools", *NOT_ON_THE_ROBOT}
    needed = {PACKAGE_OF_IMPORT.get(name, name) for name in imported}
    assert needed <= set(re.findall(r"<exec_depend>(.*)</", manifest))
    assert f"<version>{__version__}</version>" in manifest


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_between_packages_point_one_way(package):
    imported = imports_below(FOLDERS[package])
    assert imported
    assert imported & {*FOLDERS, "weed_msgs", "rclpy", "torch"} <= {package, *MAY_IMPORT[package]}


def test_no_package_imports_the_simulator_through_the_core():
    names = {name for path in MODULES.values() for name in imports_in(path)}
    assert not [name for name in names if f"{name}.".startswith("weed_core.sim.")]


def test_the_firmware_imports_only_itself_and_micropythons_modules():
    own = {path.stem for path in FOLDERS["firmware"].glob("*.py")}
    assert imports_below(FOLDERS["firmware"]) - own == {"machine", "micropython", "pyb"}


@pytest.mark.parametrize("depth", [2, None], ids=["parts", "modules"])
def test_there_is_no_import_cycle(depth):
    graph = TopologicalSorter()
    for module, path in MODULES.items():
        for name in imports_in(path):
            imported = name if name in MODULES else name.rpartition(".")[0]
            ends = [tuple(end.split(".")[:depth]) for end in (module, imported)]
            if ends[0] != ends[1]:
                graph.add(*ends)
    graph.prepare()  # raises CycleError, which names the cycle


def test_the_pipeline_is_the_cores_only_loose_module():
    assert {path.stem for path in FOLDERS["weed_core"].glob("*.py")} == {"__init__", "pipeline"}


def test_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for path in MODULES.values()
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert not [name for name, count in names.items() if count > 1]


def test_no_module_imports_anothers_private_name():
    private = [
        (path, name)
        for folder in FOLDERS.values()
        for path in folder.rglob("*.py")
        for name in imports_in(path)
        if name.partition(".")[0] in FOLDERS and re.search(r"\._[^_]", name)
    ]
    assert not private
