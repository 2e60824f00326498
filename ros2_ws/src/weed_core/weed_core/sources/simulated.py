"""A camera that drives over the drawn field."""

import time

import numpy as np

from weed_core.imaging.drawn_field import draw_field
from weed_core.imaging.frame import Frame
from weed_core.sources.base import ClockNs, Source

_FRAME_HEIGHTS_PER_S = 0.5


class SimulatedCamera(Source):
    description = "a SIMULATED field"
    live = True

    def __init__(self, width: int, height: int, fps: float, clock_ns: ClockNs) -> None:
        strip = draw_field(width, height).pixels
        self._loop = np.vstack([strip, strip[:height]])
        self._loop_height, self._height = len(strip), height
        self._fps = fps
        self._clock_ns = clock_ns
        self._index = -1
        self._start_s = 0.0

    def read(self) -> Frame:
        if self._index < 0:
            self._start_s = time.monotonic()
        # Like a real camera it keeps its own time: a late reader misses frames.
        self._index = max(self._index + 1, int((time.monotonic() - self._start_s) * self._fps))
        elapsed_s = self._index / self._fps
        time.sleep(max(0.0, self._start_s + elapsed_s - time.monotonic()))
        top = -round(elapsed_s * _FRAME_HEIGHTS_PER_S * self._height) % self._loop_height
        return Frame(self._loop[top : top + self._height], self._index, self._clock_ns())
