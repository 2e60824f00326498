import gc
import re
import shutil
from pathlib import Path

import pytest

from tests.support.command import weedscout
from tests.support.nvidia.jetson import stand_in_jetson


@pytest.fixture
def jetson(tmp_path):
    with stand_in_jetson(tmp_path) as jetson:
        yield jetson
        gc.collect()


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    with stand_in_jetson(tmp_path_factory.mktemp("built")) as jetson:
        result = weedscout("engine", "--model", jetson.model)
        assert re.findall(r"TensorRT 10.3.0 in FP16 on Orin agrees with (.+)\.", result.stderr) == [
            "plants.onnx",
            jetson.model.name,
        ]
        outliner, classifier = map(Path, result.stdout.splitlines())
        assert sorted([outliner, classifier]) == jetson.engines()
        outliner.unlink()  # The tests ask only the classifier.
    return jetson.folder / "weedscout"


@pytest.fixture
def built(engines, jetson):
    shutil.copytree(engines, jetson.folder / "weedscout")
    return jetson
