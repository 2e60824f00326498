"""Photos decoded once, into a temporary file, so that memory does not grow with their number."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from weed_core.cli.console import progress
from weed_core.errors import BadImageError, WeedscoutError
from weed_core.frame import Pixels
from weed_core.labelled import Example
from weed_core.parallel import map_photos
from weed_core.photos import read_photo
from weed_core.resize import resize


def decode_all(examples: Sequence[Example], side: int, scratch: Path) -> Pixels:
    """(n, side, side, 3). Every unreadable photo is named in one error."""
    with tempfile.TemporaryFile(dir=scratch) as file:
        store = np.memmap(file, np.uint8, "w+", shape=(len(examples), side, side, 3))

    def decode(index: int) -> None:
        store[index] = resize(read_photo(examples[index].path), side, side)

    problems: list[BadImageError] = []
    for _ in map_photos(decode, progress(range(len(examples)), "Reading"), problems.append):
        pass
    if problems:
        raise WeedscoutError("\n".join(map(str, problems)))
    return np.asarray(store)
