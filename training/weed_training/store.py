"""Photos decoded once, into a temporary file, so that memory does not grow with their number."""

import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from weed_core.cli.console import progress
from weed_core.errors import BadImageError, WeedscoutError
from weed_core.frame import Pixels
from weed_core.labelled import Example
from weed_core.photos import read_photo
from weed_core.resize import resize


def decode_all(examples: Sequence[Example], side: int, scratch: Path) -> Pixels:
    """(n, side, side, 3). Every unreadable photo is named in one error."""
    with tempfile.TemporaryFile(dir=scratch) as file:
        store = np.memmap(file, np.uint8, "w+", shape=(len(examples), side, side, 3))

    def decode(index: int) -> str | None:
        try:
            store[index] = resize(read_photo(examples[index].path), side, side)
        except BadImageError as error:
            return str(error)
        return None

    with ThreadPoolExecutor(4) as pool:
        outcomes = progress(pool.map(decode, range(len(examples))), "Reading", len(examples))
        if problems := [problem for problem in outcomes if problem]:
            raise WeedscoutError("\n".join(problems))
    return np.asarray(store)
