"""Between longitude and latitude, in that order, and metres."""

from functools import cache

import numpy as np
from pyproj import CRS, Transformer

from weed_core.runs.survey import Numbers

WGS_84 = "EPSG:4326"
_UTM_NORTH_EPSG, _UTM_SOUTH_EPSG = 32600, 32700


def utm_around(degrees: Numbers) -> CRS:
    """The zone of the points' middle, also where they lie on both sides of the antimeridian."""
    east_of_first = (degrees[:, 0] - degrees[0, 0] + 180) % 360 - 180
    longitude = degrees[0, 0] + (east_of_first.min() + east_of_first.max()) / 2
    is_north = degrees[:, 1].min() + degrees[:, 1].max() >= 0
    zone = int((longitude + 180) // 6) % 60 + 1
    return CRS.from_epsg((_UTM_NORTH_EPSG if is_north else _UTM_SOUTH_EPSG) + zone)


def to_degrees(crs: CRS, positions: Numbers) -> Numbers:
    return _transform(crs.srs, WGS_84, positions)


def from_degrees(crs: CRS, degrees: Numbers) -> Numbers:
    return _transform(WGS_84, crs.srs, degrees)


def _transform(source: str, target: str, points: Numbers) -> Numbers:
    x, y = _transformer(source, target).transform(*points.reshape(-1, 2).T.copy())
    return np.column_stack([x, y]).reshape(points.shape)


@cache
def _transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)
