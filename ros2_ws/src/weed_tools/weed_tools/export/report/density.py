"""A layer's amounts as a picture in a few shades, with its legend."""

import io
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from weed_core.detection.colours import Rgb
from weed_core.runs.survey import Numbers
from weed_tools.export.grid import DensityGrid
from weed_tools.export.report.figures import css, data_url, figure, round_down

CLEAN = (255, 253, 245)
SHARE_LIMITS_PERCENT = [5.0, 10.0, 25.0, 50.0]
_MAX_LIMITS = 4


class DensityImage(NamedTuple):
    url: str
    legend: list[tuple[str, str]]  # a colour and what it stands for


def shade(grid: DensityGrid, amounts: Numbers, colour: Rgb) -> DensityImage:
    amounts = amounts * 100 if grid.field.of_tiles else amounts
    found = amounts[amounts > 0]
    limits = SHARE_LIMITS_PERCENT if grid.field.of_tiles else legend_limits(found)
    texts = [f"{figure(low)} to {figure(high)}" for low, high in pairwise(limits)]
    if limits:
        texts = [f"under {figure(limits[0])}", *texts, f"{figure(limits[-1])} or more"]
    elif len(found):
        texts = [" to ".join(dict.fromkeys(map(figure, (found.min(), found.max()))))]
    colours = [CLEAN, *_ramp(colour, len(texts))]

    # One plant in a cell of 1.0001 m² still reads as one a square metre.
    steps = np.where(amounts > 0, 1 + np.searchsorted(limits, amounts * 1.001), 0)
    codes = np.zeros(grid.shape, np.uint8)
    codes[grid.rows, grid.columns] = np.where(np.isnan(amounts), 0, 1 + steps)
    picture = Image.fromarray(codes)
    picture.putpalette(bytes(np.array([CLEAN, *colours], np.uint8)))
    picture.save(content := io.BytesIO(), "PNG", transparency=0)
    legend = list(zip(map(css, colours), ["none found", *texts], strict=True))
    return DensityImage(data_url(content.getvalue(), "png"), legend)


def legend_limits(found: Numbers) -> list[float]:
    """Round numbers, down from near the top: a single crowded cell does not set the scale."""
    limits: list[float] = []
    if len(found):
        limit, least = round_down(float(np.percentile(found, 98)) * 1.001), found.min() * 1.001
        while limit > least and len(limits) < _MAX_LIMITS:
            limits.insert(0, limit)
            limit = round_down(0.9 * limit)
    return limits


def _ramp(colour: Rgb, count: int) -> list[Rgb]:
    """From pale through the colour to dark, so that the order also shows in grey print."""
    middle = np.array(colour, float)
    stops = np.array([0.3 * middle + 0.7 * np.array(CLEAN), middle, 0.45 * middle])
    places = np.linspace(0, 1.4 if count < 4 else 2, count) if count > 1 else np.full(count, 0.3)
    channels = [np.interp(places, range(3), channel).astype(int).tolist() for channel in stops.T]
    return list(zip(*channels, strict=True))
