"""Metres around a point of the earth, laid out so that a straight line is straight in degrees too.

Within 5 km of the origin, lengths are right to 0.2% up to latitude 65.
"""

import cmath
import copy
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_EQUATOR_M, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014


class LocalPlane:
    """A position is x + yj. y runs along `direction_deg`, clockwise from true north."""

    def __init__(self, latitude: float, longitude: float, direction_deg: float = 0.0) -> None:
        self.latitude, self.longitude, self.direction_deg = latitude, longitude, direction_deg
        squeeze = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
        degree_m = math.radians(_EQUATOR_M) / math.sqrt(squeeze)
        self.east_m_per_degree = degree_m * math.cos(math.radians(latitude))
        self.north_m_per_degree = degree_m * (1 - _ECCENTRICITY_SQUARED) / squeeze
        self._turn = cmath.rect(1, math.radians(direction_deg))

    def position(self, latitude: float, longitude: float) -> complex:
        return complex(self._positions(latitude, longitude))

    def degrees(self, position: Any) -> tuple[Any, Any]:
        """Latitude and longitude."""
        latitude, longitude = self._unwrapped_degrees(position)
        return latitude, _wrapped(longitude)

    def from_lon_lat(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Rows of longitude and latitude, as GIS libraries hold them, to rows of x and y."""
        positions = self._positions(points[..., 1], points[..., 0])
        return np.stack([positions.real, positions.imag], axis=-1)

    def to_lon_lat(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Longitudes go on past 180, so that a shape on the antimeridian stays whole."""
        latitudes, longitudes = self._unwrapped_degrees(points[..., 0] + 1j * points[..., 1])
        return np.stack([longitudes, latitudes], axis=-1)

    def moved_to(self, position: complex) -> "LocalPlane":
        """The same axes and scale, from another origin."""
        moved = copy.copy(self)
        moved.latitude, moved.longitude = self.degrees(position)
        return moved

    def _positions(self, latitudes: Any, longitudes: Any) -> Any:
        east = _wrapped(longitudes - self.longitude) * self.east_m_per_degree
        return (east + 1j * (latitudes - self.latitude) * self.north_m_per_degree) * self._turn

    def _unwrapped_degrees(self, position: Any) -> tuple[Any, Any]:
        offset = position * self._turn.conjugate()
        return (
            self.latitude + offset.imag / self.north_m_per_degree,
            self.longitude + offset.real / self.east_m_per_degree,
        )


def _wrapped(longitude: Any) -> Any:
    return longitude - 360 * ((longitude + 180) // 360)
