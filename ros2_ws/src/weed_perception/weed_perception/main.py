"""The executables. The nodes load only after the libraries are configured."""

import os
import sys
from pathlib import Path

from weed_core.common.files import temporary_file
from weed_core.common.process import configure_libraries


def configure_process(sends_frames: bool = False) -> None:
    configure_libraries()
    profiles = Path(__file__).with_name("fastdds.xml")
    if sends_frames:
        text = profiles.read_text(encoding="utf-8")
        profiles = temporary_file(text.replace("<!--FRAMES", "").replace("FRAMES-->", ""), ".xml")
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(profiles))


def run(*names: str) -> None:
    """Run the named nodes in this process, each after those that it gets frames from."""
    configure_process(sends_frames=names == ("camera",))
    from weed_perception.process import run_nodes

    sys.exit(run_nodes(names))


def camera() -> None:
    run("camera")


def enhancer() -> None:
    run("enhancer")


def classifier() -> None:
    run("classifier")


def mapper() -> None:
    run("mapper")


def bridge() -> None:
    run("bridge")


def sprayer() -> None:
    run("sprayer")


def recorder() -> None:
    run("recorder")
