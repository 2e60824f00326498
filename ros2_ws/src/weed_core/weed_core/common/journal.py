"""Files of JSON lines that grow as the robot drives, and that a power cut may cut short."""

import io
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from weed_core.common.files import sync

_SYNC_INTERVAL_S = 0.4
_MAX_BACKLOG_BYTES = 32_000_000


class Journal:
    """It syncs on a thread of its own, since a memory card can stall for longer than a frame.

    While the disk takes nothing, lines wait in memory and `fault` says why.
    """

    def __init__(self, path: Path) -> None:
        self.fault = ""
        self._path = path
        self._file: io.FileIO | None = None
        self._backlog = bytearray()
        self._is_dropping = False
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._write_backlog()
        self._syncer = threading.Thread(target=self._keep_synced, daemon=True)
        self._syncer.start()

    def append(self, record: dict[str, Any]) -> bool:
        """False if it is lost. Once one is, all are until the disk has taken the backlog."""
        with self._lock:
            self._is_dropping |= len(self._backlog) > _MAX_BACKLOG_BYTES
            if is_kept := not self._is_dropping:
                self._backlog += f"{json.dumps(record)}\n".encode()
            self._write_backlog()
        return is_kept

    def close(self) -> None:
        self._closing.set()
        self._syncer.join()
        self._sync()
        if self._file:
            with self._noting_faults():
                self._file.close()

    def _keep_synced(self) -> None:
        while not self._closing.wait(_SYNC_INTERVAL_S):
            self._sync()

    def _sync(self) -> None:
        with self._lock:
            self._write_backlog()
        if self._file:
            with self._noting_faults():
                os.fsync(self._file.fileno())

    def _write_backlog(self) -> None:
        """A line that only partly fitted is completed later."""
        with self._noting_faults():
            if not self._file:
                self._file = io.FileIO(self._path, "x")
                sync(self._path.parent)
            while self._backlog:
                del self._backlog[: os.write(self._file.fileno(), self._backlog)]
                self.fault = ""
            self._is_dropping = False

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.fault = f"{self._path} cannot be saved: {error.strerror}"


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
