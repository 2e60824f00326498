"""The parameter that all nodes have."""

from dataclasses import dataclass

from weed_core.config.settings import setting


@dataclass(frozen=True)
class LifecycleSettings:
    autostart: bool = setting(True, "Become active unasked; false waits for a lifecycle manager.")
