import json

import pytest

from tests.support.command import weedscout
from weed_core.common.errors import WeedscoutError
from weed_core.runs.reading import read_survey
from weed_tools.datasets.reading import read_dataset


def test_scan_and_evaluate_take_all_of_a_bags_cameras(two_camera_bag, tmp_path):
    scores = json.loads(weedscout("evaluate", two_camera_bag, "--crop", "none", "--json").stdout)
    assert abs(scores["count_error"]) <= 0.05
    weedscout("scan", two_camera_bag, "--crop", "none", "--out", tmp_path / "run")
    assert len(read_survey(tmp_path / "run").plants.id) == pytest.approx(scores["plants"], abs=1)
    with pytest.raises(WeedscoutError, match="left/plants has been renamed to its species"):
        read_dataset(tmp_path / "run" / "cameras" / "left")
