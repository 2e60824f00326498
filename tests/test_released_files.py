"""What users have stored opens whole.

The archive was written by commit 0c45b5f, from drawn plants, and is never made anew. It holds a
taught model, a scanned run, the outbox of a robot that had read two thirds of that run while the
station was out of reach, and the station's database, with one run by radio and one imported.
"""

import csv
import io
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.support.link import World, station_totals
from weed_core.detection.classifier import Classifier
from weed_core.inference.model import Model
from weed_core.runs.folders import run_id
from weed_core.runs.reading import read_description, read_survey
from weed_station import schema
from weed_station.database import open_database
from weed_station.web.app import create_app

RUN = {
    ("Drawn_sprout", "suspected"): 28,
    ("Drawn_cross", "weed"): 15,
    ("unknown", "unknown"): 14,
    ("Drawn_crop", "crop"): 4,
    ("Drawn_sprout", "weed"): 4,
}
BY_RADIO = {"Fat_hen": 495, "Chickweed": 385, "Black-grass": 250, "Cleavers": 120, "Ragweed": 3}
IMPORTED = {"Drawn_crop": 9, "Drawn_cross": 9, "Drawn_sprout": 6, "unknown": 29}
STORED_S = 1_780_001_740.0


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("released-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)  # the outbox names its run by a relative path


def test_a_model_gives_the_same_scores():
    model = Model("model.onnx")
    assert model.metadata.labels[2:5] == ["Drawn_crop", "Drawn_cross", "Drawn_rosette"]
    assert model.metadata.roles == ["crop", "weed", "crop", "weed", "weed", "weed"]
    scores = Classifier(model).scores([np.full((32, 32, 3), (62, 110, 112), np.uint8)])
    assert scores.probabilities[0] == pytest.approx([0, 0, 0.012, 0.084, 0.889, 0.015], abs=1e-3)
    assert scores.distances[0] == pytest.approx(4.218, abs=1e-3)


def test_a_run_has_all_its_plants_ground_and_readings():
    survey = read_survey(Path("run"))
    assert Counter(zip(survey.plants.label, survey.plants.role, strict=True)) == RUN
    assert survey.plants.position.mean(axis=0) == pytest.approx([5.6600135, 51.9900157], abs=3e-7)
    assert (len(survey.views.travel_m), len(survey.path), survey.notes) == (15, 10, [])
    assert [len(readings) for readings in survey.sensors.values()] == [4, 4, 4]


def test_a_station_shows_its_totals_alerts_and_plants():
    engine = open_database("station.db")
    app = create_app(engine, password=None, receiver_fault=str, clock_s=lambda: STORED_S)
    with TestClient(app, base_url="http://localhost") as client:
        overview = client.get("/api/overview").json()
        plants = client.get("/download/plants.csv").content.decode("utf-8-sig")
        lines = client.get("/api/plots?robot=1").json()["lines"]
    engine.dispose()
    assert {kind["label"]: kind["total"] for kind in overview["totals"]} == BY_RADIO | IMPORTED
    assert [alert["latitude"] for alert in overview["alerts"]] == [52.100009, 52.100035, 52.100011]
    assert Counter(row["label"] for row in csv.DictReader(io.StringIO(plants))) == IMPORTED
    assert len(lines["temperature_c"]) == 2  # those of each run


def test_an_outbox_delivers_what_waits_and_reads_its_run_on(tmp_path):
    world = World(tmp_path)
    world.now_s, world.booted_s = STORED_S + 3600, STORED_S + 3570
    world.store.add_robot = world.store.keys().get  # the robot keeps its key
    world.add_robot("north")
    world.run_for(900)
    run = run_id(read_description(Path("run"), []))
    assert station_totals(world.engine, run) == RUN
    assert sum(row._mapping["count"] for row in world.rows(schema.alerts, run=run)) == 32
    assert world.rows(schema.blocks, run=run)
