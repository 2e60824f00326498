import json

import numpy as np
import pytest

from tests.support.command import weedscout
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import write_photo
from weed_core.runs.home import RunFolder, camera_folder
from weed_core.runs.reading import read_survey
from weed_tools.datasets.reading import read_dataset


def test_scan_and_evaluate_take_all_of_a_bags_cameras(two_camera_bag, tmp_path):
    scores = json.loads(weedscout("evaluate", two_camera_bag, "--crop", "none", "--json").stdout)
    assert abs(scores["count_error"]) <= 0.05
    weedscout("scan", two_camera_bag, "--crop", "none", "--out", tmp_path / "run")
    assert len(read_survey(tmp_path / "run").plants.id) == pytest.approx(scores["plants"], abs=1)
    with pytest.raises(WeedscoutError, match="left/plants has been renamed to its species"):
        read_dataset(tmp_path / "run" / "cameras" / "left")


def test_a_run_gives_the_named_plants_of_all_its_cameras(tmp_path):
    run = RunFolder(tmp_path / "run")
    for camera, name in {"": "unnamed-1", "left": "Dock 2", "right": "Maize"}.items():
        run.describe(camera, {})
        (folder := camera_folder(run.path, camera) / "plants" / name).mkdir(parents=True)
        write_photo(folder / "1.jpg", np.zeros((8, 8, 3), np.uint8))
    assert [example.label for example in read_dataset(run.path).examples] == ["Dock", "Maize"]
