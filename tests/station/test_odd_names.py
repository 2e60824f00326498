"""Names that look like markup, formulas or paths, from class folders to maps and the station."""

import colorsys
import csv
import io
import json
import os
from xml.etree import ElementTree

import pyogrio
import pytest
import rasterio
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from tests.station.web.farm import Farm
from tests.support.command import read_run, weedscout
from tests.support.pictures import YELLOW_GREEN, disc, draw_plants, write_video
from tests.tools.cli.test_map_command import PLAN, plan, write_run  # noqa: F401
from weed_core.common.labels import split_labels
from weed_core.imaging.photos import write_photo
from weed_core.inference.model import Model
from weed_core.runs.folders import watched_labels
from weed_core.runs.reading import read_survey
from weed_tools.export.formats import Request
from weed_tools.export.merging import merge

LATIN_1 = os.fsdecode(b"G\xe4nsefu\xdf")
CROP, WATCHED = "Cabbage, red", 'Shepherd\'s "purse"; wild'
MARKUP = '<img src=x onerror="alert(1)">&amp;'
FOLDERS = [
    CROP,
    WATCHED,
    MARKUP,
    LATIN_1,
    "=1+1",
    "%s {0} {{7*7}}",
    "two\nlines\t\x1b[31m",
    "稗 نبات",
]
IN_TABLES = ["../x", "</script>", "x" * 300]  # no folder can have these names


def readable(names):
    return {"Gänsefuß" if name == LATIN_1 else name for name in names}


def labels_in(content):
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    labels = {row["label"] for row in rows}
    assert "'=1+1" in labels
    return {label.removeprefix("'") for label in labels}


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / f"{LATIN_1} <b>!%s,\n#").mkdir()
    return folder


@pytest.fixture
def run(home):
    journal = write_run(home / "run") / "survey.jsonl"
    text = journal.read_text()
    for name in FOLDERS + IN_TABLES:
        text = text.replace('"Fat Hen"', json.dumps(name), 1)
    journal.write_text(text)
    return read_survey(journal.parent)


def test_from_class_folders_to_a_run(home, colour_model, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-8:strict")  # as in most locales
    for index, name in enumerate(FOLDERS):
        colour = [200 * part for part in colorsys.hsv_to_rgb(0.45 + index / 10, 1, 1)]
        for seed in range(2):
            photo = disc(YELLOW_GREEN if name == CROP else colour, seed)
            write_photo(home / "data" / name / f"{name}{seed}.png", photo)
    model = home / "m.onnx"
    table = weedscout("teach", home / "data", "--model", colour_model, "--out", model).stdout
    assert "two\\nlines\\t\\x1b[31m" in table
    assert set(Model(model).metadata.labels) >= readable(FOLDERS)

    video = write_video(home.parent / "v.avi", [draw_plants(1)] * 3).rename(home / "v.avi")
    roles = ["--crop", CROP, "--crop", "maize", "--watch", WATCHED, "--watch", LATIN_1]
    weedscout("scan", video, "--model", model, "--out", home / "run", "--keep-mb", 0, *roles)
    assert len(read_run(home / "run")) == 3
    watched = watched_labels([read_survey(home / "run").description])
    assert set(watched) == {WATCHED.lower(), "gänsefuss"}


def test_in_every_map(run, home, plan, tmp_path):  # noqa: F811
    field, names = merge([run]), readable(FOLDERS + IN_TABLES)
    plan.write_text(PLAN.replace("plants_per_m2: 1", f"plants_per_m2: 0, species: '{CROP}'"))
    request, notes = Request([], 1.0, [CROP, MARKUP, "two lines \x1b[31m"], 100, plan), {}
    for suffix in ("html", "gpkg", "geojson", "csv", "tif", "gpx", "shp", "zip"):
        notes[suffix] = request.write(field, home / f"map.{suffix}")
    maps = home.rename(tmp_path / "maps")  # for GDAL to read them

    assert labels_in((maps / "map.csv").read_bytes()) >= names
    features = json.loads((maps / "map.geojson").read_bytes())["features"]
    assert {feature["properties"]["label"] for feature in features} >= names
    assert set(pyogrio.raw.read(maps / "map.gpkg", "totals")[3][0]) >= names
    with rasterio.open(maps / "map.tif") as raster:
        assert {MARKUP, "Gänsefuß"} <= set(raster.descriptions)
    assert len(ElementTree.parse(maps / "map.gpx").findall("{*}wpt")) >= 3
    page = (maps / "map.html").read_text("utf-8")
    assert "&lt;img src=x" in page and "{{7*7}}" in page and "&lt;/script&gt;" in page
    assert "<img src=x" not in page and "<b>!" not in page
    assert "200 l/ha on 1 m2 of weedy" in notes["shp"][0]


def test_at_the_station(run, engine):
    robot, names = f"{MARKUP},\n%s", readable(FOLDERS + IN_TABLES)
    farm = Farm(engine, [robot])
    farm.take(run, robot)
    with TestClient(farm.app(), base_url="http://localhost") as client:
        assert [each["name"] for each in client.get("/api/now").json()["robots"]] == [robot]
        assert {total["label"] for total in client.get("/api/overview").json()["totals"]} >= names
        for table in ("totals", "plants"):
            assert labels_in(client.get(f"/download/{table}.csv").content) >= names
        for name in names:
            cells = client.get("/download/cells.geojson", params={"label": name}).json()["features"]
            assert any(cell["properties"]["plants_per_m2"] for cell in cells)


@given(st.lists(st.sampled_from([CROP, WATCHED, "Cabbage", "Dock", "a, b, c"])))
def test_a_list_keeps_names_with_commas_whole(names):
    assert split_labels(",".join(names), [CROP, WATCHED, "Cabbage", "a, b, c"]) == names
