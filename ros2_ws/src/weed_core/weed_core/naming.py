"""Naming photo files that each show one plant."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from weed_core.errors import BadImageError
from weed_core.frame import Pixels
from weed_core.inference.classifier import Classifier, Name
from weed_core.parallel import map_photos
from weed_core.photos import read_photo


def name_photos(
    classifier: Classifier, paths: Iterable[Path], report: Callable[[BadImageError], None]
) -> Iterator[tuple[Path, Name]]:
    """Unreadable photos are reported and left out."""
    awaiting_name: deque[Path] = deque()

    def pictures() -> Iterator[Pixels]:
        for path, pixels in map_photos(read_photo, paths, report):
            awaiting_name.append(path)
            yield pixels

    for name in classifier.name(pictures()):
        yield awaiting_name.popleft(), name
