"""Finding the robot's own parts: what stays the same while the ground passes."""

from collections.abc import Iterable

import cv2
import numpy as np

from weed_core.common.errors import WeedscoutError
from weed_core.detection.detections import FrameWindow
from weed_core.detection.region_of_interest import Parts
from weed_core.imaging.frame import Pixels
from weed_core.imaging.resize import fit_within

_SIDE_PX = 320
_MIN_VIEWS, _MAX_VIEWS = 8, 64
# Two pictures show other ground when this share of their fine detail has changed, by more grey
# levels than noise does.
_MIN_NOVELTY, _MIN_CHANGE = 0.15, 2.0
# A part changes less than this share of what the ground does.
_MAX_PART_CHANGE, _GROUND_QUANTILE = 0.4, 0.8
# In reduced pixels. The margin also covers a part that shakes.
_SPECK_PX, _MARGIN_PX = 3, 5


def find_parts(pictures: Iterable[Pixels]) -> tuple[Parts, Pixels]:
    """Also returns the first picture."""
    views: list[Pixels] = []
    first = None
    for pixels in pictures:
        first = pixels if first is None else first
        if pixels.shape != first.shape:
            raise WeedscoutError("the frames differ in size: take them all with the robot's camera")
        detail = _fine_detail(pixels)
        if all(_differ(detail, view) for view in views):
            views.append(detail)
        if len(views) == _MAX_VIEWS:
            break
    if first is None or len(views) < _MIN_VIEWS:
        raise WeedscoutError(
            f"the frames show {len(views)} different pieces of ground, and {_MIN_VIEWS} are "
            "needed: drive a few metres over soil or grass"
        )
    # Medians pass over the edge of a shadow or a leaf that crosses a part now and then.
    usual = np.median(views, axis=0)
    change = cv2.blur(np.median(np.abs(views - usual), axis=0), (3, 3))
    is_steady = change < _MAX_PART_CHANGE * np.quantile(change, _GROUND_QUANTILE)
    # A part's own edges flicker as it shakes, but unlike the ground's they do not average out.
    is_steady |= change < cv2.blur(np.abs(usual), (3, 3))
    parts = cv2.morphologyEx(is_steady.view("u1"), cv2.MORPH_OPEN, np.ones((_SPECK_PX,) * 2))
    parts = cv2.dilate(parts, np.ones((2 * _MARGIN_PX + 1,) * 2))
    # Parts reach in from the edge. What floats is ground that happened to look alike.
    regions = cv2.connectedComponents(np.pad(parts, 1, constant_values=1))[1]
    parts = (regions[1:-1, 1:-1] == regions[0, 0]).view("u1")
    return cv2.resize(parts, first.shape[1::-1]) > 0, first


def preview(pixels: Pixels, parts: Parts, window: FrameWindow) -> Pixels:
    """Parts are tinted magenta, and the other ground outside the window is dimmed."""
    x, y, width, height = window
    picture = pixels // 2
    picture[parts] += np.array([127, 0, 127], np.uint8)
    picture[y : y + height, x : x + width] = pixels[y : y + height, x : x + width]
    return cv2.rectangle(picture, window, (255, 255, 255), 2)


def _fine_detail(pixels: Pixels) -> Pixels:
    """Changing light moves it little."""
    grey = cv2.cvtColor(fit_within(pixels, _SIDE_PX), cv2.COLOR_BGR2GRAY).astype(np.float32)
    return grey - cv2.blur(grey, (3, 3))


def _differ(detail: Pixels, other: Pixels) -> bool:
    changed = np.abs(detail - other) > np.maximum(np.abs(detail + other), _MIN_CHANGE)
    return bool(changed.mean() > _MIN_NOVELTY)
