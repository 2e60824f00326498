"""Sources that OpenCV captures live, and reopens when they are lost."""

import re
import time
from abc import abstractmethod

import cv2

from weed_core.common.errors import BadImageError, SourceLostError, WeedscoutError
from weed_core.imaging.frame import Frame
from weed_core.sources.base import ClockNs, Source, refuse_large_frames

_TIMEOUT_MS = 3000
_MAX_DAMAGED_IN_A_ROW = 10
_TO_BGR = " ! videoconvert ! video/x-raw,format=BGR "


class LiveCapture(Source):
    live = True

    def __init__(self, description: str, clock_ns: ClockNs = time.time_ns) -> None:
        self.description = hide_secrets(description)
        self._clock_ns = clock_ns
        self._capture: cv2.VideoCapture | None = None
        self._index = -1
        self._damaged_in_a_row = 0

    def read(self) -> Frame:
        capture = self._capture = self._capture or self._open()
        if self._damaged_in_a_row >= _MAX_DAMAGED_IN_A_ROW or not capture.grab():
            self.close()
            raise SourceLostError(f"{self.description} sends no frames")
        # Stamped before decoding, which takes milliseconds.
        stamp_ns = self._clock_ns() - self._age_ns(capture)
        self._index += 1
        try:
            decoded, pixels = capture.retrieve()
        except cv2.error:  # OpenCV 4 raises on an empty MJPEG buffer
            decoded = False
        self._damaged_in_a_row = 0 if decoded else self._damaged_in_a_row + 1
        if not decoded:
            raise BadImageError(f"{self.description} sent a damaged frame")
        if pixels.ndim == 2:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
        return Frame(pixels, self._index, stamp_ns)

    def close(self) -> None:
        if self._capture:
            self._capture.release()
        self._capture, self._damaged_in_a_row = None, 0

    @abstractmethod
    def _open(self) -> cv2.VideoCapture:
        """An open capture, or SourceLostError."""

    def _age_ns(self, capture: cv2.VideoCapture) -> int:
        """How long ago the frame that was just grabbed was taken, where the device says."""
        return 0


class NetworkStream(LiveCapture):
    def __init__(self, url: str, clock_ns: ClockNs = time.time_ns) -> None:
        super().__init__(url, clock_ns)
        self._url = url

    def _open(self) -> cv2.VideoCapture:
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _TIMEOUT_MS]
        timeouts += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, _TIMEOUT_MS]
        capture = cv2.VideoCapture(self._url, cv2.CAP_FFMPEG, timeouts)
        if not capture.isOpened():
            raise SourceLostError(f"cannot open {self.description}: check its address and login")
        refuse_large_frames(capture, self.description)
        return capture


class GStreamerPipeline(LiveCapture):
    def __init__(self, pipeline: str, clock_ns: ClockNs = time.time_ns) -> None:
        if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
            raise WeedscoutError(
                "this OpenCV has no GStreamer: use Ubuntu's python3-opencv instead of PyPI's"
            )
        super().__init__(pipeline, clock_ns)
        # OpenCV converts nothing: NV12 would pass for a tall grey picture.
        self._pipeline = re.sub(r"(?=!\s*appsink)", _TO_BGR, pipeline)

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(self._pipeline, cv2.CAP_GSTREAMER)
        if not capture.isOpened():
            raise SourceLostError(f"cannot start the GStreamer pipeline {self.description}")
        refuse_large_frames(capture, self.description)
        return capture


def hide_secrets(text: str) -> str:
    """Without the logins that URLs and GStreamer properties carry."""
    text = re.sub(r"(?<=://)\S*@", "***@", text)
    return re.sub(r"(?i)((?:pw|pwd|pass\w*|token|key|auth)=)[^\s&]+", r"\1***", text)
