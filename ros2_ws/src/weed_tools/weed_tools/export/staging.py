"""For libraries that write to a path: the file appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from weed_core.common.files import sync

# What SQLite and GDAL keep beside a file. Left over, they would be applied to the new one.
_COMPANIONS = ("-wal", "-shm", "-journal", ".aux.xml", ".ovr")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.absolute().with_name(f".{os.getpid()}.partial{path.suffix.lower()}")
    try:
        partial.unlink(missing_ok=True)
        yield partial
        sync(partial)
        if path.exists():
            for ending in _COMPANIONS:
                Path(f"{path}{ending}").unlink(missing_ok=True)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
