"""Commands that are stopped at the worst moment, or told to write over what they read."""

import signal
import subprocess
import sys

import pytest

from tests.support.command import failure
from tests.support.pictures import BLUE_GREEN, RED, disc
from tests.tools.cli.test_map_command import plan, write_run  # noqa: F401
from weed_core.common.errors import WeedscoutError
from weed_core.imaging.photos import write_photo
from weed_tools.cli.outputs import refuse_overwriting
from weed_tools.export.formats import Request

# The real command, which signals itself just as its first file is about to take its place.
STOPPED = """
import os, sys
from weed_tools.cli.main import main
number, folder = int(sys.argv.pop(1)), os.getcwd()
def stop(event, arguments):
    if event == "os.rename" and os.path.abspath(arguments[1]).startswith(folder):
        os.kill(os.getpid(), number)
sys.addaudithook(stop)
main()
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("number", "command"),
    [
        (signal.SIGTERM, "teach data --model old.onnx --out old.onnx"),
        (signal.SIGKILL, "teach data --model old.onnx --out old.onnx"),
        (signal.SIGTERM, "map run --out old.gpkg"),
        (signal.SIGINT, "map run --out new.shp --plan plan.yaml"),
        (signal.SIGTERM, "calibrate board --out new.pdf"),
    ],
)
def test_a_stopped_command_changes_nothing(tmp_path, plan, colour_model, number, command):  # noqa: F811
    write_run(tmp_path / "run")
    for seed in range(4):
        name, colour = [("Poppy", RED), ("Dock", BLUE_GREEN)][seed % 2]
        write_photo(tmp_path / "data" / name / f"{seed}.png", disc(colour, seed))
    (tmp_path / "old.onnx").write_bytes(colour_model.read_bytes())
    (tmp_path / "old.gpkg").write_bytes(b"an earlier map")
    before = contents(tmp_path)

    arguments = [sys.executable, "-c", STOPPED, str(int(number)), *command.split(), "--overwrite"]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "Traceback" not in result.stderr
    assert result.returncode == (-number if number == signal.SIGKILL else 128 + number)
    if number == signal.SIGKILL:
        next(tmp_path.glob(".*.partial")).unlink()
    assert contents(tmp_path) == before


def test_an_input_is_known_under_any_name(photos, tmp_path):
    (tmp_path / "folder").symlink_to(photos)
    (tmp_path / "soft.png").symlink_to(photos / "1.png")
    (tmp_path / "hard.png").hardlink_to(photos / "1.png")
    for name in ("folder/1.png", "soft.png", "hard.png", "photos/../photos/1.png"):
        for target, given in (
            (tmp_path / name, photos / "1.png"),
            (photos / "1.png", tmp_path / name),
        ):
            with pytest.raises(WeedscoutError, match="input"):
                refuse_overwriting([target], [None, given], replace=True)


def test_enhance_does_not_take_a_subfolder_of_photos_for_its_own_results(photos):
    write_photo(photos / "tuesday" / "1.png", disc(RED))
    before = contents(photos)
    assert "input photos" in failure("enhance", photos, photos / "tuesday", "--overwrite")
    assert contents(photos) == before


def test_a_prescription_spares_the_coordinate_system_of_its_boundary(tmp_path, plan):  # noqa: F811
    (tmp_path / "field.prj").write_text("the boundary's")
    with pytest.raises(WeedscoutError, match=r"field\.prj is an input"):
        Request([tmp_path / "field.shp"], 1.0, [], 1, plan).check(overwrite=True)


def test_calibrating_spares_a_file_that_has_the_name_of_a_result(tmp_path):
    (mine := tmp_path / "camera.yaml").write_text("camera:\n  ros__parameters:\n    fps: 10\n")
    command = ["calibrate", "camera", "--flat", tmp_path, "--tilted", tmp_path, "--params", mine]
    command += ["--square-mm", 30, "--forward-m", 1, "--out", tmp_path, "--overwrite"]
    assert "camera.yaml is one of the input" in failure(*command)
