"""From a picture of a plant to the network's input. Training and the robot both call this."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from weed_core.imaging.enhance import ENHANCERS
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import resize
from weed_core.inference.metadata import NO_ENHANCEMENT

# Larger batches are no faster on a CPU, and their memory is never given back. It is even,
# so that both looks at a plant share a batch.
BATCH_SIZE = 32


class Preparer:
    """Enhances after resizing, because blur radii are in pixels. Reuses its result array."""

    def __init__(self, size: int, enhancement: str) -> None:
        self.size = size
        self._enhance = None if enhancement == NO_ENHANCEMENT else ENHANCERS[enhancement]()

    def __call__(self, picture: Pixels) -> Pixels:
        square = resize(picture, self.size, self.size)
        return self._enhance(square) if self._enhance else square

    def batches(self, pictures: Iterable[Pixels], most: int = BATCH_SIZE) -> Iterator[Pixels]:
        """New arrays of (n, size, size, 3), holding one full-size picture at a time."""
        remaining = iter(pictures)
        while True:
            batch, filled = np.empty((most, self.size, self.size, 3), np.uint8), 0
            for picture in islice(remaining, most):
                batch[filled] = self(picture)
                filled += 1
            if not filled:
                return
            yield batch[:filled]
