import json
import signal
import subprocess

import pytest

from tests.support.command import WEEDSCOUT, failure, json_lines, read_run, weedscout
from tests.support.data import CARROT_FRAMES, DATA
from tests.support.pictures import BLUE_GREEN, YELLOW_GREEN, draw_plants, plain, write_video
from tests.support.waiting import wait_until
from weed_core.imaging.enhance import ENHANCERS
from weed_core.imaging.photos import read_photo, write_photo


@pytest.fixture
def labelled(tmp_path):
    """Of three maize photos one looks like fat hen, and one fat hen photo looks like nothing."""
    colours = {
        "maize": [YELLOW_GREEN, YELLOW_GREEN, BLUE_GREEN],
        "Fat Hen": [BLUE_GREEN, (0, 0, 99)],
    }
    for label, members in colours.items():
        for i, colour in enumerate(members):
            write_photo(tmp_path / "set" / "test" / label / f"{i}.png", plain(colour))
    return tmp_path / "set"


def test_classify_prints_a_json_line_and_saves_a_picture_for_each_photo(
    labelled, colour_model, tmp_path
):
    out = tmp_path / "out"
    result = weedscout("classify", labelled, "--model", colour_model, "--json", "--out", out)
    lines = json_lines(result.stdout)
    assert list(lines[0]) == ["file", "label", "role", "score"]
    assert [line["role"] for line in lines] == ["weed", "unknown", "crop", "crop", "weed"]
    assert lines[0]["file"] == str(labelled / "test" / "Fat Hen" / "0.png")
    assert len(list(out.rglob("*.png"))) == 5


def test_classify_names_an_unreadable_photo_and_keeps_the_others_in_step(labelled, colour_model):
    folder = labelled / "test" / "maize"
    (folder / "1.png").write_text("not a photo")
    result = weedscout("classify", folder, "--model", colour_model, "--json", status=1)
    answers = {line["file"][-5:]: line["label"] for line in json_lines(result.stdout)}
    assert answers == {"0.png": "Maize", "2.png": "Fat_Hen"}
    assert result.stderr.count("\n") == result.stderr.count("1.png") == 1


def test_evaluate_gives_figures_worked_out_by_hand(labelled, colour_model):
    scores = json.loads(weedscout("evaluate", labelled, "--model", colour_model, "--json").stdout)
    assert (scores["accuracy"], scores["unknown_fraction"]) == (0.6, 0.2)
    assert scores["macro_f1"] == pytest.approx((0.8 + 0.5) / 2)
    assert scores["macro_precision"] == pytest.approx((1 + 1 / 2) / 2)
    assert scores["macro_recall"] == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert scores["calibration_error"] == pytest.approx(1 / 4)
    assert scores["confusion"]["Maize"] == {"Maize": 2, "Fat_Hen": 1}
    assert scores["latency_ms"] > 0


def test_evaluate_prints_a_table_and_draws_the_confusion_matrix(labelled, colour_model, tmp_path):
    picture = tmp_path / "confusion.png"
    result = weedscout("evaluate", labelled, "--model", colour_model, "--confusion", picture)
    assert "accuracy 60.0%" in result.stdout
    # The last row is maize: once called fat hen (orange), twice maize (blue), never unknown.
    wrong, right, unknown = read_photo(picture)[-15, -120:-20:38].astype(int)
    assert (wrong[2] > wrong[0], right[0] > right[2], unknown.min()) == (True, True, 255)


def test_scan_writes_a_run(photos, colour_model, tmp_path):
    weedscout("scan", photos, "--out", run := tmp_path / "run", "--model", colour_model)
    first, _, last = read_run(run)
    assert list(first) == ["frame", "source", "stamp", "width", "height", "carried", "detections"]
    assert list(first["detections"][0]) == [
        "id",
        "label",
        "role",
        "score",
        "box",
        "area_px",
        "outline",
    ]
    assert (last["frame"], last["source"], last["width"]) == (2, str(photos / "3.png"), 640)
    assert [plant["label"] for plant in last["detections"]] == ["Maize", "Fat_Hen", "Maize"]
    assert len(list((run / "annotated").iterdir())) == 3
    assert json.loads((run / "weedscout-run.json").read_text())["format_version"] == 3


