"""The camera's mounting, calibration and mask, from the robot's parameter file, without ROS."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.config.parameter_files import ParameterFile, build_from_text, open_parameters
from weed_core.config.settings import fields_of, refuse_unless_among, setting
from weed_core.geometry.calibration import Calibration, read_calibration
from weed_core.geometry.mounting import FoundMounting, Mounting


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
    extra_cameras: Mapping[str, "Rig"] = {}

    @property
    def cameras(self) -> dict[str, "Rig"]:
        return {FIRST_CAMERA: self, **self.extra_cameras}

    def or_else(
        self,
        recorded: Mounting | None,
        fault: str = "",
        extra_cameras: Mapping[str, FoundMounting] = {},
    ) -> "Rig":
        """With the cameras that a source has. `fault` is why it gives no mounting."""
        return self._replace(
            mounting=self.mounting.or_else(recorded or Mounting()),
            mounting_fault=fault,
            extra_cameras={
                name: self.extra_cameras.get(name, Rig()).or_else(*found)
                for name, found in extra_cameras.items()
            },
        )


def read_rig(path: Path | None) -> Rig:
    with open_parameters(path) as file:
        mask = file.given("classifier").get("mask")
        if path and not (file.given("camera") or mask or file.given("sprayer")):
            raise ValueError("it has no ros__parameters for the camera")
        rigs = {camera: _rig_of(file, camera) for camera in file.cameras}
        return rigs.pop(FIRST_CAMERA)._replace(extra_cameras=rigs)


def _rig_of(file: ParameterFile, camera: str) -> Rig:
    used = [about.name for about in fields_of(Mounting)] + ["calibration", "mask"]
    for node in ("camera", "classifier"):
        file.refuse_slips(node, used, camera)
        for name in file.given(node, camera):
            if name.lower().startswith(("camera_", "antenna_")):
                refuse_unless_among(name, used)
    given, mask = file.given("camera", camera), file.given("classifier", camera).get("mask", "")
    calibration = str(given.get("calibration", ""))
    return Rig(
        build_from_text(Mounting, given),
        read_calibration(calibration) if calibration else None,
        str(mask),
        build_from_text(BagSettings, given).bag_stamp_offset_s,
    )
