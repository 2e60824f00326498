"""A run's folder and its description, which all its cameras share."""

import errno
import json
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

from weed_core import __version__
from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.files import fresh_folder, sync, write_atomically
from weed_core.common.run_files import CAMERAS, RUN_FILE
from weed_core.runs.folders import FORMAT_VERSION


class RunHome(Protocol):
    """What the writer of one camera's files needs of the run's owner."""

    path: Path  # final once a camera has been described

    def describe(self, camera: str, description: dict[str, Any]) -> None: ...


class RunFolder:
    """Creates nothing until a camera is described, so a failed start does not use up the folder.

    Where that is taken, it takes the next free name.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._exists = False
        self._cameras: dict[str, dict[str, Any]] = {}
        self._identity = {
            "format_version": FORMAT_VERSION,
            "id": uuid4().hex,
            "weedscout_version": __version__,
            "started": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        }

    def describe(self, camera: str, description: dict[str, Any]) -> None:
        self._cameras[camera] = description
        if not self._exists:
            self.path, self._exists = fresh_folder(self.path), True
            sync(self.path.parent)
        others = {name: about for name, about in self._cameras.items() if name != FIRST_CAMERA}
        # Another stands in while the first camera gives no frames.
        whole = self._identity | self._cameras.get(FIRST_CAMERA, description)
        whole |= {"cameras": others} if others else {}
        _write(self.path, whole)
        if camera != FIRST_CAMERA:  # so that its folder can be labelled and taught from as a run
            own_id = {"id": f"{self._identity['id']}-{camera}"}
            _write(camera_folder(self.path, camera), self._identity | own_id | description)


def camera_folder(run: Path, camera: str) -> Path:
    return run if camera == FIRST_CAMERA else run / CAMERAS / camera


def _write(folder: Path, description: dict[str, Any]) -> None:
    write_atomically(folder / RUN_FILE, json.dumps(description, indent=2).encode(), durably=True)


def is_disk_full(error: OSError) -> bool:
    """That may pass, unlike the other reasons why a folder cannot be made."""
    return error.errno in (errno.ENOSPC, errno.EDQUOT)
