"""The camera's mounting, calibration and mask, from the robot's parameter file, without ROS."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from weed_core.config.parameter_files import (
    build_from_text,
    parameters_of,
    read_parameters,
    refuse_strays,
)
from weed_core.config.settings import fields_of, refuse_unless_among, setting
from weed_core.geometry.calibration import Calibration, read_calibration
from weed_core.geometry.mounting import Mounting

_ALIKE = 0.75  # as "maks" and "mask" are


@dataclass(frozen=True)
class BagSettings:
    # Apart from a live camera's offset, which the robot's own bags already have in them.
    bag_stamp_offset_s: float = setting(
        0.0, "Added to the stamps of a bag's images.", (-10.0, 10.0)
    )


class Rig(NamedTuple):
    mounting: Mounting = Mounting()
    calibration: Calibration | None = None
    mask: str = ""
    bag_stamp_offset_s: float = 0.0

    def or_else(self, recorded: Mounting | None) -> "Rig":
        """What the user has set outranks what a bag says."""
        return self if self.mounting.is_known or not recorded else self._replace(mounting=recorded)


def read_rig(path: Path | None) -> Rig:
    return read_parameters(path, _parse) if path else Rig()


def _parse(document: object) -> Rig:
    classifier = parameters_of(document, "classifier")
    mask = str(classifier.get("mask", ""))
    if not ((given := parameters_of(document, "camera")) or mask):
        raise ValueError("it has no ros__parameters for the camera")
    refuse_strays(document)
    # Names that resemble none of these are the nodes' to check.
    used = [about.name for about in fields_of(Mounting)] + ["calibration", "mask"]
    for name in given | classifier:
        is_ours = name.lower().startswith(("camera_", "antenna_"))
        if is_ours or difflib.get_close_matches(name.lower(), used, cutoff=_ALIKE):
            refuse_unless_among(name, used)
    mounting = build_from_text(Mounting, given)
    calibration = str(given.get("calibration", ""))
    offset_s = build_from_text(BagSettings, given).bag_stamp_offset_s
    return Rig(mounting, read_calibration(calibration) if calibration else None, mask, offset_s)
