"""The peers' own environment, and a process in it that answers requests."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import weed_core
from weed_core.common.errors import WeedscoutError

_ROOT = Path(__file__).parents[2]
_VENV = _ROOT / ".venv-peers"
OUT = _ROOT / "runs" / "bench"
_SETTINGS = OUT / "settings"
_LOG = OUT / "peers.log"

_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_NO_TRAFFIC = (
    "HF_HUB_OFFLINE",
    "NNCF_CI",
    "OPENVINO_TELEMETRY_OPTOUT",
    "ORT_DISABLE_TELEMETRY",
    "YOLO_OFFLINE",
)


def install() -> None:
    """Takes a moment where all is there already."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not _VENV.exists():
        print(f"Installing the peers into {_VENV.name}", flush=True)
        subprocess.run([*uv, "venv", "--python", sys.executable, str(_VENV)], check=True)
    pins = str(Path(__file__).with_name("requirements.txt"))
    if subprocess.run([*uv, "pip", "install", "--python", str(_VENV), "-r", pins]).returncode:
        raise WeedscoutError("cannot install the peers; the other parts run without them")
    # Even offline, Ultralytics downloads this font unless the file is there. It draws nothing here.
    (_SETTINGS / "Ultralytics").mkdir(parents=True, exist_ok=True)
    (_SETTINGS / "Ultralytics" / "Arial.ttf").touch()


class Peers:
    """Calls a "module.function" of outside/, with a line of JSON each way."""

    def __init__(self) -> None:
        install()
        variables = {
            **os.environ,
            **dict.fromkeys((*_ONE_THREAD, *_NO_TRAFFIC), "1"),
            "PYTHONPATH": f"{_ROOT}{os.pathsep}{Path(weed_core.__file__).resolve().parents[1]}",
            "YOLO_AUTOINSTALL": "false",
            "YOLO_CONFIG_DIR": str(_SETTINGS),
        }
        variables.pop("LD_LIBRARY_PATH", None)  # ROS's
        with _LOG.open("w") as log:
            self._process = subprocess.Popen(
                [_VENV / "bin" / "python", "-m", "benchmarks.peers.outside.serving"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=variables,
                cwd=OUT,
                text=True,
            )

    def __call__(self, function: str, *arguments: object) -> Any:
        assert self._process.stdin and self._process.stdout
        request = json.dumps([function, arguments], default=os.path.abspath)
        print(request, file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            raise WeedscoutError(f"the peers' process failed in {function}: see {_LOG}")
        return json.loads(answer)

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()
