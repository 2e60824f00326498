"""How much greener than the soil each pixel is, whatever the light."""

from typing import NamedTuple

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels

# Greenness is _LEVELS (G - (0.4 B + 0.6 R) / gain) / (G + light). The gain brings the soil to 0,
# which removes a colour cast. The light follows the brightness nearby, so a leaf in shade is as
# green as in sun, while the noise of a dark crack stays small.
_BLUE, _RED, _LEVELS = 0.4, 0.6, 400
_LIGHT_SHARE, _MIN_LIGHT = 0.7, 16
_SAMPLE_STEP, _LIGHT_SAMPLES = 7, 7
# Soil is the least green quarter of a frame. One that needs a lower gain is full of leaves.
_SOIL_QUANTILE = 0.25
_GAINS = (0.88, 1.3)
# Straw has so little blue that it would pass for green, but it has more red than any leaf.
_MAX_RED = 0.9


class Greenness(NamedTuple):
    levels: Pixels
    unlike_straw: Pixels  # 0 where a pixel is too red for a leaf
    grey_level: float  # what a grey stone gets: on red earth, well above 0
    noise: float  # the usual difference in level between neighbouring pixels


def measure_greenness(pixels: Pixels) -> Greenness:
    blue, green, red = cv2.split(pixels)
    others = cv2.addWeighted(blue, _BLUE, red, _RED, 0)
    some_green, some_others = (
        channel[::_SAMPLE_STEP, ::_SAMPLE_STEP].astype(np.float32) for channel in (green, others)
    )
    gains = ((some_others + 1) / (some_green + 1)).ravel()
    rank = int((1 - _SOIL_QUANTILE) * gains.size)
    gain = min(max(float(np.partition(gains, rank)[rank]), _GAINS[0]), _GAINS[1])
    light = _MIN_LIGHT + _LIGHT_SHARE * cv2.blur(some_green, (_LIGHT_SAMPLES, _LIGHT_SAMPLES))

    excess = cv2.addWeighted(green, 1, others, -1 / gain, 0)
    lights = cv2.resize(light.astype(np.uint8), pixels.shape[1::-1])
    brightness = cv2.addWeighted(green, 0.5, lights, 0.5, 0)  # halved, to fit in a byte
    levels = cv2.divide(excess, brightness, scale=_LEVELS / 2)
    unlike_straw = cv2.addWeighted(green, gain * _MAX_RED, red, -1, 0)
    return Greenness(
        levels, unlike_straw, _LEVELS * (1 - 1 / gain) / (1 + _LIGHT_SHARE), _noise(levels)
    )


def above(levels: Pixels, level: float) -> Pixels:
    return cv2.threshold(levels, level, 255, cv2.THRESH_BINARY)[1]


def _noise(levels: Pixels) -> float:
    pairs = levels.ravel()[: levels.size // 2 * 2].reshape(-1, 2)[:: _SAMPLE_STEP**2]
    if not len(pairs):
        return 0.0
    # The median, in a fifth of np.median's time.
    steps = np.abs(pairs[:, 0].astype(np.int16) - pairs[:, 1])
    middle = np.bincount(steps).cumsum().searchsorted([(len(steps) + 1) // 2, len(steps) // 2 + 1])
    return float(middle.sum() / 2)
