"""The device's end of a simulated serial cable."""

import os
import select
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path


class Terminal:
    """A raw pseudo-terminal, which programs open as `path`. It starts plugged in; thread-safe."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._ends: tuple[int, ...] = ()
        self.plug_in()

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.unplug()

    def plug_in(self) -> None:
        with self._lock:
            if self._ends:
                return
            # The host's end stays open here too, so that programs may come and go.
            ours, hosts = self._ends = os.openpty()
            tty.setraw(hosts)
            os.set_blocking(ours, False)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if self.path.is_symlink():  # left by a simulator that was killed
                self.path.unlink()
            self.path.symlink_to(os.ttyname(hosts))

    def unplug(self) -> None:
        with self._lock:
            if self._ends:
                self.path.unlink(missing_ok=True)
            for end in self._ends:
                os.close(end)
            self._ends = ()

    def write(self, data: bytes) -> None:
        """As on a wire, what nobody takes is lost."""
        with self._lock, suppress(BlockingIOError):
            if self._ends:
                os.write(self._ends[0], data)

    def read(self, timeout_s: float = 0.0) -> bytes:
        """Whatever the host has written, as soon as there is any."""
        try:
            select.select(self._ends[:1], [], [], timeout_s)
        except OSError:  # unplugged just now
            time.sleep(timeout_s)
        with self._lock, suppress(BlockingIOError):
            if self._ends:
                return os.read(self._ends[0], 4096)
        return b""
