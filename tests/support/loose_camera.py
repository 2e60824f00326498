"""python -m tests.support.loose_camera PROGRAM…: its V4L2 camera drives over the drawn field."""

import runpy
import sys
import time
from pathlib import Path
from unittest.mock import patch

from weed_core.common.process import configure_libraries

WIDTH, HEIGHT, FPS = 640, 360, 10


class Capture:
    """Stands where OpenCV's capture would, and works while its device is there."""

    def __init__(self):
        from weed_core.sources.simulated import SimulatedCamera

        self._field, self._values = SimulatedCamera(WIDTH, HEIGHT, FPS, time.time_ns), {}

    def open(self, device, backend):
        self._device = Path(device)
        return self

    def isOpened(self):  # noqa: N802
        return self._device.exists()

    def set(self, control, value):
        self._values[control] = value
        return True

    def get(self, control):
        return self._values.get(control, -1)

    def grab(self):
        self._pixels = self._field.read().pixels
        return self.isOpened()

    def retrieve(self):
        return True, self._pixels.copy()

    def release(self):
        pass


if __name__ == "__main__":
    configure_libraries()
    _, *sys.argv = sys.argv
    with patch("cv2.VideoCapture", Capture().open):
        runpy.run_path(sys.argv[0], run_name="__main__")
