"""A V4L2 camera's settings, and setting them through OpenCV."""

import math
from dataclasses import dataclass

import cv2

from weed_core.config.settings import setting
from weed_core.imaging.enhance.quality import judge
from weed_core.imaging.frame import Pixels

# Values of V4L2_CID_EXPOSURE_AUTO, and the unit of V4L2_CID_EXPOSURE_ABSOLUTE.
_MANUAL_EXPOSURE, _AUTOMATIC_EXPOSURE = 1, 3
_EXPOSURE_UNIT_MS = 0.1

_TARGET_BRIGHTNESS = 0.45
_TOLERATED_RATIO = 1.15
# Frames that were exposed before a change are still in the driver's queue.
_FRAMES_BETWEEN_CHANGES = 6


@dataclass(frozen=True)
class CaptureSettings:
    width: int = setting(1280, "Frame width to ask a V4L2 camera for, in pixels.", (64, 8192))
    height: int = setting(720, "Frame height to ask a V4L2 camera for, in pixels.", (64, 8192))
    fps: float = setting(30.0, "Frame rate to ask a V4L2 camera for.", (1.0, 240.0))
    mjpeg: bool = setting(True, "Ask for MJPEG, without which USB 2 cannot carry HD at 30 fps.")
    max_exposure_ms: float = setting(
        0.0, "Longest exposure, against motion blur; 0 leaves it to the camera.", (0.0, 1000.0)
    )
    gain: int = setting(-1, "Sensor gain in the camera's units; -1 leaves it.", (-1, 65535))
    white_balance_k: int = setting(0, "White balance in kelvin; 0 is automatic.", (0, 12000))
    focus: int = setting(-1, "Focus in the camera's units; -1 is automatic.", (-1, 65535))


def apply_settings(capture: cv2.VideoCapture, settings: CaptureSettings) -> list[str]:
    """Returns what the camera refused of what the user asked for."""
    refused = []
    # The format comes first because it decides the sizes, and the size decides the rates.
    pixel_format = cv2.VideoWriter.fourcc(*("MJPG" if settings.mjpeg else "YUYV"))
    if not capture.set(cv2.CAP_PROP_FOURCC, pixel_format) and settings.mjpeg:
        refused.append("mjpeg")
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
    capture.set(cv2.CAP_PROP_FPS, settings.fps)
    # A driver answers these with the nearest that it has, not with a failure.
    width = capture.get(cv2.CAP_PROP_FRAME_WIDTH)
    height = capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    if (width, height) != (settings.width, settings.height):
        refused.append(f"{settings.width}x{settings.height} (it gives {width:.0f}x{height:.0f})")
    fps = capture.get(cv2.CAP_PROP_FPS)
    if 0 < fps < settings.fps - 1:
        refused.append(f"{settings.fps:g} fps (it gives {fps:.0f})")

    # A camera keeps its controls between programs, so automatic modes are switched on too.
    capped, fixed_colour = settings.max_exposure_ms > 0, settings.white_balance_k > 0
    capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE if capped else _AUTOMATIC_EXPOSURE)
    capture.set(cv2.CAP_PROP_AUTO_WB, not fixed_colour)
    capture.set(cv2.CAP_PROP_AUTOFOCUS, settings.focus < 0)
    for name, wanted, control, value in (
        ("max_exposure_ms", capped, cv2.CAP_PROP_EXPOSURE, _in_units(settings.max_exposure_ms)),
        ("gain", settings.gain >= 0, cv2.CAP_PROP_GAIN, settings.gain),
        ("white_balance_k", fixed_colour, cv2.CAP_PROP_WB_TEMPERATURE, settings.white_balance_k),
        ("focus", settings.focus >= 0, cv2.CAP_PROP_FOCUS, settings.focus),
    ):
        if wanted and not (capture.set(control, value) and _is_near(capture.get(control), value)):
            refused.append(name)
    return refused


class CappedExposure:
    """Automatic exposure with an upper limit, which UVC cameras do not offer themselves."""

    def __init__(self, capture: cv2.VideoCapture, max_exposure_ms: float) -> None:
        self._capture = capture
        self._cap = self._exposure = float(_in_units(max_exposure_ms))
        self._frames = 0

    def follow(self, pixels: Pixels) -> None:
        self._frames += 1
        if self._frames % _FRAMES_BETWEEN_CHANGES:
            return
        ratio = _TARGET_BRIGHTNESS / max(judge(pixels).brightness, 0.05)
        if 1 / _TOLERATED_RATIO < ratio < _TOLERATED_RATIO:
            return
        before = round(self._exposure)
        self._exposure = min(self._cap, max(1.0, self._exposure * ratio))
        if round(self._exposure) != before:
            self._capture.set(cv2.CAP_PROP_EXPOSURE, round(self._exposure))


def _is_near(taken: float, wanted: int) -> bool:
    """A driver rounds a value to its steps, and may clip it to its range without failing."""
    return math.isclose(taken, wanted, rel_tol=0.1, abs_tol=5)


def _in_units(exposure_ms: float) -> int:
    return max(1, round(exposure_ms / _EXPOSURE_UNIT_MS))
