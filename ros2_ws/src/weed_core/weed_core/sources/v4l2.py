"""A USB or other V4L2 camera."""

import os
import time
from pathlib import Path

import cv2

from weed_core.common.errors import SourceLostError
from weed_core.imaging.frame import Frame
from weed_core.sources.base import ClockNs
from weed_core.sources.live import LiveCapture
from weed_core.sources.v4l2_controls import CappedExposure, CaptureSettings, apply_settings

_MAX_BELIEVABLE_AGE_NS = 2 * 10**9


class V4l2Camera(LiveCapture):
    def __init__(
        self, device: Path, settings: CaptureSettings, clock_ns: ClockNs = time.time_ns
    ) -> None:
        super().__init__(f"camera {device}", clock_ns)
        self.device = device
        self._settings = settings
        self._exposure: CappedExposure | None = None

    def read(self) -> Frame:
        frame = super().read()
        if self._exposure:
            self._exposure.follow(frame.pixels)
        return frame

    def _open(self) -> cv2.VideoCapture:
        if not self.device.exists():
            raise SourceLostError(f"{self.description} is not connected")
        if not os.access(self.device, os.R_OK | os.W_OK):
            raise SourceLostError(f"no permission for {self.description}: join the group 'video'")
        self.device = _lasting_name(self.device)
        capture = cv2.VideoCapture(str(self.device), cv2.CAP_V4L2)
        if not capture.isOpened():
            raise SourceLostError(
                f"cannot open {self.description}: it is in use, or not a capture device"
            )
        refused = apply_settings(capture, self._settings)
        self.warning = f"{self.description} does not take {', '.join(refused)}" if refused else ""
        if self._settings.max_exposure_ms:
            self._exposure = CappedExposure(capture, self._settings.max_exposure_ms)
        return capture

    def _age_ns(self, capture: cv2.VideoCapture) -> int:
        # The position is the driver's buffer stamp, which most take from the monotonic clock.
        age_ns = time.monotonic_ns() - round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
        return age_ns if 0 <= age_ns < _MAX_BELIEVABLE_AGE_NS else 0


def _lasting_name(device: Path) -> Path:
    """udev's link to the device: a camera that drops off USB returns with another number.

    The socket identifies it best, since cameras of one make often share a serial number.
    """
    if device.is_symlink():
        return device
    for kind in ("by-path", "by-id"):
        for link in sorted((device.parent / "v4l" / kind).glob("*")):
            if link.resolve() == device.resolve():
                return link
    return device
