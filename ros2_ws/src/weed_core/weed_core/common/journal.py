"""Files of JSON lines that grow as the robot drives, and that a power cut may cut short."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from weed_core.common.files import sync

_SYNC_INTERVAL_S = 0.4


class Journal:
    """It syncs on a thread of its own, since a memory card can stall for longer than a frame.

    When the disk fails it stops and says why in `fault`, so that the robot can work on.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("x", encoding="utf-8", buffering=1)
        sync(path.parent)
        self._closing = threading.Event()
        self.fault = ""
        self._syncer = threading.Thread(target=self._keep_synced, daemon=True)
        self._syncer.start()

    def append(self, record: dict[str, Any]) -> None:
        if not self.fault:
            with self._noting_faults():
                self._file.write(json.dumps(record) + "\n")

    def close(self) -> None:
        self._closing.set()
        self._syncer.join()
        with self._noting_faults(), self._file:
            os.fsync(self._file.fileno())

    def _keep_synced(self) -> None:
        with self._noting_faults():
            while not self._closing.wait(_SYNC_INTERVAL_S):
                os.fsync(self._file.fileno())

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.fault = f"{self._file.name} is no longer saved: {error.strerror}"


def read_journal(path: Path) -> Iterator[dict[str, Any] | None]:
    """None stands for a damaged line."""
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        yield from map(parse_line, lines)


def parse_line(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
