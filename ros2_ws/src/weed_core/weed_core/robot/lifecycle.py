"""Pausing the robot's work, as for a headland or transport."""

from dataclasses import dataclass

from weed_core.config.settings import setting

PAUSED = "paused"  # as a frame's fault


@dataclass(frozen=True)
class LifecycleSettings:
    autostart: bool = setting(True, "Become active unasked; false waits for a lifecycle manager.")
