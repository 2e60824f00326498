"""Whether a camera is in focus, whatever its pictures' brightness and noise.

Sharp ground has nearly as much contrast in fine detail as in coarse. Noise looks like fine detail
too, but changes from frame to frame, so only what two frames share is counted.
"""

import math

import cv2
import numpy as np

from weed_core.imaging.frame import Pixels
from weed_core.tracking.motion import MotionMeter

SHARP_FROM = 0.3

_PIXELS, _MIN_SIDE = 640 * 360, 50
_COARSE, _FINE = (0.015, 0.04), (0.1, 0.18)  # cycles for each pixel, at that size
# As power. Rounding to whole grey levels leaves this much detail in a picture that has none.
_LEAST_DETAIL = 0.03
# So much more noise than detail still averages out over a frame.
_MAX_NOISE_RATIO = 10.0


def focus_score(first: Pixels, second: Pixels) -> float | None:
    """From two frames in a row. None where noise, movement or bare ground hide the answer."""
    motion = MotionMeter(first)(second)
    scale = min(1.0, math.sqrt(_PIXELS / (first.shape[0] * first.shape[1])))
    right, down = (round(scale * step) if motion.is_sure else 0 for step in motion.shift)
    one = _shared_part(first, scale, -right, -down)
    other = _shared_part(second, scale, right, down)
    if min(one.shape) < _MIN_SIDE:
        return None
    is_standing = motion.is_sure and not (right or down)
    # Driving smears one direction only, so the worse direction counts.
    scores = _along_rows(one, other, is_standing), _along_rows(one.T, other.T, is_standing)
    worst = min((score for score in scores if score is not None), default=math.inf)
    return None if None in scores and worst >= SHARP_FROM else worst


def _shared_part(pixels: Pixels, scale: float, right: int, down: int) -> Pixels:
    grey: Pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY).astype(np.float32)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    height, width = grey.shape
    return grey[max(0, down) : height + min(0, down), max(0, right) : width + min(0, right)]


def _along_rows(one: Pixels, other: Pixels, is_standing: bool) -> float | None:
    length: int = one.shape[1]
    window, cycles = np.hanning(length), np.fft.rfftfreq(length)
    a, b = (np.fft.rfft((p - p.mean(axis=1, keepdims=True)) * window) for p in (one, other))

    def power(products: Pixels, band: tuple[float, float]) -> float:
        return float(products[:, (cycles >= band[0]) & (cycles <= band[1])].real.mean()) / length

    shared = a * b.conj()
    fine, with_noise = power(shared, _FINE), power(a * a.conj(), _FINE)
    # Along a row of sharp ground, power falls about in proportion to the frequency.
    ideal = power(shared, _COARSE) * sum(_COARSE) / sum(_FINE)
    enough = SHARP_FROM**2 * ideal
    if enough < max(_LEAST_DETAIL, (with_noise - fine) / _MAX_NOISE_RATIO):
        return None
    if fine < enough <= with_noise and not is_standing:  # the frames may only fit badly
        return None
    return math.sqrt(max(0.0, fine) / ideal)
