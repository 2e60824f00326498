"""Telling a worker that hangs from one that has nothing to do."""

import threading

HANG_S = 60.0


class Watchdog(threading.Event):
    """A request to stop. A thread that has looked at it must keep looking, or wait on it."""

    def __init__(self) -> None:
        super().__init__()
        self._looked_s: dict[threading.Thread, float] = {}
        self._now_s = 0.0

    def is_set(self) -> bool:
        self._looked_s[threading.current_thread()] = self._now_s
        return super().is_set()

    def wait(self, timeout: float | None = None) -> bool:
        self._looked_s.pop(threading.current_thread(), None)
        super().wait(timeout)
        return self.is_set()

    def has_hung_after(self, elapsed_s: float) -> bool:
        """Its time is the sum of these calls, so that a process may be suspended."""
        self._now_s += elapsed_s
        return any(
            thread.is_alive() and self._now_s - looked_s > HANG_S
            for thread, looked_s in self._looked_s.copy().items()
        )
