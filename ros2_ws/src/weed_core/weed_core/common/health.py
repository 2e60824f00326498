"""How a stage of the pipeline is doing: rate, delay, drops, and why it is silent."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

SILENT_AFTER_S = 3.0
# Nodes must find each other before the first frame.
START_ALLOWANCE_S = 1.5
# A passing fault stays in the reports long enough for a person to see it.
FAULT_SHOWN_S = 3.0
# As a frame's fault, it keeps the ground unseen and the valves closed, and raises no alarm.
PAUSED = "paused"
_DROPPING = "dropping frames: they come faster than they are processed"


class Level(IntEnum):
    """The values of diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Report:
    level: Level
    message: str
    frames: int
    rate_hz: float
    delay_ms: float  # the longest since the last report, from capture
    dropped: int
    refused: int


class Health:
    """One thread counts and another reports."""

    def __init__(self, clock_s: Callable[[], float] = time.monotonic) -> None:
        self.frames = 0
        self.refused = 0
        self._clock_s = clock_s
        self._lock = threading.Lock()
        self._last_report_s = clock_s()
        self._last_frame_s = clock_s() + START_ALLOWANCE_S
        self._frames_reported = self._dropped_reported = 0
        self._longest_delay_s = 0.0
        self._fault = ""
        self._fault_until_s = 0.0

    def count_frame(self, delay_s: float) -> None:
        with self._lock:
            self.frames += 1
            self._last_frame_s = self._clock_s()
            self._longest_delay_s = max(self._longest_delay_s, delay_s)

    def allow_silence(self, duration_s: float) -> None:
        with self._lock:
            self._last_frame_s = self._clock_s() + duration_s

    def count_refusal(self, cause: str) -> None:
        with self._lock:
            self.refused += 1
            self._note(cause)

    def report(self, dropped: int, silence: Callable[[], str], warning: str = "") -> Report:
        """`silence` is asked for the reason when no frame has come for a while."""
        with self._lock:
            now_s = self._clock_s()
            # A refusal's cause says more, so drops do not hide it.
            is_free = self._fault == _DROPPING or now_s >= self._fault_until_s
            if dropped > self._dropped_reported and is_free:
                self._note(_DROPPING)
            fault = self._fault if now_s < self._fault_until_s else ""
            if now_s - self._last_frame_s >= SILENT_AFTER_S:
                level, message = Level.ERROR, fault or silence()
            elif fault or warning:
                level, message = Level.WARN, fault or warning
            else:
                level, message = Level.OK, "running" if self.frames else "starting"
            rate_hz = (self.frames - self._frames_reported) / max(now_s - self._last_report_s, 1e-3)
            delay_ms = 1000 * self._longest_delay_s
            self._frames_reported, self._dropped_reported = self.frames, dropped
            self._last_report_s, self._longest_delay_s = now_s, 0.0
            return Report(level, message, self.frames, rate_hz, delay_ms, dropped, self.refused)

    def _note(self, fault: str) -> None:
        self._fault, self._fault_until_s = fault, self._clock_s() + FAULT_SHOWN_S
