"""Metres on a field, laid out so that a straight line is also straight in degrees.

An ISOXML grid runs along the meridians, which UTM does not. Within 5 km of the origin, lengths are
right to 0.2% up to latitude 65.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from pyproj import Geod

from weed_core.runs.survey import Numbers

_ELLIPSOID = Geod(ellps="WGS84")


@dataclass(frozen=True)
class FieldPlane:
    """y runs along `direction_deg`, clockwise from true north, and x to the right of it."""

    origin: Numbers  # longitude and latitude
    metres_per_degree: Numbers
    direction_deg: float

    @classmethod
    def around(cls, origin: Numbers, direction_deg: float) -> "FieldPlane":
        latitude = math.radians(origin[1])
        flattening = 1 - _ELLIPSOID.es * math.sin(latitude) ** 2
        radii_m = np.array([math.cos(latitude), (1 - _ELLIPSOID.es) / flattening])
        return cls(
            origin, np.radians(radii_m * _ELLIPSOID.a / math.sqrt(flattening)), direction_deg
        )

    def moved_to(self, position: Numbers) -> "FieldPlane":
        return replace(self, origin=self.to_degrees(position))

    def from_degrees(self, degrees: Numbers) -> Numbers:
        return ((degrees - self.origin) * self.metres_per_degree) @ self._turn

    def to_degrees(self, positions: Numbers) -> Numbers:
        return self.origin + positions @ self._turn.T / self.metres_per_degree

    @property
    def _turn(self) -> Numbers:
        angle = math.radians(self.direction_deg)
        return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
