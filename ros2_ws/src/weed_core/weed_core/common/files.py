"""Writing files so that an interruption leaves the old one or the new one, never half."""

import atexit
import os
import tempfile
import threading
from collections.abc import Iterable
from itertools import count
from pathlib import Path


def write_atomically(
    path: Path, content: bytes | memoryview, durably: bool = False, mode: int = 0o666
) -> None:
    """`durably` also holds through a power cut, and waits for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{threading.get_native_id()}.partial")
    try:
        partial.touch(mode)
        partial.write_bytes(content)
        if durably:
            sync(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if durably:
        sync(path.parent)


def temporary_file(text: str, suffix: str) -> Path:
    """Lasts as long as this process."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=suffix, delete=False) as file:
        file.write(text)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)


def sync(path: Path) -> None:
    """A file's content, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def first_among(paths: Iterable[Path], others: Iterable[Path]) -> Path | None:
    """By the file itself: links, mounts and a disk that ignores letter case give it many names."""

    def by_identity(files: Iterable[Path]) -> dict[tuple[int, int], Path]:
        found = ((file.stat(), file) for file in files if file.exists())
        return {(about.st_dev, about.st_ino): file for about, file in found}

    existing = by_identity(paths)
    taken = by_identity(others) if existing else {}
    return next((path for identity, path in existing.items() if identity in taken), None)


def fresh_folder(path: Path) -> Path:
    """Creates the first of path, path-2, path-3 and so on that is missing or empty."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = path if number == 1 else Path(f"{path.resolve()}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            if number > 1 or not is_empty_folder(folder):
                continue
        break
    return folder


def is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())
