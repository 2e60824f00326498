"""The shipped models on real photos of fields that they have never seen."""

import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from tests.support.command import json_lines, read_run, weedscout
from tests.support.data import DATA

pytestmark = pytest.mark.data


def largest_plant(line):
    return max(line["detections"], key=lambda plant: plant["box"][2] * plant["box"][3], default={})


@pytest.mark.parametrize(("data_set", "crop"), [("maize", "Maize"), ("cornweed", "Lettuce")])
def test_scan_name_the_groups_teach_and_scan_again(tmp_path, data_set, crop):
    first, run = tmp_path / "first", tmp_path / "run"
    for photo in random.Random(0).sample(sorted((DATA / data_set).glob("train/*/*")), 400):
        (first / photo.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, first / photo.parent.name)
    said = weedscout("scan", first, "--out", run, "--no-pictures").stderr
    assert "most plants are unknown" in said

    # A photo's label is that of its main plant; the small ones beside it have none.
    truths = {
        f"{line['frame']:06d}-{largest_plant(line).get('id')}": Path(line["source"]).parent.name
        for line in read_run(run)
    }
    for group in sorted(run.glob("plants/unnamed-*")):
        votes = Counter(truths.get(photo.stem) for photo in group.iterdir())
        ((species, count),) = votes.most_common(1)
        if species and 2 * count > votes.total():
            (run / "plants" / species).mkdir(exist_ok=True)
            group.rename(run / "plants" / species / group.name)
    weedscout("teach", run, "--out", tmp_path / "m.onnx", "--crop", crop)

    options = "--model", tmp_path / "m.onnx", "--no-pictures"
    weedscout("scan", DATA / data_set / "val", "--out", run / "2", *options)
    lines = read_run(run / "2")
    right = sum(largest_plant(x).get("label") == Path(x["source"]).parent.name for x in lines)
    assert right > 0.85 * len(lines)


def test_the_untaught_model_keeps_quiet_in_a_field():
    folders = DATA / "maize" / "val", DATA / "cornweed" / "val"
    lines = json_lines(weedscout("classify", *folders, "--json").stdout)
    maize = [line for line in lines if Path(line["file"]).parent.name == "Maize"]
    strangers = [x for x in lines if Path(x["file"]).parent.name not in ("Maize", "Chenopodium")]
    assert sum(line["role"] == "weed" for line in maize) <= 0.02 * len(maize)
    assert sum(line["label"] != "unknown" for line in strangers) <= 0.1 * len(strangers)
