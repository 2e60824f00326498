"""MSRECR, from "Real time weed identification with enhanced MobileViT model for mobile devices".

    G_i = L blurred with sigma 2^i, i = 0..4      R = sum of w_i (G_i - G_i+s)
    E = L + alpha R (1 - gamma L)                 C = beta S / (S + K)

Where the paper is silent we read L as luma, s as 1 (five scales, four weights), S as HSV
saturation, beta as the middle of its range, and C as a gain on chroma:

    output = E + (1 + C) (input - L)

What this adds to the input holds no detail finer than sigma 1, so it is worked out at half size.
"""

import cv2
import numpy as np

from weed_core.imaging.enhance.buffers import Buffers
from weed_core.imaging.enhance.quality import Quality, judge
from weed_core.imaging.frame import Pixels

ALPHA_NORMAL, ALPHA_SHADOWED, ALPHA_OVEREXPOSED = 0.5, 0.65, 0.35
BAND_WEIGHTS = (0.5, 0.25, 0.125, 0.0625)
BAND_WEIGHTS_BLURRED = (0.65, *BAND_WEIGHTS[1:])
GAMMA, BETA, K = 0.5, 0.3, 1.2

_SATURATION = 1 - np.arange(256, dtype=np.float32) / 255
# Indexed by 255 * min(B, G, R) / max(B, G, R).
_CHROMA_GAIN = BETA * _SATURATION / (_SATURATION + K)
# The signed correction travels in a byte, in half grey levels around this zero.
_ZERO, _STEPS_PER_LEVEL = 128, 2


class Msrecr:
    def __init__(self) -> None:
        self._into = Buffers()

    def __call__(self, pixels: Pixels) -> Pixels:
        into = self._into
        half = into("half", cv2.resize, pixels, _halved(pixels))
        correction = self._correction(half, judge(pixels))
        correction = into("full", cv2.resize, correction, pixels.shape[1::-1])
        step = 1 / _STEPS_PER_LEVEL
        # The 0.01 keeps half levels from rounding to even, which would band smooth areas.
        return into("out", cv2.addWeighted, pixels, 1, correction, step, 0.01 - _ZERO * step)

    def _correction(self, half: Pixels, quality: Quality) -> Pixels:
        """(E - L) + C (input - L) for each channel."""
        into = self._into
        planes = [into(channel, cv2.extractChannel, half, channel) for channel in range(3)]
        luma = into("luma", cv2.cvtColor, half, cv2.COLOR_BGR2GRAY)
        response = self._response(luma, quality)
        damping = into("damping", cv2.addWeighted, luma, -GAMMA, luma, 0, 255)
        lift = into("lift", cv2.multiply, response, damping, scale=1 / 255, dtype=cv2.CV_32F)
        gain = self._chroma_gain(planes)
        for channel, plane in enumerate(planes):
            chroma = into("chroma", cv2.subtract, plane, luma, dtype=cv2.CV_32F)
            cv2.multiply(chroma, gain, chroma)
            steps = _STEPS_PER_LEVEL
            planes[channel] = into(
                channel, cv2.addWeighted, chroma, steps, lift, steps, _ZERO, dtype=cv2.CV_8U
            )
        return into("correction", cv2.merge, planes)

    def _response(self, luma: Pixels, quality: Quality) -> Pixels:
        """alpha R. Halving i + 1 times and enlarging again blurs with about sigma 2^i."""
        into = self._into
        alpha = _alpha(quality)
        weights = BAND_WEIGHTS_BLURRED if quality.blurred else BAND_WEIGHTS
        # Each G_i is the centre of one band and the surround of the one before.
        shares = [
            alpha * (w - finer) for w, finer in zip((*weights, 0), (0, *weights), strict=True)
        ]
        levels = [into("G0", cv2.add, luma, 0, dtype=cv2.CV_32F)]
        for i in range(1, len(shares)):
            levels.append(into(("G", i), cv2.resize, levels[-1], _halved(levels[-1])))
        total = levels.pop()
        total *= shares.pop()
        for i, level in reversed(list(enumerate(levels))):
            total = into(("sum", i), cv2.resize, total, level.shape[::-1])
            cv2.scaleAdd(level, shares[i], total, total)
        return total

    def _chroma_gain(self, planes: list[Pixels]) -> Pixels:
        into = self._into
        blue, green, red = planes
        lowest = into("lowest", cv2.min, blue, green)
        highest = into("highest", cv2.max, blue, green)
        cv2.min(lowest, red, lowest)
        cv2.max(highest, red, highest)
        cv2.divide(lowest, highest, lowest, scale=255)
        return into("gain", cv2.LUT, lowest, _CHROMA_GAIN)


def _alpha(quality: Quality) -> float:
    # With both defects the gentler setting wins, since a boost clips highlights further.
    if quality.overexposed:
        return ALPHA_OVEREXPOSED
    return ALPHA_SHADOWED if quality.shadowed else ALPHA_NORMAL


def _halved(pixels: Pixels) -> tuple[int, int]:
    return (pixels.shape[1] + 1) // 2, (pixels.shape[0] + 1) // 2
