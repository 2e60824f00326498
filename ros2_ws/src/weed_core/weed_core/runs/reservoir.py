"""Files within a budget of disk space."""

import random
from pathlib import Path

from weed_core.common.files import write_atomically

_BLOCK_BYTES = 4096


class Reservoir:
    def __init__(self, budget_bytes: float) -> None:
        self._room = budget_bytes
        self._kept: list[tuple[Path, int]] = []
        self._offered = 0
        self._random = random.Random(0)

    def _add(self, path: Path, content: bytes) -> bool:
        """False when there is no room."""
        if (size := _size_of(content)) > self._room:
            return False
        write_atomically(path, content)
        self._kept.append((path, size))
        self._room -= size
        return True

    def sample(self, path: Path, content: bytes) -> bool:
        """When full, it swaps files so that the end of a drive has the same chance as its start."""
        self._offered += 1
        if self._random.randrange(self._offered) < len(self._kept):
            while self._kept and _size_of(content) > self._room:
                dropped, size = self._kept.pop(self._random.randrange(len(self._kept)))
                dropped.unlink(missing_ok=True)
                self._room += size
        return self._add(path, content)


def _size_of(content: bytes) -> int:
    """In whole blocks, and one more for the file's place on a contact sheet."""
    return (len(content) // _BLOCK_BYTES + 2) * _BLOCK_BYTES
