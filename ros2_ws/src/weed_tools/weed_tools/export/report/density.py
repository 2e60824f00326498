"""A layer as a picture in a few shades, with its legend. A shade means the same in every report."""

import io
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image

from weed_core.detection.colours import Rgb
from weed_core.runs.survey import Numbers
from weed_tools.export.field_map import WHOLLY_SEEN, Indices, Mask
from weed_tools.export.grid import DensityGrid
from weed_tools.export.report.figures import css, data_url, figure

CLEAN = (255, 253, 245)
DENSITY_LIMITS = [2.0, 5.0, 20.0, 50.0]
SHARE_LIMITS_PERCENT = [5.0, 10.0, 25.0, 50.0]
_DOUBTFUL, _DOUBTFUL_TEXT = (150, 122, 200), "unknown or suspected plants"
_NOT_MEASURED = (170, 176, 183)
# So that the hatching of unseen ground shows through.
_PARTLY_SEEN_ALPHA = 100
# Less cover than this, without a plant, is specks.
_SPECKS_PERCENT = 1.0


class DensityImage(NamedTuple):
    url: str
    legend: list[tuple[str, str]]  # a colour and what it stands for


def shade(
    grid: DensityGrid, kinds: list[int], colour: Rgb, is_outlined: bool, by_count: bool = True
) -> DensityImage:
    """A cell takes the darker of the shades for its density and for its cover.

    Unless the picture `is_outlined`, nothing else tells the seen part of a cell from the rest.
    """
    field, amounts = grid.field, grid.amount_of_kinds(kinds)
    percent = 100 * (amounts if field.of_tiles else grid.cover(kinds))
    if not by_count:
        amounts = percent
    if field.of_tiles or not by_count:
        steps, texts = _steps(percent, SHARE_LIMITS_PERCENT), _ranges(SHARE_LIMITS_PERCENT)
    else:
        steps, texts = _steps(amounts, DENSITY_LIMITS), _ranges(DENSITY_LIMITS)
        if field.has_cover:
            by_cover = _steps(percent * (percent >= _SPECKS_PERCENT), SHARE_LIMITS_PERCENT)
            steps = np.maximum(steps, by_cover)
            covers = _ranges(SHARE_LIMITS_PERCENT, "%")
            texts = [f"{text} ({cover})" for text, cover in zip(texts, covers, strict=True)]
    shades = zip([CLEAN, *_ramp(colour, len(texts))], ["none found", *texts], strict=True)
    legend = [((*rgb, 255), text) for rgb, text in shades]

    # Where a few weeds stand among many unknown plants, the weeds' shade would understate it.
    doubtful = field.with_doubtful(kinds)
    most = np.maximum(
        _steps(grid.amount_of_kinds(doubtful), DENSITY_LIMITS) * (not field.of_tiles),
        _steps(100 * grid.cover(doubtful), SHARE_LIMITS_PERCENT),
    )
    is_doubtful = grid.is_doubtful(kinds) & ((steps == 0) | ((steps == 1) & (most > 2)))
    is_partly_seen = (grid.seen_m2 < WHOLLY_SEEN * grid.cell_m**2) & (not is_outlined)
    for cells, rgba, text in (
        (is_partly_seen & (steps == 0), (*CLEAN, _PARTLY_SEEN_ALPHA), "partly seen, none there"),
        (is_doubtful, (*_DOUBTFUL, 255), _DOUBTFUL_TEXT),
    ):
        if (cells & ~np.isnan(amounts)).any():
            steps[cells] = len(legend)
            legend.append((rgba, text))

    codes = np.zeros(grid.shape, np.uint8)
    codes[grid.rows, grid.columns] = np.where(np.isnan(amounts), 0, 1 + steps)
    picture = Image.fromarray(codes)
    palette = np.array([(*CLEAN, 0), *(rgba for rgba, _ in legend)], np.uint8)
    picture.putpalette(palette.tobytes(), "RGBA")
    picture.save(content := io.BytesIO(), "PNG")
    colours = (css(rgba[:3] if rgba[3] == 255 else rgba) for rgba, _ in legend)
    entries = list(zip(colours, (text for _, text in legend), strict=True))
    return DensityImage(data_url(content.getvalue(), "png"), entries)


def shade_points(
    amounts: Numbers, limits: list[float], colour: Rgb, has_plants: Mask, is_doubtful: Mask
) -> list[tuple[str, str, Mask]]:
    """Each shade's meaning, colour and points, the palest first. Mere specks are no plants."""
    steps = _steps(amounts * (has_plants | (amounts >= _SPECKS_PERCENT)), limits)
    is_known, texts = ~np.isnan(amounts), _ranges(limits)
    shades = [
        ("not measured", _NOT_MEASURED, ~is_known),
        ("none found", CLEAN, is_known & (steps == 0) & ~is_doubtful),
        (_DOUBTFUL_TEXT, _DOUBTFUL, is_known & (steps == 0) & is_doubtful),
    ]
    members = (steps == step + 1 for step in range(len(texts)))
    shades += zip(texts, _ramp(colour, len(texts)), members, strict=True)
    return [(text, css(rgb), points) for text, rgb, points in shades]


def _steps(amounts: Numbers, limits: list[float]) -> Indices:
    """0 for none. Two plants in a cell of 1.0001 m² still read as two a square metre."""
    return np.where(amounts > 0, 1 + np.searchsorted(limits, amounts * 1.001), 0)


def _ranges(limits: list[float], unit: str = "") -> list[str]:
    between = (f"{figure(low)} to {figure(high)}{unit}" for low, high in pairwise(limits))
    return [f"under {figure(limits[0])}{unit}", *between, f"{figure(limits[-1])}{unit} or more"]


def _ramp(colour: Rgb, count: int) -> list[Rgb]:
    """From pale through the colour to dark, so that the order also shows in grey print."""
    middle = np.array(colour, float)
    stops = np.array([0.3 * middle + 0.7 * np.array(CLEAN), middle, 0.45 * middle])
    places = np.linspace(0, 2, count)
    channels = [np.interp(places, range(3), channel).astype(int).tolist() for channel in stops.T]
    return list(zip(*channels, strict=True))