def test_scan_goes_on_after_a_bad_photo(photos, tmp_path):
    (photos / "2.png").write_bytes((photos / "2.png").read_bytes()[:500])
    result = weedscout("scan", photos, "--out", tmp_path / "run", status=1)
    assert [line["frame"] for line in read_run(tmp_path / "run")] == [0, 2]
    assert result.stderr.count("2.png") == 1


def test_scan_keeps_every_frame_of_a_video_and_a_picture_a_second(tmp_path):
    video = write_video(tmp_path / "a.avi", [draw_plants(1)] * 25)
    weedscout("scan", video, "--out", tmp_path / "run")
    assert len(read_run(tmp_path / "run")) == 25
    assert len(list((tmp_path / "run" / "annotated").iterdir())) == 3


def test_scan_never_overwrites_a_run(photos, tmp_path):
    weedscout("scan", photos, "--out", tmp_path / "run", "--frames", 2)
    assert "already exists" in failure("scan", photos, "--out", tmp_path / "run")
    assert len(read_run(tmp_path / "run")) == 2


def test_ctrl_c_ends_a_live_scan_with_a_whole_run(tmp_path):
    command = [WEEDSCOUT, "scan", "simulated", "--out", tmp_path / "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as scan:
        wait_until(lambda: scan.poll() is not None or (tmp_path / "run" / "annotated").exists())
        scan.send_signal(signal.SIGINT)
        assert "SIMULATED" in scan.communicate()[1]
    assert scan.returncode == 0
    assert read_run(tmp_path / "run")[0]["detections"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("/dev/video63", "camera /dev/video63 is not connected"),
        ("63", "camera /dev/video63 is not connected"),
        ("/dev/null", "not a capture device"),
        ("nowhere", "nowhere does not exist"),
        (__file__, "not a photo or a video"),
        ("topic:image", "needs ROS"),
    ],
)
def test_a_bad_source_gives_one_message_and_leaves_no_run(tmp_path, source, cause):
    assert cause in failure("scan", source, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_wrong_model_file_gives_one_message(photos):
    assert "not an ONNX file" in failure("classify", photos, "--model", photos / "1.png")


@pytest.mark.parametrize("method", ENHANCERS)
def test_enhance_mirrors_a_folder(photos, tmp_path, method):
    weedscout("enhance", photos, tmp_path / "out", "--method", method)
    expected = ENHANCERS[method]()(read_photo(photos / "2.png"))
    assert (read_photo(tmp_path / "out" / "2.png") == expected).all()


def test_enhance_replaces_results_only_when_told_and_inputs_never(photos):
    before = (photos / "1.png").read_bytes()
    assert "input photos" in failure("enhance", photos, photos, "--overwrite")
    assert "--overwrite" in failure("enhance", photos / "2.png", photos / "1.png")
    assert (photos / "1.png").read_bytes() == before
    for _ in range(2):
        weedscout("enhance", photos, photos / "out", "--overwrite")
    assert len(list(photos.rglob("*.png"))) == 6


@pytest.mark.data
def test_the_shipped_model_keeps_its_accuracy():
    scores = json.loads(weedscout("evaluate", DATA / "seedlings" / "val", "--json").stdout)
    assert scores["accuracy"] >= 0.93


@pytest.mark.data
def test_the_shipped_model_abstains_on_a_field_unlike_its_trays():
    scores = json.loads(weedscout("evaluate", DATA / "maize" / "val", "--json").stdout)
    assert scores["unknown_fraction"] >= 0.9


@pytest.mark.data
def test_scan_finds_plants_in_every_real_frame(tmp_path):
    weedscout("scan", CARROT_FRAMES, "--out", tmp_path / "run", "--no-pictures")
    assert min(len(line["detections"]) for line in read_run(tmp_path / "run")) >= 5
