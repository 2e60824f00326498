"""What a frame shows: exposure, colour and focus.

Sharp ground has nearly as much contrast in fine detail as in coarse. Noise looks like fine detail
too, but changes from frame to frame, so only what two frames share is counted.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from weed_core.common.errors import WeedscoutError, describe
from weed_core.detection.region_of_interest import RegionOfInterest
from weed_core.imaging.enhance.quality import exposure_fault, judge
from weed_core.imaging.frame import Frame, Pixels
from weed_core.pipeline import PipelineSettings
from weed_core.robot.node_settings import RecorderSettings
from weed_core.tracking.motion import MotionMeter
from weed_core.tracking.visibility import Thumbnail
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot

_MORE_LIGHT = "Uncover the lens, add light, or raise max_exposure_ms or gain"
_LESS_LIGHT = "Shade the ground, lower gain, or set max_exposure_ms so that weedscout steers it"
SHARP_FROM = 0.3

_PIXELS, _MIN_SIDE = 640 * 360, 50
_COARSE, _FINE = (0.015, 0.04), (0.1, 0.18)  # cycles for each pixel, at that size
# As power. Rounding to whole grey levels leaves this much detail in a picture that has none.
_LEAST_DETAIL = 0.03
# So much more noise than detail still averages out over a frame.
_MAX_NOISE_RATIO = 10.0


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


def focus_score(first: Pixels, second: Pixels) -> float | None:
    """From two frames in a row. None where noise, movement or bare ground hide the answer."""
    motion = MotionMeter(Thumbnail(first))(Thumbnail(second))
    scale = min(1.0, math.sqrt(_PIXELS / (first.shape[0] * first.shape[1])))
    right, down = (round(scale * step) if motion.is_sure else 0 for step in motion.shift)
    one = _shared_part(first, scale, -right, -down)
    other = _shared_part(second, scale, right, down)
    if min(one.shape) < _MIN_SIDE:
        return None
    is_standing = motion.is_sure and not (right or down)
    # Driving smears one direction only, so the worse direction counts.
    scores = _along_rows(one, other, is_standing), _along_rows(one.T, other.T, is_standing)
    worst = min((score for score in scores if score is not None), default=math.inf)
    return None if None in scores and worst >= SHARP_FROM else worst


def _shared_part(pixels: Pixels, scale: float, right: int, down: int) -> Pixels:
    grey: Pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    height, width = grey.shape
    return grey[max(0, down) : height + min(0, down), max(0, right) : width + min(0, right)]


def _along_rows(one: Pixels, other: Pixels, is_standing: bool) -> float | None:
    length: int = one.shape[1]
    window, cycles = np.hanning(length), np.fft.rfftfreq(length)
    a, b = (np.fft.rfft((p - p.mean(axis=1, keepdims=True)) * window) for p in (one, other))

    def power(products: Pixels, band: tuple[float, float]) -> float:
        return float(products[:, (cycles >= band[0]) & (cycles <= band[1])].real.mean()) / length

    shared = a * b.conj()
    fine, with_noise = power(shared, _FINE), power(a * a.conj(), _FINE)
    # Along a row of sharp ground, power falls about in proportion to the frequency.
    ideal = power(shared, _COARSE) * sum(_COARSE) / sum(_FINE)
    enough = SHARP_FROM**2 * ideal
    if enough < max(_LEAST_DETAIL, (with_noise - fine) / _MAX_NOISE_RATIO):
        return None
    if fine < enough <= with_noise and not is_standing:  # the frames may only fit badly
        return None
    return math.sqrt(max(0.0, fine) / ideal)
