"""The photos and runs on offer. A request names one by a key, and never by its path."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from weed_core.common.errors import WeedscoutError
from weed_core.common.files import write_atomically
from weed_core.common.run_files import FRAME_SAMPLES, RUN_FILE
from weed_core.imaging.photos import find_photos
from weed_tools.page.tap_book import TapBook

_BROWSED_RUNS, _MAX_LISTED_RUNS = 2, 100


def key_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def photos_of(place: Path) -> list[Path]:
    """A run's whole frames, or the photos in any other folder."""
    if not (place / RUN_FILE).is_file():
        return find_photos(place)
    if not (frames := _frames_of(place)):
        raise WeedscoutError(
            f"{place} has kept no whole frames: scan its recording again, or give the photos"
        )
    return frames


def runs_in(folder: Path) -> list[Path]:
    """The newest first."""
    descriptions = sorted(folder.glob(f"*/{RUN_FILE}"), key=lambda path: -path.stat().st_mtime_ns)
    return [path.parent for path in descriptions[:_MAX_LISTED_RUNS]]


class Gallery:
    """Photos that stay where they are, and any others that the taps lie on."""

    def __init__(self, book: TapBook, photos: Iterable[Path] = ()) -> None:
        self._book = book
        self._photos = [Path(os.path.abspath(path)) for path in photos]  # noqa: PTH100
        self._by_key: dict[str, Path] = {}

    def listed(self) -> list[Path]:
        paths = [*self._offered(), *(tap.path for tap in self._book.taps())]
        self._by_key = by_key = {key_of(path): path for path in paths}
        return [*by_key.values()]

    def find(self, key: str) -> Path:
        if key not in self._by_key:
            self.listed()
        if not (path := self._by_key.get(key)):
            raise WeedscoutError("that photo is no longer there")
        return path

    def hold(self, path: Path) -> Path:
        """Call it before reading a listed photo."""
        return path

    def _offered(self) -> list[Path]:
        return self._photos


class RobotGallery(Gallery):
    """Runs thin out their frames and get deleted, so a frame is copied when it is first used."""

    def __init__(self, book: TapBook, runs: Callable[[], list[Path]]) -> None:
        super().__init__(book)
        self.folder, self._runs = book.folder / "photos", runs
        self._originals: dict[Path, Path] = {}

    def add(self, jpeg: bytes) -> Path:
        path = self._copy_of(time.time(), f"frozen-{hashlib.sha256(jpeg).hexdigest()[:8]}.jpg")
        write_atomically(path, jpeg, durably=True)
        return path

    def hold(self, path: Path) -> Path:
        if not path.exists() and (original := self._originals.get(path)):
            write_atomically(path, original.read_bytes(), durably=True)
        return path

    def _offered(self) -> list[Path]:
        originals = {}
        for frame in (frame for run in self._runs()[:_BROWSED_RUNS] for frame in _frames_of(run)):
            with suppress(FileNotFoundError):
                originals[self._copy_of(frame.stat().st_mtime, frame.name)] = frame
        self._originals = originals
        return sorted({*originals, *self.folder.glob("[!.]*.jpg")})

    def _copy_of(self, time_s: float, name: str) -> Path:
        return self.folder / f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(time_s))}-{name}"


def _frames_of(run: Path) -> list[Path]:
    return sorted((run / FRAME_SAMPLES).glob("[!.]*.jpg"))
