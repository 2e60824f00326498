"""The mapper owns the run, and tells each camera's classifier where to save."""

import json
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from std_msgs.msg import String
from weed_msgs.msg import RunGrant, RunRequest

from weed_core.common import topics
from weed_core.common.cameras import under
from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.run_files import RUN_FILE
from weed_core.runs.home import RunFolder, RunHome, is_disk_full
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.transport.following import LATCHED

# A mapper that starts with the classifier has been found after so long.
_FINDING_S, _ANSWER_S, _POLL_S = 5.0, 3.0, 0.05


class RunOwner:
    """The mapper's side, for its worker thread."""

    def __init__(
        self,
        node: WorkerNode,
        cameras: Iterable[str],
        begin: Callable[[Path], None],
        end: Callable[[], None],
    ) -> None:
        self.run_dir = self.fault = ""
        self.is_saving = False
        self._begin, self._end = begin, end
        self._folders = node.create_publisher(String, topics.RUN, LATCHED)
        self._grants = {
            camera: node.create_publisher(RunGrant, under(camera, topics.RUN_GRANT), LATCHED)
            for camera in cameras
        }
        self._requests: dict[str, RunRequest] = {}
        self._folder: RunFolder | None = None
        self._unsaved: set[str] = set()

    def take(self, camera: str, request: RunRequest) -> None:
        if self._requests.get(camera, request).session != request.session:
            self._requests.clear()  # all classifiers have restarted, and their ids with them
            self.start_anew()
        if not self._requests:
            self.run_dir = request.run_dir
        self._requests[camera] = request
        self._unsaved.add(camera)
        self.save()

    def start_anew(self) -> None:
        self._end()
        self._folder, self.is_saving, self._unsaved = None, False, set(self._requests)
        self.save()

    def save(self) -> None:
        """Call it again and again: a full disk may have room later."""
        if not (self._unsaved and self.run_dir):
            return
        folder = self._folder = self._folder or RunFolder(
            Path(self.run_dir).expanduser().absolute()
        )
        try:
            for camera in self._unsaved:
                folder.describe(camera, json.loads(self._requests[camera].description))
        except OSError as error:
            if not (self.is_saving or is_disk_full(error)):
                raise
            self.fault = f"cannot save the run: {describe(error)}"
            return
        if not self.is_saving:
            self._begin(folder.path)
            self._folders.publish(String(data=str(folder.path)))
        for camera in self._unsaved:
            session = self._requests[camera].session
            self._grants[camera].publish(RunGrant(session=session, folder=str(folder.path)))
        self.is_saving, self.fault, self._unsaved = True, "", set()


class _GrantedRun:
    def __init__(self, path: Path, request: Callable[[dict[str, Any]], None]) -> None:
        self.path, self._request = path, request

    def describe(self, camera: str, description: dict[str, Any]) -> None:
        if not (self.path / RUN_FILE).is_file():
            raise WeedscoutError(
                f"the run {self.path} is not on this machine, as the mapper must be"
            )
        self._request(description)


class RunMember:
    """A classifier's side."""

    def __init__(self, node: WorkerNode, run_dir: str) -> None:
        self.home: RunHome | None = None  # another object for each run
        self._node, self._run_dir = node, run_dir
        self._request = partial(RunRequest, session=uuid4().hex, run_dir=run_dir)
        self._requests = node.create_publisher(RunRequest, topics.RUN_REQUEST, LATCHED)
        self._is_granted, self._found_by_s = threading.Event(), time.monotonic() + _FINDING_S
        node.create_subscription(RunGrant, topics.RUN_GRANT, self._take, LATCHED)

    def join(self, description: dict[str, Any]) -> None:
        """Waits for the folder, so that the first frame is in it. With no mapper it makes one."""
        self._ask(description)
        if not self._run_dir:
            return
        grants = self._node.resolve_topic_name(topics.RUN_GRANT)
        while not self._node.count_publishers(grants):
            if time.monotonic() > self._found_by_s or self._node.stopping.wait(_POLL_S):
                self.home = self.home or RunFolder(Path(self._run_dir).expanduser())
                return
        self._is_granted.wait(_ANSWER_S)

    def _ask(self, description: dict[str, Any]) -> None:
        self._requests.publish(self._request(description=json.dumps(description)))

    def _take(self, grant: RunGrant) -> None:
        is_new = not self.home or self.home.path != Path(grant.folder)
        if grant.session == self._request.keywords["session"] and is_new:
            self.home = _GrantedRun(Path(grant.folder), self._ask)
            self._is_granted.set()
