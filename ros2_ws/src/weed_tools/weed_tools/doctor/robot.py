"""What the checks know about the robot."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.config.settings import Settings
from weed_tools.doctor.findings import CannotCheckError, Finding


@dataclass
class Robot:
    settings: dict[type[Any], Any]  # without the kinds that have a wrong value
    file: Path | None = None
    photo: Path = Path("frame.jpg")  # or the next free name
    root: Path = Path("/")  # above proc, sys, run and dev
    findings: list[Finding] = field(default_factory=list)  # so far
    cameras: dict[str, dict[type[Any], Any]] = field(default_factory=dict)  # each one's settings
    camera: str = FIRST_CAMERA  # the one that is being checked

    def __getitem__(self, kind: type[Settings]) -> Settings:
        if kind not in self.settings:
            raise CannotCheckError("its parameters are at fault")
        settings: Settings = self.settings[kind]
        return settings

    @property
    def extra_cameras(self) -> list[str]:
        return [name for name in self.cameras if name != FIRST_CAMERA]

    def for_camera(self, name: str) -> "Robot":
        if name == self.camera:
            return self
        photo = self.photo.with_stem(f"{self.photo.stem}-{name}")
        return replace(self, settings=self.cameras[name], photo=photo, camera=name)

    def measured(self, name: str) -> Any:
        """What an earlier check found, or None."""
        own = (finding.values for finding in self.findings if finding.camera == self.camera)
        return next((values[name] for values in own if name in values), None)

    def set(self, what: str) -> str:
        """A remedy."""
        whose = f"for the camera {self.camera}, " if self.camera else ""
        return f"In {self.file or 'a parameter file'}, {whose}set {what}"


def path_of(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown ~user)
