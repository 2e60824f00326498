"""Photos decoded once, into a temporary file, so that memory does not grow with their number."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from weed_core.imaging.frame import Pixels


class PictureStore:
    """Square pictures. Read by position, not mapped, so that forked loaders can share it."""

    def __init__(self, side: int, folder: Path) -> None:
        self.side = side
        self._offsets: list[int] = []
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, picture: Pixels) -> None:
        self._offsets.append(self._file.tell())
        self._file.write(picture.tobytes())
        self._file.flush()

    def remove(self, indices: list[int]) -> None:
        self._offsets = np.delete(self._offsets, indices).tolist()

    def __len__(self) -> int:
        return len(self._offsets)

    def __getitem__(self, index: int) -> Pixels:
        length = self.side * self.side * 3
        content = os.pread(self._file.fileno(), length, self._offsets[index])
        return np.frombuffer(content, np.uint8).reshape(self.side, self.side, 3)

    def __iter__(self) -> Iterator[Pixels]:
        return map(self.__getitem__, range(len(self)))
