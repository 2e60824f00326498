"""The calibration, mounting and mask, which put a pixel on the ground."""

from collections.abc import Generator, Iterator

import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.detection.detections import FrameWindow
from weed_core.detection.region_of_interest import RegionOfInterest
from weed_core.geometry.calibration import Calibration, read_calibration
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting
from weed_core.pipeline import PipelineSettings
from weed_core.robot.node_settings import CameraSettings, EnhancerSettings
from weed_core.sources.opening import topic_named
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, NOT_SET_UP, OK, Finding
from weed_tools.doctor.limits import view_of
from weed_tools.doctor.robot import Robot

_CALIBRATE = "Measure it from photos of a printed board: weedscout calibrate --help"
_UNPLACED = "so plants are counted but not placed"
_NO_FRAME = "there is no frame to compare it with"


def check_geometry(robot: Robot) -> Iterator[Finding]:
    lens = yield from _check_calibration(robot)
    window = yield from _check_mask(robot)
    mounting = robot[Mounting]
    if not mounting.is_known and (recorded := robot.measured("recorded_mounting")):
        mounting = Mounting(**recorded)
    if not mounting.is_known:
        yield Finding("mounting", NOT_SET_UP, f"camera_height_m is 0, {_UNPLACED}", _CALIBRATE)
        return
    message = f"{mounting.camera_height_m:g} m high and {mounting.camera_pitch_deg:g}° down"
    if not lens:
        yield Finding("mounting", NOT_CHECKED, f"{message}; its view needs a calibration")
        return
    try:
        view = view_of(GroundProjector(lens, mounting, window))
    except WeedscoutError as error:
        yield Finding("mounting", FAILURE, str(error), _CALIBRATE)
    else:
        message += f", with {view.area_m2:.2f} m² in view"
        yield Finding("mounting", OK, message, values={"view": view._asdict()})


def _check_calibration(robot: Robot) -> Generator[Finding, None, Calibration | None]:
    check, settings, size = "calibration", robot[CameraSettings], robot.measured("frame_size")
    if settings.calibration:
        try:
            lens = read_calibration(settings.calibration)
        except WeedscoutError as error:
            yield Finding(check, FAILURE, str(error), _CALIBRATE)
            return None
    elif recorded := robot.measured("recorded_calibration"):
        lens = Calibration(**recorded)
    elif topic_named(settings.source) is not None:
        yield Finding(check, NOT_CHECKED, "the driver's camera_info cannot be read without ROS")
        return None
    else:
        yield Finding(check, NOT_SET_UP, f"there is none, {_UNPLACED}", _CALIBRATE)
        return None
    message = f"it is for {lens.width}x{lens.height}"
    if not size:
        yield Finding(check, NOT_CHECKED, f"{message}, and {_NO_FRAME}")
    elif size != (lens.width, lens.height):
        cause = f"{message} and frames are {size[0]}x{size[1]}, {_UNPLACED}"
        remedy = robot.set(f"width: {lens.width} and height: {lens.height}, or calibrate again")
        yield Finding(check, FAILURE, cause, remedy)
        return None
    else:
        yield Finding(check, OK, f"{message}, as the frames are")
    return lens


def _check_mask(robot: Robot) -> Generator[Finding, None, FrameWindow | None]:
    name, size = robot[PipelineSettings].mask, robot.measured("frame_size")
    names = {name, robot.settings.get(EnhancerSettings, EnhancerSettings()).mask}
    try:
        masks = {each: RegionOfInterest(each) for each in sorted(names)}
        for mask in masks.values() if size else ():
            mask.crop(np.empty(size[::-1], np.uint8))
    except WeedscoutError as error:
        yield Finding("mask", FAILURE, str(error), "Make it again: weedscout calibrate mask --help")
        return None
    if not name:
        remedy = "If the frame shows parts of the robot, mask them: weedscout calibrate mask --help"
        yield Finding("mask", NOT_SET_UP, "the whole frame is used", remedy)
    elif size:
        yield Finding("mask", OK, f"it leaves {masks[name].share:.0%} of the frame")
    else:
        yield Finding("mask", NOT_CHECKED, _NO_FRAME)
    return masks[name].window
