import shutil

import pytest

from tests.support.pictures import draw_plants
from weed_core.bags.recording import Recording
from weed_core.geometry.rig import Rig
from weed_core.imaging.frame import Frame
from weed_core.pipeline import Pipeline, PipelineSettings
from weed_core.robot.node_settings import RecorderSettings
from weed_core.runs.scanning import FrameMapper
from weed_core.runs.writing import RunWriter


@pytest.mark.parametrize(
    ("free_mb", "expected"),
    [
        (1100, {"bag", "photos", "pictures", "detections", "plants"}),
        (900, {"pictures", "detections", "plants"}),
        (500, {"detections", "plants"}),
        (100, {"plants"}),
    ],
)
def test_what_matters_least_stops_first(tmp_path, monkeypatch, colour_model, free_mb, expected):
    usage = shutil.disk_usage(tmp_path)._replace(free=free_mb * 10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    pipeline = Pipeline(PipelineSettings(model=str(colour_model)))
    mapper = FrameMapper(Rig(), run := RunWriter(tmp_path / "run", pipeline, True, 50))
    recording = Recording("/", RecorderSettings().min_free_mb)
    recording.start(tmp_path / "bag")
    frame = Frame(draw_plants(3), 0, 0, is_photo=True)
    mapper.add(frame, pipeline.process(frame))
    for each in (mapper, recording):
        each.close()

    saved = {
        "bag": not recording.fault,
        "photos": any(run.folder.glob("plants/*/*.jpg")),
        "pictures": any(run.folder.glob("annotated/*.jpg")),
        "detections": (run.folder / "detections.jsonl").read_text(),
        "plants": (run.folder / "survey.jsonl").read_text().count('"plant"') == 3,
    }
    assert {name for name, is_there in saved.items() if is_there} == expected
    assert bool(run.fault or run.warning) == ("photos" not in expected)
