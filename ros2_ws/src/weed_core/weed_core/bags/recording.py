"""Writing a bag on a thread of its own, so that a slow or full disk never holds up the robot."""

import shutil
import threading
from collections import deque
from contextlib import closing
from pathlib import Path

from weed_core.bags.writer import BagWriter
from weed_core.common.errors import describe
from weed_core.common.files import fresh_folder, sync

_SYNC_INTERVAL_S = 0.5
# The wait doubles, so that a disk that keeps failing is not littered with bags.
_FIRST_RETRY_S, _LAST_RETRY_S = 1.0, 300.0
_MAX_WAITING_BYTES = 64_000_000
_MAX_JITTER_NS = 10**9


class Recording:
    """Any thread may put messages, also before the start."""

    def __init__(self, namespace: str, min_free_mb: float) -> None:
        self.fault = ""  # why it is not recording
        self.dropped = 0
        self.folder: Path | None = None  # after a write error, a new bag begins beside the first
        self._namespace, self._min_free_mb = namespace, min_free_mb
        self._waiting: deque[tuple[str, int, str, bytes | memoryview]] = deque()
        self._waiting_bytes = self._last_ns = self._shift_ns = 0
        self._lock, self._closing = threading.Lock(), threading.Event()

    def start(self, folder: Path) -> Path:
        """Returns the folder that it took: the next free name, where this one is in use."""
        writer, first = self._open(folder)
        self._thread = threading.Thread(target=self._run, args=(writer, first), daemon=True)
        self._thread.start()
        return first

    def put(self, topic: str, time_ns: int, kind: str, content: bytes | memoryview) -> None:
        with self._lock:
            if self.fault:
                return
            if self._waiting_bytes + len(content) > _MAX_WAITING_BYTES:
                self.dropped += 1
                return
            self._waiting_bytes += len(content)
            self._waiting.append((topic, self._in_order(time_ns), kind, content))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _in_order(self, time_ns: int) -> int:
        """Readers sort by this time, and would shuffle what came before and after a jump back."""
        if time_ns + self._shift_ns < self._last_ns - _MAX_JITTER_NS:
            self._shift_ns = self._last_ns - time_ns
        self._last_ns = max(self._last_ns + 1, time_ns + self._shift_ns)
        return self._last_ns

    def _open(self, wanted: Path) -> tuple[BagWriter, Path]:
        self.folder = folder = fresh_folder(wanted).resolve()
        return BagWriter(folder, self._namespace), folder

    def _run(self, writer: BagWriter, first: Path) -> None:
        bag: tuple[BagWriter, Path] | None = writer, first
        wait_s = _FIRST_RETRY_S / 2
        while bag or not self._closing.wait(wait_s):
            try:
                self._record(*(bag or self._open(first)))
                return
            except OSError as error:
                self.fault = f"recording has stopped, and will be tried again: {describe(error)}"
                bag, wait_s = None, min(2 * wait_s, _LAST_RETRY_S)

    def _record(self, writer: BagWriter, folder: Path) -> None:
        with closing(writer):
            sync(folder)
            sync(folder.parent)
            self._write_while_there_is_room(writer, folder)
        for path in (*folder.iterdir(), folder):
            sync(path)

    def _write_while_there_is_room(self, writer: BagWriter, folder: Path) -> None:
        is_last = False
        while not is_last:
            is_last = self._closing.wait(_SYNC_INTERVAL_S)
            if shutil.disk_usage(folder).free - self._waiting_bytes < self._min_free_mb * 1e6:
                self.fault = (
                    f"recording has paused, to leave {self._min_free_mb:.0f} MB free "
                    f"on the disk of {folder}"
                )
                continue
            self.fault = ""
            with self._lock:
                batch, self._waiting, self._waiting_bytes = self._waiting, deque(), 0
            while batch:
                writer.write_serialized(*batch.popleft())
            writer.sync()
