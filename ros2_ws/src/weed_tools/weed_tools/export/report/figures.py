"""Numbers, colours and pictures as a page holds them."""

import base64
import math
from datetime import datetime, timezone

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.detection.colours import Rgb, species_colour
from weed_tools.export.field_map import FieldMap

_M2_IN_HA = 10_000


def figure(value: float) -> str:
    """Three significant digits, or all before the point, and never an exponent."""
    if abs(value) >= 100:
        return f"{value:,.0f}".replace(",", "\N{NARROW NO-BREAK SPACE}")
    return np.format_float_positional(value + 0.0, 3, fractional=False, trim="-")


def area(area_m2: float) -> str:
    return f"{figure(area_m2)} m²" if area_m2 < _M2_IN_HA else f"{figure(area_m2 / _M2_IN_HA)} ha"


def length(length_m: float) -> str:
    return f"{figure(100 * length_m)} cm" if 0 < length_m < 1 else f"{figure(length_m)} m"


def moment(time_s: float, pattern: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return datetime.fromtimestamp(time_s, timezone.utc).strftime(pattern)


def round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value * (1 + 1e-9)))
    return power * max(step for step in (1, 2, 5) if step * power <= value * (1 + 2e-9))


def colours_of(field: FieldMap) -> list[Rgb]:
    """For each kind. A suspect has its species' colour."""
    taken: dict[str, Rgb] = {}
    for label, role in field.kinds:
        taken.setdefault(label, species_colour(label, role, taken.values()))
    return [taken[label] for label, _ in field.kinds]


def css(colour: tuple[int, ...]) -> str:
    return f"#{bytes(colour).hex()}"


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def jpeg_url(pixels: NDArray[np.uint8]) -> str:
    return data_url(
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes(), "jpeg"
    )
