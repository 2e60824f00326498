"""All of the checks, in their order."""

from collections.abc import Iterator

from weed_tools.doctor.bridge import check_board, check_radio
from weed_tools.doctor.camera import check_camera
from weed_tools.doctor.computer import check_clock, check_heat
from weed_tools.doctor.dds import check_dds
from weed_tools.doctor.disk import check_disk
from weed_tools.doctor.findings import Finding
from weed_tools.doctor.geometry import check_geometry
from weed_tools.doctor.model import check_model
from weed_tools.doctor.robot import Robot
from weed_tools.doctor.running import Check, run_together
from weed_tools.doctor.speed import check_speed

_REPLUG = "Unplug it and plug it in again, and see what the kernel says: sudo dmesg | tail"
_BUILD = "If it is building an engine, do that first: weedscout engine --model MODEL"
# These mostly wait, so they leave the processor to the camera, whose rate is measured.
_DEVICES = (
    Check("camera", check_camera, if_stuck=_REPLUG),
    Check("board", check_board, if_stuck=_REPLUG),
    Check("radio", check_radio, if_stuck=_REPLUG),
)
_COMPUTER = (
    Check("calibration", check_geometry),
    Check("model", check_model, 60, _BUILD),
    Check("clock", check_clock),
    Check("heat", check_heat),
    Check("disk", check_disk, if_stuck="See whether the disk is failing: sudo dmesg | tail"),
    Check("DDS", check_dds),
)
_SPEED = (Check("speed", check_speed, 300, "Try a smaller model or frame size"),)


def examine(robot: Robot, with_speed: bool = False) -> Iterator[Finding]:
    """Each stage knows what those before it found."""
    yield from list(robot.findings)
    for stage in (_DEVICES, _COMPUTER, _SPEED if with_speed else ()):
        for finding in run_together(stage, robot):
            robot.findings.append(finding)
            yield finding
