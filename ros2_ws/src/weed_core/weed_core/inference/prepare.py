"""From a picture of a plant to the network's input. Training and the robot both call this."""

from weed_core.enhance import ENHANCERS
from weed_core.frame import Pixels
from weed_core.inference.metadata import NO_ENHANCEMENT
from weed_core.resize import resize


class Preparer:
    """Enhances after resizing, because blur radii are in pixels. Reuses its result array."""

    def __init__(self, size: int, enhancement: str) -> None:
        self.size = size
        self._enhance = None if enhancement == NO_ENHANCEMENT else ENHANCERS[enhancement]()

    def __call__(self, picture: Pixels) -> Pixels:
        square = resize(picture, self.size, self.size)
        return self._enhance(square) if self._enhance else square
