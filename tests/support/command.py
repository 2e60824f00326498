"""Running the installed command as a user would."""

import json
import subprocess
import sys
from pathlib import Path

WEEDSCOUT = Path(sys.executable).with_name("weedscout")


def weedscout(*arguments, status=0):
    command = [WEEDSCOUT, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def failure(*arguments):
    """The one line that a failing command prints."""
    (message,) = weedscout(*arguments, status=1).stderr.splitlines()
    return message


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def read_run(folder):
    return json_lines((folder / "detections.jsonl").read_text())
