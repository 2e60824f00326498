"""Photos in a report: as shaded points, and as a table."""

from typing import NamedTuple

import numpy as np

from weed_core.common.roles import UNKNOWN, WEED
from weed_core.detection.colours import Rgb
from weed_tools.export.field_map import FieldMap, Mask
from weed_tools.export.photo_points import COUNT, COVER, PER_M2, amounts, are_doubtful
from weed_tools.export.report.density import DENSITY_LIMITS, SHARE_LIMITS_PERCENT, shade_points

UNITS = {COUNT: "plants in a photo", COVER: "% of a photo covered", PER_M2: "plants per m²"}
_MAX_ROWS = 1000


class PhotoRow(NamedTuple):
    """What is not known is NaN."""

    file: str
    fault: str
    position: list[float]  # longitude and latitude
    weeds: float
    unknown: float
    weed_cover: float
    weeds_per_m2: float


def shade_photos(
    field: FieldMap, kinds: list[int], colour: Rgb, measure: str
) -> list[tuple[str, str, Mask]]:
    """Each shade's meaning and colour, and the photos on the map that have it."""
    values = amounts(field, kinds, measure) * (100 if measure == COVER else 1)
    limits = SHARE_LIMITS_PERCENT if measure == COVER else DENSITY_LIMITS
    has_plants = amounts(field, kinds, COUNT) > 0
    shades = shade_points(values, limits, colour, has_plants, are_doubtful(field, kinds))
    return [(text, css, members & field.photos.are_placed) for text, css, members in shades]


def list_photos(field: FieldMap) -> list[PhotoRow]:
    """Those without a position first, so that a long table still names them."""
    photos, weeds = field.photos, field.kinds_with(WEED)
    degrees = field.to_degrees(photos.position) if field.crs else photos.position
    columns = [photos.file, photos.fault, np.where(photos.are_placed[:, None], degrees, np.nan)]
    columns += amounts(field, weeds, COUNT), amounts(field, field.kinds_with(UNKNOWN), COUNT)
    columns += amounts(field, weeds, COVER), amounts(field, weeds, PER_M2)
    order = np.argsort(photos.are_placed, kind="stable")[:_MAX_ROWS]
    return list(map(PhotoRow, *(column[order].tolist() for column in columns)))
