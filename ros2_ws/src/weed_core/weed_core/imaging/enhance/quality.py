"""Whether a picture is shadowed, overexposed or blurred.

The MSRECR paper switches on these defects without saying how they are recognised, so the
measures and limits here are ours.
"""

from dataclasses import dataclass

import cv2

from weed_core.imaging.frame import Pixels

DARK_LEVEL = 51
BRIGHT_LEVEL = 230
SHADOW_FRACTION = 0.25
OVEREXPOSED_FRACTION = 0.10
BLURRED_SHARPNESS = 0.05
# Shadows and glare leave plants to be found, until they take these shares of the frame.
_BLIND_DARK_FRACTION, _BLIND_BRIGHT_FRACTION = 0.8, 0.4
# What counts as dark for a detector that brightens its frames.
_BLACK_LEVEL = 8

_SAMPLED_ROWS = 48
_COARSE_STEP = 4


@dataclass(frozen=True)
class Quality:
    """All from 0 to 1. Sharpness is 0 for a smooth ramp and 1 for pixel noise."""

    brightness: float
    dark_fraction: float
    bright_fraction: float
    sharpness: float

    @property
    def overexposed(self) -> bool:
        return self.bright_fraction >= OVEREXPOSED_FRACTION

    @property
    def shadowed(self) -> bool:
        return self.dark_fraction >= SHADOW_FRACTION

    @property
    def blurred(self) -> bool:
        return self.sharpness < BLURRED_SHARPNESS

    @property
    def defects(self) -> list[str]:
        return [name for name in ("shadowed", "overexposed", "blurred") if getattr(self, name)]


def judge(pixels: Pixels) -> Quality:
    """Looks at evenly spaced rows only, so that every frame can afford it."""
    return Quality(*_exposure(pixels), sharpness=_sharpness(pixels, _row_step(pixels)))


def exposure_fault(pixels: Pixels, is_brightened: bool = True) -> str:
    """Empty unless plants could be missed."""
    _, dark_fraction, bright_fraction = _exposure(
        pixels, _BLACK_LEVEL if is_brightened else DARK_LEVEL
    )
    if dark_fraction >= _BLIND_DARK_FRACTION:
        return "dark"
    return "overexposed" if bright_fraction >= _BLIND_BRIGHT_FRACTION else ""


def _row_step(pixels: Pixels) -> int:
    return max(1, len(pixels) // _SAMPLED_ROWS)


def _exposure(pixels: Pixels, dark_level: int = DARK_LEVEL) -> tuple[float, float, float]:
    grey = cv2.cvtColor(pixels[:: _row_step(pixels)], cv2.COLOR_BGR2GRAY)
    dark = cv2.countNonZero((grey < dark_level).view("u1"))
    bright = cv2.countNonZero((grey > BRIGHT_LEVEL).view("u1"))
    return cv2.mean(grey)[0] / 255, dark / grey.size, bright / grey.size


def _sharpness(pixels: Pixels, row_step: int) -> float:
    """Change over one pixel against change over several, which contrast does not affect.

    Driving smears one direction only, so the worse direction counts.
    """
    height, width = (side - _COARSE_STEP for side in pixels.shape[:2])
    if min(height, width) < 1:
        return 0.0
    here = pixels[:height:row_step, :width]

    def change(down: int, right: int) -> float:
        return cv2.norm(here, pixels[down : down + height : row_step, right : right + width])

    ratio = min(
        change(1, 0) / max(change(_COARSE_STEP, 0), 1.0),
        change(0, 1) / max(change(0, _COARSE_STEP), 1.0),
    )
    ramp_ratio = 1 / _COARSE_STEP
    return min(1.0, max(0.0, (ratio - ramp_ratio) / (1 - ramp_ratio)))
