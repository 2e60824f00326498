"""The executables. The nodes load only after the libraries are configured."""

import os
import sys
from pathlib import Path

from weed_core.common.process import configure_libraries


def configure_process() -> None:
    configure_libraries()
    profiles = Path(__file__).with_name("fastdds.xml")
    os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(profiles))


def run(*names: str) -> None:
    """Run the named nodes in this process, each after those that it gets frames from."""
    configure_process()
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
