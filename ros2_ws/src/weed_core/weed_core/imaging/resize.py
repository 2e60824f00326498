"""The one way that pictures change size, in training and on the robot."""

import cv2

from weed_core.imaging.frame import Pixels


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    """Halving first keeps out aliasing, as INTER_AREA would at several times the cost."""
    while pixels.shape[1] > 2 * width and pixels.shape[0] > 2 * height:
        half_height, half_width = pixels.shape[0] // 2, pixels.shape[1] // 2
        # An exact factor of two takes OpenCV's fastest path.
        pixels = cv2.resize(pixels[: 2 * half_height, : 2 * half_width], (half_width, half_height))
    return cv2.resize(pixels, (width, height))


def fit_within(pixels: Pixels, longest_side: int) -> Pixels:
    """A new picture of the same shape, reduced where it is larger than `longest_side`."""
    height, width = pixels.shape[:2]
    scale = min(1.0, longest_side / max(height, width))
    return resize(pixels, max(1, round(width * scale)), max(1, round(height * scale)))
