"""The whole frames that a run keeps, with nothing drawn on them, to tap and to train on."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from weed_core.common.run_files import FRAME_SAMPLES
from weed_core.imaging.frame import Frame
from weed_core.imaging.photos import as_jpeg
from weed_core.runs.reservoir import Reservoir

JPEG_QUALITY = 92
# After each so many, one more is passed over between two that are taken. Few would stay anyway.
_SLOWER_EVERY = 40


class FrameSampler:
    """It compresses on a thread of its own, since that takes as long as detecting."""

    def __init__(self, run: Path, budget_mb: float) -> None:
        self._folder, self._reservoir = run / FRAME_SAMPLES, Reservoir(1e6 * budget_mb)
        self._worker = ThreadPoolExecutor(1)
        self._saving: tuple[Future[None], Frame] | None = None
        self._taken = self._passed = 0

    def offer(self, frame: Frame) -> None:
        """Raises OSError if the frame before cannot be saved."""
        self._passed += 1
        if self._passed > self._taken // _SLOWER_EVERY:
            self._taken, self._passed = self._taken + 1, 0
            self.finish()
            self._saving = self._worker.submit(self._save, frame), frame

    def finish(self) -> None:
        if self._saving:
            (saved, frame), self._saving = self._saving, None
            if saved.exception():  # That may be long ago, and the disk well again.
                self._save(frame)

    def _save(self, frame: Frame) -> None:
        path = self._folder / f"{frame.index:06d}.jpg"
        self._reservoir.sample(path, as_jpeg(frame.pixels, JPEG_QUALITY))
