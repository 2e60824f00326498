"""Keeping the robot's own parts out of the picture.

Every stage works on the largest rectangle that they leave, as if the camera showed no more. So
its edge cuts plants and ends the seen ground just as the frame's edge does.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError
from weed_core.detection.detections import Detections, FrameWindow
from weed_core.imaging.frame import Pixels
from weed_core.imaging.photos import read_photo

Parts = NDArray[np.bool_]  # for each pixel, whether it shows the robot

MASK_DESCRIPTION = "A picture that marks the robot's own parts in the frame; empty for none."
# Soft brushes and JPEG leave levels that are neither black nor white.
_BLACK_BELOW, _WHITE_FROM, _MIN_PURE_SHARE = 40, 215, 0.95
_MIN_MAGENTA_LEAD = 130  # of red and blue over green, far beyond any soil or leaf
_MIN_WINDOW_SHARE = 0.2
_WHITE = (255, 255, 255)  # a layer that is transparent but for the parts is a mask too


class RegionOfInterest:
    """Without a file it changes nothing."""

    def __init__(self, name: str = "") -> None:
        self.name, self.share = name, 1.0
        self.window: FrameWindow | None = None
        if name:
            try:
                self.parts = _marked(read_photo(Path(name).expanduser(), _WHITE))
                self.window = clear_window(self.parts)
            except WeedscoutError as error:
                raise WeedscoutError(f"cannot use the mask {name}: {error}") from None
            self.share = self.window.width * self.window.height / self.parts.size

    def crop(self, pixels: Pixels) -> Pixels:
        if not self.window:
            return pixels
        if pixels.shape[:2] != self.parts.shape:
            mask, frame = (f"{p.shape[1]}x{p.shape[0]}" for p in (self.parts, pixels))
            raise WeedscoutError(
                f"the mask {self.name} is {mask} and the frame is {frame}: "
                "make the mask from this camera's frames, at this size"
            )
        x, y, width, height = self.window
        return pixels[y : y + height, x : x + width]

    def from_frame(self, box: list[int]) -> list[int]:
        return [box[0] - self.window.x, box[1] - self.window.y, *box[2:]] if self.window else box

    def to_frame(self, detections: Detections) -> Detections:
        if not self.window:
            return detections
        boxes = detections.boxes + np.array([*self.window[:2], 0, 0], np.int32)
        return replace(detections, boxes=boxes, window=self.window, outlined=self.window)


def clear_window(parts: Parts) -> FrameWindow:
    """The largest rectangle without a part."""
    width = parts.shape[1]
    columns, best = np.arange(width), FrameWindow(0, 0, 0, 0)
    # For each pixel of a row: the clear column that stands on it, and how far it can be widened.
    heights, lefts, rights = np.zeros((3, width), int) + np.array([[0], [0], [width]])
    for bottom, row in enumerate(parts, 1):
        starts = np.maximum.accumulate(np.where(row, columns + 1, 0))
        ends = np.minimum.accumulate(np.where(row, columns, width)[::-1])[::-1]
        heights = np.where(row, 0, heights + 1)
        lefts = np.where(row, 0, np.maximum(lefts, starts))
        rights = np.where(row, width, np.minimum(rights, ends))
        at = (heights * (rights - lefts)).argmax()
        left, right, height = int(lefts[at]), int(rights[at]), int(heights[at])
        if height * (right - left) > best.width * best.height:
            best = FrameWindow(left, bottom - height, right - left, height)
    if best.width * best.height < _MIN_WINDOW_SHARE * parts.size:
        raise WeedscoutError(
            f"the robot's parts leave no clear rectangle of {_MIN_WINDOW_SHARE:.0%} of the frame; "
            "in a mask they are black on white, or magenta on a photo"
        )
    return best


def _marked(picture: Pixels) -> Parts:
    blue, green, red = picture.transpose(2, 0, 1)
    is_magenta = np.minimum(blue, red).astype(np.int16) - green >= _MIN_MAGENTA_LEAD
    is_pure = is_magenta | (green < _BLACK_BELOW) | (green >= _WHITE_FROM)
    if is_pure.mean() >= _MIN_PURE_SHARE:
        return np.asarray(picture.min(axis=2) < 128)
    if not is_magenta.any():
        raise WeedscoutError("paint the robot's parts black on white, or magenta on a photo")
    return np.asarray(is_magenta)
