import gc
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
        assert "TensorRT 10.3.0 in FP16 on Orin agrees" in result.stderr
        assert [Path(result.stdout.strip())] == jetson.engines()
    return jetson.folder / "weedscout"


@pytest.fixture
def built(engines, jetson):
    shutil.copytree(engines, jetson.folder / "weedscout")
    return jetson
