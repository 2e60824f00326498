"""Simulated drives through the commands, from bag to map."""

import csv
import json
import signal
import subprocess
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.command import WEEDSCOUT, failure, read_run, weedscout
from tests.support.data import DATA
from tests.support.models import write_colour_model
from tests.support.pictures import draw_plants, write_video
from weed_core.common.errors import WeedscoutError
from weed_core.runs.reading import read_survey
from weed_tools.evaluation.truth import read_truth
from weed_tools.export.merging import merge


def evaluate(*arguments):
    return json.loads(weedscout("evaluate", *arguments, "--json").stdout)


@pytest.fixture(scope="module")
def run(drive_bag, colour_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive") / "run"
    weedscout("scan", drive_bag, "--out", folder, "--model", colour_model, "--keep-mb", 0)
    return folder


def test_a_drive_is_scored_against_its_truth(drive_bag, drawn_model):
    result = evaluate(drive_bag, "--model", drawn_model)
    assert abs(result["count_error"]) < 0.07
    assert result["position_error_m"]["median"] < 0.03
    assert 0 < result["delay_s"]["median"] < 0.5
    assert result["classes"]["Drawn_crop"]["precision"] > 0.9
    assert result["classes"]["Drawn_crop"]["recall"] > 0.8


@pytest.mark.data
def test_real_plants_are_counted_and_placed(tmp_path, colour_model):
    plants = DATA / "maize" / "val"
    weedscout("simulate", "--out", tmp_path / "b", "--plants", plants, "--exact-poses", "--fps", 8)
    result = evaluate(tmp_path / "b", "--model", colour_model)
    assert abs(result["count_error"]) < 0.07
    assert result["position_error_m"]["median"] < 0.01


def test_two_models_are_compared(drive_bag, colour_model, tmp_path):
    other = write_colour_model(tmp_path / "other.onnx", labels=["Beet", "Wheat"])
    assert evaluate(drive_bag, "--model", colour_model, "--against", colour_model)["accuracy"] == 1
    result = evaluate(drive_bag, "--model", colour_model, "--against", other)
    assert (result["count_error"], result["classes"]["Beet"]["recall"]) == (0, 0)


def test_species_are_not_held_against_a_model_that_names_none(drive_bag):
    result = evaluate(drive_bag, "--crop", "none")
    assert abs(result["count_error"]) < 0.07
    assert (result["accuracy"], result["macro_f1"]) == (None, None)


def test_a_truth_of_labels_alone_scores_the_count(drive_bag, colour_model, run, tmp_path):
    (tmp_path / "truth.csv").write_text("Species\nmaize\nmaize\n")
    result = evaluate(drive_bag, "--model", colour_model, "--truth", tmp_path / "truth.csv")
    assert result["plants"] == len(read_survey(run).plants.id)
    assert (result["count_error"], result["accuracy"]) == (result["plants"] / 2 - 1, None)


@given(
    places=st.lists(st.tuples(st.floats(-89, 89), st.floats(-180, 180)), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
)
def test_a_truth_file_reads_as_a_spreadsheet_saves_it(tmp_path_factory, places, delimiter):
    path = tmp_path_factory.mktemp("truth") / "t.csv"
    rows = [["Fat hen", *(str(n).replace(".", ",") for n in place)] for place in places]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [["Plot 3"], ["Species", "Lat", "LON"], *rows]
        )
    assert read_truth(path).degrees.tolist() == [[east, north] for north, east in places]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("label,latitude\nMaize,52\n", "lacks the column longitude"),
        ("label,latitude,longitude\nMaize,151,-33\n", "line 2 .* '151' is no latitude"),
        ("label,x,y\n,1,2\n", "line 2 .* has no label"),
        ("label,x,y\n", "lists no plants"),
        ("name,x,y\nMaize,1,2\n", "needs a header row"),
    ],
)
def test_a_wrong_truth_file_is_refused(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(WeedscoutError, match=cause):
        read_truth(tmp_path / "t.csv")


def test_the_same_run_twice_counts_once(run):
    once = merge([read_survey(run)])
    assert len(merge([read_survey(run)] * 2).plants.id) == len(once.plants.id) > 30


@given(share=st.floats(0, 1), zeros=st.sampled_from([0, 1, 4096]))
def test_a_run_opens_with_every_whole_line_after_a_power_cut(run, tmp_path_factory, share, zeros):
    copy = tmp_path_factory.mktemp("cut")
    for path in run.glob("*.json*"):
        content = path.read_bytes()
        (copy / path.name).write_bytes(content[: int(share * len(content))] + bytes(zeros))
    whole_lines = (copy / "survey.jsonl").read_text().split("\n")[:-1]
    plants = sum('"type": "plant"' in line for line in whole_lines)
    field = merge([read_survey(copy)])
    assert len(field.plants.id) + field.unplaced.total() - plants in (0, 1)


def test_a_killed_scan_has_lost_at_most_its_last_second(tmp_path, colour_model):
    command = [WEEDSCOUT, "scan", "simulated", "--model", colour_model, "--out", tmp_path / "run"]
    lines = tmp_path / "run" / "detections.jsonl"
    with subprocess.Popen(command) as scan:
        while not lines.exists() or lines.read_bytes().count(b"\n") < 100:
            assert scan.poll() is None
            time.sleep(0.05)
        scan.send_signal(signal.SIGKILL)
    frames = read_run(tmp_path / "run")
    early = [f for f in frames if f["stamp"] < frames[-1]["stamp"] - 1]
    ids = {plant["id"] for frame in early for plant in frame["detections"]}
    assert read_survey(tmp_path / "run").unplaced.total() >= 0.9 * len(ids) > 10


def test_a_video_without_odometry_gives_counts_and_says_why(tmp_path, colour_model):
    video = write_video(tmp_path / "a.avi", [draw_plants(3)] * 20)
    weedscout("scan", video, "--out", tmp_path / "run", "--model", colour_model)
    survey = read_survey(tmp_path / "run")
    assert survey.unplaced == {("Maize", "crop"): 2, ("Fat_Hen", "weed"): 1}
    assert "counted but not placed" in survey.notes[0]


def test_a_run_of_format_1_opens_and_a_later_one_is_refused(tmp_path):
    plant = {"label": "Maize", "role": "crop", "score": 0.9, "box": [1, 2, 3, 4]}
    frame = {"frame": 0, "source": None, "stamp": 0.0, "width": 9, "height": 9}
    frame["detections"] = [plant | {"id": 0}, plant | {"id": 1}]
    (tmp_path / "detections.jsonl").write_text(json.dumps(frame) + '\n{"frame": 1, "sou')
    (tmp_path / "weedscout-run.json").write_text('{"format_version": 1, "source": "a.mp4"}')
    assert "Maize" in weedscout("map", tmp_path, "--out", tmp_path.parent / "old.html").stdout
    assert read_survey(tmp_path).unplaced == {("Maize", "crop"): 2}
    (tmp_path / "weedscout-run.json").write_text('{"format_version": 99}')
    assert "later weedscout" in failure("map", tmp_path, "--out", tmp_path.parent / "new.html")


def test_a_parameter_file_outranks_the_bags_mounting(drive_bag, run, colour_model, tmp_path):
    (tmp_path / "r.yaml").write_text("camera:\n  ros__parameters:\n    camera_height_m: 1.6\n")
    result = evaluate(drive_bag, "--model", colour_model, "--params", tmp_path / "r.yaml")
    assert result["seen_m2"] > 1.8 * merge([read_survey(run)]).seen_m2
