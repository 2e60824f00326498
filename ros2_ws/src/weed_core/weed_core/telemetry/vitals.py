"""The robot's state for the station. What has not been heard of lately is a fault, or missing."""

import math
import shutil
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weed_core.common.health import Level
from weed_core.common.topics import SENSORS
from weed_core.config.settings import setting
from weed_core.telemetry.records import Fault, Position, Status

_FRESH_S = 10.0
# A fault counts when most of the last reports have it, so that a passing shadow is no alarm.
_REPORTS_KEPT = 5
_THERMAL_ZONES = Path("/sys/class/thermal")


@dataclass(frozen=True)
class AlarmSettings:
    overheated_c: float = setting(80.0, "A processor this hot raises an alarm.", (0.0, 150.0))
    nearly_full_mb: float = setting(
        2000.0, "A disk with less room than this raises an alarm.", (0.0, 1e9)
    )


def processor_c(thermal_zones: Path) -> float | None:
    found = []
    for zone in thermal_zones.glob("thermal_zone*"):
        with suppress(OSError, ValueError):  # a part that is switched off
            # A Jetson's power chip has no thermometer, and reports a fixed figure.
            if b"pmic" not in (zone / "type").read_bytes().lower():
                found.append(int((zone / "temp").read_bytes()) / 1000)
    return max(found, default=None)


class Vitals:
    def __init__(
        self,
        settings: AlarmSettings,
        has_board: bool,
        clock_s: Callable[[], float] = time.monotonic,
        thermal_zones: Path = _THERMAL_ZONES,
    ) -> None:
        self.folders: dict[str, Path] = {}  # whose disks must have room
        self._settings, self._has_board = settings, has_board
        self._clock_s, self._thermal_zones = clock_s, thermal_zones
        self._started_s, self._has_failed = clock_s(), False
        # Unlike a reading it never expires: a sprayer that falls silent may still be armed.
        self.is_armed: bool | None = None
        self._latest: dict[str, tuple[float, Any]] = {}
        self._mapper_faults: deque[Fault] = deque(maxlen=_REPORTS_KEPT)

    def note_reading(self, topic: str, value: float) -> None:
        self._note(topic, value if math.isfinite(value) else None)

    def note_position(self, position: Position) -> None:
        self._note("position", position)

    def note_report(self, node: str, level: int, values: Mapping[str, str]) -> None:
        """One of the robot's own nodes on /diagnostics."""
        is_working = level < Level.ERROR and values.get("frames", "0") != "0"
        self._note(node, is_working)
        self._has_failed |= "failed" in values
        if node == "sprayer" and "armed" in values:
            self.is_armed = values["armed"] == "1"
        if node == "mapper" and is_working:
            faults = Fault.BLIND if values.get("blind") == "1" else Fault(0)
            if values.get("on_earth") != "1":
                faults |= Fault.NOT_MAPPING
            if values.get("saving") != "1":
                faults |= Fault.NOT_COUNTING
            self._mapper_faults.append(faults)

    def is_starting(self) -> bool:
        """While the other nodes and the board may still be on their way."""
        is_early = self._clock_s() - self._started_s < _FRESH_S
        return is_early and bool(self._faults() & (Fault.NOT_COUNTING | Fault.NO_SENSORS))

    def status(self) -> Status:
        faults, free_mb = self._faults(), self._free_mb()
        heat_c = processor_c(self._thermal_zones)
        if heat_c is not None and heat_c >= self._settings.overheated_c:
            faults |= Fault.OVERHEATED
        if free_mb is not None and free_mb < self._settings.nearly_full_mb:
            faults |= Fault.NEARLY_FULL
        temperature_c, humidity, illuminance_lx = map(self._fresh, SENSORS)
        readings = temperature_c, humidity, illuminance_lx and max(0, illuminance_lx)
        position = self._fresh("position")
        return Status(0, 0, 0, 0, faults, position, *readings, heat_c, free_mb, self.is_armed)

    def _faults(self) -> Fault:
        faults, reports = Fault.FAILED if self._has_failed else Fault(0), list(self._mapper_faults)
        for fault in Fault:
            if 2 * sum(fault in report for report in reports) > len(reports):
                faults |= fault
        if not self._fresh("camera"):
            faults |= Fault.BLIND
        if not self._fresh("mapper"):
            faults |= Fault.NOT_COUNTING
        if self._has_board and None in map(self._fresh, SENSORS):
            faults |= Fault.NO_SENSORS
        return faults

    def _free_mb(self) -> int | None:
        folders = [folder for folder in list(self.folders.values()) if folder.is_dir()]
        return min((shutil.disk_usage(folder).free // 10**6 for folder in folders), default=None)

    def _note(self, name: str, value: object) -> None:
        self._latest[name] = self._clock_s(), value

    def _fresh(self, name: str) -> Any:
        noted_s, value = self._latest.get(name, (-math.inf, None))
        return value if self._clock_s() - noted_s < _FRESH_S else None
