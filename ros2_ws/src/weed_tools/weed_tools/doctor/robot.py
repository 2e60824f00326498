"""What the checks know about the robot."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from weed_core.config.settings import Settings
from weed_tools.doctor.findings import CannotCheckError, Finding


@dataclass
class Robot:
    settings: dict[type[Any], Any]  # without the kinds that have a wrong value
    file: Path | None = None
    photo: Path = Path("frame.jpg")  # or the next free name
    root: Path = Path("/")  # above proc, sys, run and dev
    findings: list[Finding] = field(default_factory=list)  # so far

    def __getitem__(self, kind: type[Settings]) -> Settings:
        if kind not in self.settings:
            raise CannotCheckError("its parameters are at fault")
        settings: Settings = self.settings[kind]
        return settings

    def measured(self, name: str) -> Any:
        """What an earlier check found, or None."""
        return next((f.values[name] for f in self.findings if name in f.values), None)

    def set(self, what: str) -> str:
        """A remedy."""
        return f"In {self.file or 'a parameter file'}, set {what}"


def path_of(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown ~user)
