"""Photos and video files."""

from pathlib import Path

import cv2

from weed_core.common.errors import BadImageError, WeedscoutError
from weed_core.common.labels import as_unicode
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import find_photos, read_tagged_photo
from weed_core.sources.base import Source, refuse_large_frames

# OpenCV reports a damaged frame and the end of the file alike; this many in a row is the end.
_MAX_DAMAGED_FRAMES = 100
# Some containers only estimate their number of frames.
_LENGTH_TOLERANCE = 0.9


class PhotoSource(Source):
    live = False
    interval_ns = 500_000_000

    def __init__(self, path: Path) -> None:
        paths = find_photos(path)
        self.description = str(path)
        self.length = len(paths)
        self._remaining = enumerate(paths)

    def read(self) -> Frame | None:
        for index, path in self._remaining:
            pixels, tags = read_tagged_photo(path)
            stamp_ns = index * self.interval_ns
            return Frame(pixels, index, stamp_ns, str(path), is_photo=True, tags=tags)
        return None


class Video(Source):
    live = False

    def __init__(self, path: Path) -> None:
        self.description = str(path)
        # An absolute path keeps FFmpeg from reading "12:30.mp4" as a protocol.
        name = str(path.resolve())
        with path.open("rb") as file:
            if name != as_unicode(name):  # OpenCV would crash on it
                name = f"/dev/fd/{file.fileno()}"
            self._capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise WeedscoutError(f"cannot read {path}: not a photo or a video, or damaged")
        refuse_large_frames(self._capture, self.description)
        # OpenCV 4.11 turns a phone's video only when asked, and 4.6 turns it the wrong way.
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        is_turned = self._capture.get(cv2.CAP_PROP_ORIENTATION_META) in (90, 270)
        self._is_upside_down = is_turned and cv2.__version__.startswith("4.6.")
        self.length = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))) or None
        self.interval_ns = round(1e9 / max(self._capture.get(cv2.CAP_PROP_FPS), 1))
        self._index = -1
        self._stamp_ns = -1
        self._grabbed = False

    def read(self) -> Frame | None:
        if not (self._grabbed or self._grab()):
            return None
        self._grabbed = False
        decoded, pixels = self._capture.retrieve()
        if not decoded:
            raise BadImageError(f"frame {self._index} of {self.description} is damaged")
        if self._is_upside_down:
            pixels = cv2.rotate(pixels, cv2.ROTATE_180)
        position_ns = round(self._capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
        if position_ns <= self._stamp_ns:  # a raw stream has no times of its own
            position_ns = self._stamp_ns + self.interval_ns
        self._stamp_ns = position_ns
        is_last = self._index + 1 == self.length
        return Frame(pixels, self._index, position_ns, self.description, is_last=is_last)

    def close(self) -> None:
        self._capture.release()

    def _grab(self) -> bool:
        if not self._capture.isOpened():
            return False
        for damaged in range(_MAX_DAMAGED_FRAMES):
            if self._capture.grab():
                self._index += damaged + 1
                self._grabbed = True
                if damaged:
                    where = f"before frame {self._index} of {self.description}"
                    raise BadImageError(f"{damaged} damaged frame(s) {where}")
                return True
        self.close()
        if self.length and self._index + 1 < _LENGTH_TOLERANCE * self.length:
            raise BadImageError(
                f"{self.description} ends after {self._index + 1} of its {self.length} frames"
            )
        return False
