"""What a frame shows: exposure, colour and focus."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import cv2

from weed_core.common.errors import WeedscoutError, describe
from weed_core.detection.region_of_interest import RegionOfInterest
from weed_core.imaging.enhance.quality import exposure_fault, judge
from weed_core.imaging.frame import Frame, Pixels
from weed_core.pipeline import PipelineSettings
from weed_core.robot.node_settings import RecorderSettings
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, OK, WARNING, Finding
from weed_tools.doctor.focus import SHARP_FROM, focus_score
from weed_tools.doctor.robot import Robot

_MORE_LIGHT = "Uncover the lens, add light, or raise max_exposure_ms or gain"
_LESS_LIGHT = "Shade the ground, lower gain, or set max_exposure_ms so that weedscout steers it"


def check_picture(robot: Robot, before: Frame, frame: Frame) -> Iterator[Finding]:
    if frame.is_photo:
        yield Finding("picture", NOT_CHECKED, "exposure and focus need a camera or a video")
        return
    yield _save(robot, frame.pixels)
    one, other = before.pixels, frame.pixels
    with suppress(WeedscoutError):  # the mask has a finding of its own
        mask = RegionOfInterest(robot.settings.get(PipelineSettings, PipelineSettings()).mask)
        one, other = mask.crop(one), mask.crop(other)
    yield _exposure(other)
    yield _focus(one if one.shape == other.shape else other, other)


def _save(robot: Robot, pixels: Pixels) -> Finding:
    quality = robot.settings.get(RecorderSettings, RecorderSettings()).jpeg_quality
    content = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
    values = {"jpeg_bytes": len(content)}
    try:
        path = _write_anew(robot.photo, content)
    except OSError as error:
        remedy = "Name another place: weedscout doctor --frame /tmp/frame.jpg"
        return Finding("frame", WARNING, f"it is not saved: {describe(error)}", remedy, values)
    return Finding("frame", OK, f"saved as {path}", values={"photo": str(path), **values})


def _write_anew(wanted: Path, content: bytes) -> Path:
    for number in count(1):
        path = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(content)
            break
    return path


def _exposure(pixels: Pixels) -> Finding:
    quality = judge(pixels)
    message = f"{quality.dark_fraction:.0%} is dark and {quality.bright_fraction:.0%} is glare"
    if fault := exposure_fault(pixels):
        cause = f"the frame is too {'dark' if fault == 'dark' else 'bright'} to map: {message}"
        return Finding("exposure", FAILURE, cause, _MORE_LIGHT if fault == "dark" else _LESS_LIGHT)
    if (pixels[::16] == pixels[::16, :, :1]).all():
        cause = "the frame is grey, and plants are found by their colour"
        return Finding("exposure", FAILURE, cause, "Use a colour camera, in its daytime mode")
    if quality.overexposed or quality.shadowed:
        remedy = _LESS_LIGHT if quality.overexposed else _MORE_LIGHT
        return Finding("exposure", WARNING, message, remedy)
    return Finding("exposure", OK, message, values={"brightness": quality.brightness})


def _focus(one: Pixels, other: Pixels) -> Finding:
    if (score := focus_score(one, other)) is None:
        remedy = "Stand the robot still over soil or gravel in good light, and run the doctor again"
        return Finding("focus", NOT_CHECKED, "noise, movement or plain ground hide it", remedy)
    message, values = f"it scores {score:.2f}, and sharp is {SHARP_FROM} or more", {"focus": score}
    if score >= SHARP_FROM:
        return Finding("focus", OK, message, values=values)
    remedy = "Clean the lens, then turn it or change the parameter focus until the score peaks"
    return Finding("focus", WARNING, f"the picture is blurred: {message}", remedy, values)
