"""The camera's mounting, calibration and mask, from the robot's parameter file, without ROS."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from weed_core.config.parameter_files import build_from_text, open_parameters
from weed_core.config.settings import fields_of, refuse_unless_among, setting
from weed_core.geometry.calibration import Calibration, read_calibration
from weed_core.geometry.mounting import Mounting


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
    mounting_fault: str = ""

    def or_else(self, recorded: Mounting | None, fault: str = "") -> "Rig":
        """What the user has set outranks what a bag says. `fault` is why it says nothing."""
        if self.mounting.is_known:
            return self
        return self._replace(mounting=recorded or self.mounting, mounting_fault=fault)


def read_rig(path: Path | None) -> Rig:
    with open_parameters(path) as file:
        given, mask = file.given("camera"), str(file.given("classifier").get("mask", ""))
        if path and not (given or mask or file.given("sprayer")):
            raise ValueError("it has no ros__parameters for the camera")
        used = [about.name for about in fields_of(Mounting)] + ["calibration", "mask"]
        for node in ("camera", "classifier"):
            file.refuse_slips(node, used)
            for name in file.given(node):
                if name.lower().startswith(("camera_", "antenna_")):
                    refuse_unless_among(name, used)
        mounting = build_from_text(Mounting, given)
        calibration = str(given.get("calibration", ""))
        offset_s = build_from_text(BagSettings, given).bag_stamp_offset_s
        return Rig(mounting, read_calibration(calibration) if calibration else None, mask, offset_s)
