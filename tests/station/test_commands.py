import json
import socket
import stat
import subprocess
import sys

import pytest
import typer

from tests.station.stored import ROBOT, Station
from tests.support import drives
from weed_core.common.errors import WeedscoutError
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.telemetry.keys import read_key
from weed_sim.earth import FieldSite
from weed_station.commands.radio import radio_settings
from weed_station.commands.station import station as group
from weed_station.database import open_database
from weed_tools.web.website import read_password

PASSWORD_VARIABLE = "WEEDSCOUT_STATION_PASSWORD"


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("WEEDSCOUT_STATION_DATABASE", raising=False)
    monkeypatch.delenv(PASSWORD_VARIABLE, raising=False)
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    """The exit status, or None."""
    return typer.main.get_command(group).main(list(map(str, arguments)), standalone_mode=False)


def test_a_key_is_made_replaced_and_retired(station, location, tmp_path, monkeypatch):
    first, second = tmp_path / "first.key", tmp_path / "second.key"
    run("add-robot", "south", "--out", first, "--database", location)
    assert station.database.keys()["south"] == read_key(first)
    assert stat.S_IMODE(first.stat().st_mode) == 0o600

    run("--database", location, "retire", "south")
    assert list(station.database.keys()) == [ROBOT]

    monkeypatch.setenv("WEEDSCOUT_STATION_DATABASE", location)
    run("new-key", "south", "--out", second)
    assert station.database.keys()["south"] == read_key(second) != read_key(first)
    assert not (tmp_path / "weedscout-station").exists()


def test_a_refused_key_leaves_nothing_half_done(station, location, tmp_path):
    (taken := tmp_path / "taken.key").write_text("precious")
    for *arguments, message in (
        ("add-robot", "south", "--out", taken, "already exists"),
        ("new-key", ROBOT, "--out", taken, "already exists"),
        ("add-robot", ROBOT, "--out", "new.key", "new-key"),
        ("new-key", "south", "--out", "new.key", "no robot called"),
    ):
        with pytest.raises(WeedscoutError, match=message):
            run(*arguments, "--database", location)

    assert station.database.keys() == {ROBOT: station.key}
    assert (list(tmp_path.glob("*.key")), taken.read_text()) == ([taken], "precious")


def test_folders_of_both_versions_are_imported_and_bad_ones_named(tmp_path, capsys):
    station = Station(open_database("~/weedscout-station/station.db"))
    for name, version in (("drive", 2), ("old", 1), ("cut", None)):
        (tmp_path / name).mkdir()
        description = json.dumps({"format_version": version}) if version else ""
        (tmp_path / name / "weedscout-run.json").write_text(description)
    robot = drives.Robot([2, 2.5 + 0.2j, 3], tmp_path / "drive", FieldSite(52.0, 9.0, 30))
    robot.drive(4)
    robot.mapper.flush()
    robot.mapper.log.close()
    plant = {"id": 0, "label": "Maize", "role": "crop"}
    (tmp_path / "old" / "detections.jsonl").write_text(json.dumps({"detections": [plant]}))

    assert run("import", "cut", "drive", "absent", "old", "drive", "--robot", ROBOT) == 1

    assert station.totals() == [("Fat_Hen", 3), ("Maize", 1)]
    assert station.values("plants", "latitude") == pytest.approx([52.0] * 3, abs=1e-4)
    said = capsys.readouterr().err
    assert "cut has no readable weedscout-run.json" in said
    assert "absent is not a run folder" in said
    station.engine.dispose()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--host 0.0.0.0", "needs a password"),
        ("", "already in use; choose another --port"),
        ("--radio rak3172", "region"),
        ("--radio wifi", "must be one of"),
        ("--spreading-factor 6", "from 7 to 12"),
        ("--port 0 --certificate absent.pem", "matching pair"),
        ("--port 0 --private-key absent.pem", "needs --certificate"),
    ],
)
def test_it_does_not_start_wrongly(options, message):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(WeedscoutError) as caught:
        run("--port", taken.getsockname()[1], *options.split())
    assert message in str(caught.value)


def test_a_password_is_one_long_line(tmp_path, monkeypatch):
    assert read_password(None, PASSWORD_VARIABLE) is None
    monkeypatch.setenv(PASSWORD_VARIABLE, "")
    with pytest.raises(WeedscoutError, match="12 to 256"):
        read_password(None, PASSWORD_VARIABLE)
    (path := tmp_path / "password").write_bytes("\ufeffgrüne Wiese 12\r\n\r\n".encode())
    assert read_password(path, PASSWORD_VARIABLE) == "grüne Wiese 12"
    for bad in (
        b"short",
        b"one long line\nand another",
        b"x" * 9999,
        "long enough!".encode("utf-16"),
    ):
        path.write_bytes(bad)
        with pytest.raises(WeedscoutError, match="one line"):
            read_password(path, PASSWORD_VARIABLE)


def test_radio_settings_come_from_the_robots_file_unless_given(tmp_path):
    (path := tmp_path / "robot.yaml").write_text(
        "/**: {ros__parameters: {region: EU868}}\n"
        "/**/camera: {ros__parameters: {power_dbm: 1}}\n"
        "farm:\n  bridge:\n    ros__parameters:\n"
        "      {radio: rylr998, radio_port: /dev/robots, spreading_factor: 9, board_port: x}\n"
    )
    assert radio_settings(path, {"radio_port": "/dev/ours", "region": None}) == RadioSettings(
        "rylr998", "/dev/ours", "EU868", spreading_factor=9
    )
    for text, message in (
        ("camera: {ros__parameters: {}}", "sets no radio"),
        ("bridge: {ros__parameters: {radio: sx127x, power_dbm: loud}}", "whole number"),
        ("bridge: {ros__parameters: {radio: sx127x, spreading_facter: 9}}", "did you mean"),
        ("a/bridge: {ros__parameters: {}}\nb/bridge: {ros__parameters: {}}", "several"),
    ):
        path.write_text(text)
        with pytest.raises(WeedscoutError, match=message):
            radio_settings(path, {})


def test_without_the_extra_it_says_what_to_install():
    blocked = "import sys; sys.modules.update(sqlalchemy=None, uvicorn=None, numpy=None)"
    command = [sys.executable, "-c", f"{blocked}; from weed_tools.cli.main import main; main()"]
    result = subprocess.run([*command, "station", "retire", "a"], capture_output=True, text=True)
    assert result.stderr.endswith("pip install '.[station]'\n")
