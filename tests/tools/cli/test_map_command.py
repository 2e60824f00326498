"""`weedscout map`, from run folders to files."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import failure, weedscout
from tests.support.surveys import degrees
from weed_core.common.errors import WeedscoutError
from weed_tools.export.formats import Request

PLAN = """
boundary: field.geojson
section_width_m: 1
unseen_rate_l_ha: 200
thresholds: [{plants_per_m2: 1, rate_l_ha: 200}]
"""


def write_run(folder, gnss=True):
    """Ten metres to the east with a view of 1 m by 1 m, past 22 fat hen and an unknown plant."""
    square = [[0.5, 0.5], [-0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]]
    records = [{"type": "outline", "corners": square}]
    for step in range(41):
        x = step / 4
        at = {"pose": [x, 0, 0, x], "stamp": x}
        longitude, latitude = degrees((x, 0)).tolist()
        fix = {"fix": [latitude, longitude, 0.01], "antenna": [0, 0]} if gnss else {}
        records += [{"type": "pose", **at, **fix}, {"type": "view", **at, "follows": True}]
        if step <= 22:
            label, role = ("Fat Hen", "weed") if step else ("unknown", "unknown")
            plant = {"id": step, "label": label, "role": role, "score": 0.9, "offset": [0, 0.2]}
            records.append({"type": "plant", **at, **plant, "size_m": 0.1, "sigma_m": 0.01})
    folder.mkdir()
    (folder / "survey.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))
    (folder / "weedscout-run.json").write_text('{"format_version": 2}')
    return folder


@pytest.fixture
def plan(tmp_path):
    outline = degrees([(-2, -3), (12, -3), (12, 3), (-2, 3), (-2, -3)]).tolist()
    boundary = {"type": "Polygon", "coordinates": [outline]}
    (tmp_path / "field.geojson").write_text(json.dumps(boundary))
    (tmp_path / "plan.yaml").write_text(PLAN)
    return tmp_path / "plan.yaml"


def test_one_command_writes_every_format_and_prints_the_totals(tmp_path, plan):
    run = write_run(tmp_path / "run")
    copy = shutil.copytree(run, tmp_path / "copy")
    names = ["a.HTML", "a.Gpkg", "a.GeoJSON", "a.CSV", "a.TIF", "a.gpx", "a.shp", "a.zip"]
    paths = [tmp_path / "new folder" / name for name in names]
    result = weedscout("map", run, copy, *(f"--out={path}" for path in paths), "--plan", plan)
    seen, _, fat_hen, unknown = result.stdout.splitlines()
    assert seen == "11.0 m2 seen, in WGS 84 / UTM zone 32N (EPSG:32632)"
    assert (fat_hen.split(), unknown.split()) == (
        ["22", "2.00", "Fat", "Hen"],
        ["1", "0.0910", "unknown"],
    )
    assert "it counts once" in result.stderr
    assert all(path.stat().st_size for path in paths)


def test_a_format_that_needs_the_earth_does_not_stop_the_others(tmp_path):
    run = write_run(tmp_path / "run", gnss=False)
    result = weedscout("map", run, "--out", run / "a.gpx", "--out", run / "a.csv", status=1)
    assert "a.gpx was not written: GPX needs positions on the earth" in result.stderr
    assert [path.name for path in run.glob("a.*")] == ["a.csv"]


def test_a_folder_that_is_no_run_is_named(tmp_path):
    assert failure("map", tmp_path, "--out", tmp_path / "a.csv").endswith("is not a run folder")


def test_without_the_extra_the_message_says_how_to_install_it():
    code = "import sys; sys.modules['shapely'] = None; from weed_tools.cli.main import main; main()"
    command = [sys.executable, "-c", code, "map", "run", "--out", "a.csv"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert result.stderr.endswith("pip install '.[map]'\n")


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["a.csv", "weedscout-run.json"], {}, "must end in one of .html"),
        (["a.csv"], {"cell_m": float("nan")}, "--cell must be from"),
        (["a.csv"], {"species": ["Dock"]}, "only for .gpx"),
        (["a.csv"], {"plan": Path("plan.yaml")}, "only for a prescription"),
        (["a.shp"], {}, "needs --plan"),
        (["a.shp", "field.geojson"], {"plan": Path("plan.yaml")}, "is an input of plan.yaml"),
    ],
)
def test_a_wrong_request_is_refused_before_any_run_is_read(
    plan, monkeypatch, names, options, message
):
    monkeypatch.chdir(plan.parent)
    given = {"cell_m": 1.0, "species": [], "waypoints": 1000, "plan": None} | options
    with pytest.raises(WeedscoutError, match=message):
        Request(list(map(Path, names)), **given).check(overwrite=True)


def test_an_existing_file_needs_overwrite_also_beside_a_shapefile(tmp_path, plan):
    (tmp_path / "a.dbf").touch()
    request = Request([tmp_path / "a.shp"], 1.0, [], 1000, plan)
    with pytest.raises(WeedscoutError, match=r"a\.dbf already exists"):
        request.check(overwrite=False)
    request.check(overwrite=True)
