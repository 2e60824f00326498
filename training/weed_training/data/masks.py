"""Plant or soil, by colour, in a photo that shows one plant."""

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels

# On Lab's a channel, where grey is 128 and green is less. Between these limits the photo itself
# sets the threshold, which follows a colour cast but does not cut a photo that is all leaf.
_THRESHOLDS = (114, 124)
_SOFT_LEVELS = 4


def plant_mask(picture: Pixels) -> Pixels:
    """255 on the plant and 0 on the soil, with soft edges."""
    redness = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_BGR2Lab)[..., 1], (3, 3), 0)
    threshold = np.clip(cv2.threshold(redness, 0, 255, cv2.THRESH_OTSU)[0], *_THRESHOLDS)
    share = 0.5 + (threshold - redness.astype(np.float32)) / _SOFT_LEVELS
    return np.asarray(255 * share.clip(0, 1), np.uint8)
