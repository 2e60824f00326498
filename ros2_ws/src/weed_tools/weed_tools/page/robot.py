"""The running robot, as the page sees it. weed_bringup connects it to ROS."""

import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

from weed_core.imaging.enhance.quality import Quality

# Pictures stop so long after the last request for one, and then cost the robot nothing.
_WANTED_S = 3.0
_PICTURE_LASTS_S, _REPORT_LASTS_S = 0.25, 4.0


class LivePicture(NamedTuple):
    jpeg: bytes
    stamp_ns: int
    arrival_ns: int  # by the steady clock


class LiveFeed:
    """It holds the newest picture alone, so a slow phone skips some and nobody waits for it."""

    def __init__(self) -> None:
        self._newest = LivePicture(b"", 0, 0)
        self._wanted_until_s = 0.0
        self._changed = threading.Condition()

    @property
    def is_wanted(self) -> bool:
        return time.monotonic() < self._wanted_until_s

    def put(self, jpeg: bytes, stamp_ns: int) -> None:
        with self._changed:
            self._newest = LivePicture(jpeg, stamp_ns, time.monotonic_ns())
            self._changed.notify_all()

    def next(self, after_ns: int, timeout_s: float) -> LivePicture | None:
        """A fresh one that arrived later than `after_ns`."""
        now_ns = time.monotonic_ns()
        after_ns = max(min(after_ns, now_ns), now_ns - round(_PICTURE_LASTS_S * 1e9))
        with self._changed:
            self._wanted_until_s = time.monotonic() + timeout_s + _WANTED_S
            has_come = self._changed.wait_for(lambda: self._newest.arrival_ns > after_ns, timeout_s)
            self._wanted_until_s = time.monotonic() + _WANTED_S
            return self._newest if has_come else None


class NodeReport(NamedTuple):
    level: int
    message: str
    values: dict[str, str]
    arrival_s: float  # by the steady clock

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self.arrival_s > _REPORT_LASTS_S


class ModelChoice(NamedTuple):
    """The classifier's parameters that go together."""

    model: str
    crop: str
    watch: str


class LiveRobot(ABC):
    """Each command waits for the robot, and raises WeedscoutError if it is not carried out."""

    def __init__(self) -> None:
        self.preview, self.stills = LiveFeed(), LiveFeed()
        self.reports: dict[str, NodeReport] = {}  # by node
        self.quality: Quality | None = None
        self.run: Path | None = None
        self.runs_folder: Path | None = None
        self.choice: ModelChoice | None = None  # as last heard

    @property
    @abstractmethod
    def has_sprayer(self) -> bool: ...

    @abstractmethod
    def start_new_run(self) -> None: ...

    @abstractmethod
    def set_paused(self, is_paused: bool) -> None: ...

    @abstractmethod
    def set_armed(self, is_armed: bool) -> None: ...

    @abstractmethod
    def read_choice(self) -> ModelChoice: ...

    @abstractmethod
    def choose(self, choice: ModelChoice) -> None: ...
