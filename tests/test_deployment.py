"""The images' and units' own commands, and their makers' checks. No image is built here."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from configparser import ConfigParser

import pytest

from tests.support.command import WEEDSCOUT
from tests.support.data import ROOT
from tests.support.graph import Process

DOCKER = ROOT / "docker"
COMPOSE = shutil.which("docker-compose")
needs_compose = pytest.mark.skipif(not COMPOSE, reason="needs docker-compose")


def services(home, *files, **variables):
    command = [COMPOSE, *(f"--file={DOCKER / file}" for file in files), "--profile=*", "config"]
    variables |= {"HOME": str(home)}
    done = subprocess.run([*command, "--format=json"], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def image_commands(file):
    """The last health check and start command of a Dockerfile."""
    *_, check, start = re.findall(r"CMD (\[.*\])", (DOCKER / file).read_text())
    return json.loads(check), json.loads(start)


@needs_compose
def test_whatever_the_defaults_write_outlives_its_container(tmp_path, monkeypatch):
    from weed_core.inference.tensorrt.cache import cache_folder
    from weed_station import HOME as STATION_HOME

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    defaults = (ROOT / "ros2_ws/src/weed_bringup/config/robot.yaml").read_text()
    run, outbox, bag, page = re.findall(r'"(~/.*)"', defaults)
    written = {"robot": [run, outbox, bag, page, cache_folder()], "station": [STATION_HOME]}
    found = services(tmp_path, "compose.yaml")
    for name, folders in written.items():
        assert found[name]["environment"]["HOME"] == str(tmp_path)
        kept = [v["target"] for v in found[name]["volumes"] if not v.get("read_only")]
        for folder in folders:
            path = tmp_path / str(folder).removeprefix("~/")
            assert any(map(path.is_relative_to, kept)), folder


@needs_compose
def test_the_jetson_file_adds_the_gpu_and_keeps_the_devices(tmp_path):
    files = "compose.yaml", "compose.jetson.yaml"
    robot = services(tmp_path, *files, TENSORRT_TAG="25.04-py3-igpu", RENDER_GID="104")["robot"]
    assert (robot["runtime"], set(robot["group_add"])) == ("nvidia", {"20", "44", "104"})
    dockerfile = (ROOT / robot["build"]["dockerfile"]).read_text()
    assert set(robot["build"]["args"]) <= set(re.findall(r"ARG (\w+)", dockerfile))
    assert f" AS {robot['build']['args']['BOARD']}\n" in dockerfile
    with pytest.raises(AssertionError, match="set it for your JetPack"):
        services(tmp_path, *files, RENDER_GID="104")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    (tmp_path / "weedscout").symlink_to(ROOT)
    command = [shutil.which("systemd-analyze"), "--user", "verify", *(ROOT / "systemd").iterdir()]
    variables = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert (done.returncode, "weedscout" in done.stderr) == (0, False), done.stderr


def test_the_unit_and_the_image_start_the_robot_alike():
    unit = ConfigParser(strict=False, interpolation=None)
    unit.read(ROOT / "systemd" / "weedscout-robot.service")
    _, (*_, in_image) = image_commands("robot.Dockerfile")
    assert shlex.split(unit["Service"]["ExecStart"])[1:] == shlex.split(in_image)[1:]


def test_the_stations_check_passes_only_while_it_serves(tmp_path, monkeypatch):
    (_, *check), start = image_commands("python.Dockerfile")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(WEEDSCOUT.parent), prepend=os.pathsep)
    monkeypatch.setenv("STATION_ARGUMENTS", "--port 0")
    monkeypatch.setenv("WEEDSCOUT_STATION_PASSWORD", "a long enough password")
    station = Process(start)
    try:
        while not (address := re.search(r"http://\S+", station.log)):
            assert not station.ended(), station.log
            time.sleep(0.1)
        monkeypatch.setenv("STATION_URL", address[0])
        assert subprocess.run([sys.executable, *check]).returncode == 0
    finally:
        station.child.terminate()
    assert station.child.wait(30) == 0
    assert subprocess.run([sys.executable, *check], capture_output=True).returncode == 1


def test_pytest_starts_beside_the_outdated_plugins_of_a_sourced_ros(tmp_path):
    (tmp_path / "outdated.py").write_text("def pytest_pycollect_makemodule(gone, parent): pass")
    (about := tmp_path / "launch_testing-3.4.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: launch_testing\nVersion: 3.4.0\n")
    (about / "entry_points.txt").write_text("[pytest11]\nlaunch_testing = outdated\n")
    (tmp_path / "test_a.py").write_text("def test_a(): pass")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_a.py"]
    assert subprocess.run(command, cwd=tmp_path).returncode != 0
    assert subprocess.run([*command, "-c", ROOT / "pyproject.toml"], cwd=tmp_path).returncode == 0
