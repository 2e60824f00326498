"""From the drive's frame to WGS 84, through earth-centred coordinates and no map projection."""

import math

import numpy as np

_RADIUS_M, _FLATTENING = 6378137.0, 1 / 298.257223563
_ECCENTRICITY_2 = _FLATTENING * (2 - _FLATTENING)


class FieldSite:
    """The field is the plane that touches the ellipsoid at the start."""

    def __init__(self, latitude: float, longitude: float, heading_deg: float) -> None:
        phi, lam, heading = np.radians([latitude, longitude, heading_deg]).tolist()
        up = np.array([math.cos(phi) * math.cos(lam), math.cos(phi) * math.sin(lam), math.sin(phi)])
        east = np.array([-math.sin(lam), math.cos(lam), 0.0])
        self._start = _normal_m(phi) * up * (1, 1, 1 - _ECCENTRICITY_2)
        self._ahead = math.sin(heading) * east + math.cos(heading) * np.cross(up, east)
        self._left = np.cross(up, self._ahead)

    def degrees(self, x_m: float, y_m: float) -> tuple[float, float]:
        """Latitude and longitude."""
        x, y, z = (self._start + x_m * self._ahead + y_m * self._left).tolist()
        from_axis = math.hypot(x, y)
        phi = math.atan2(z, from_axis * (1 - _ECCENTRICITY_2))  # exact on the ellipsoid
        for _ in range(3):
            phi = math.atan2(z + _ECCENTRICITY_2 * _normal_m(phi) * math.sin(phi), from_axis)
        return math.degrees(phi), math.degrees(math.atan2(y, x))


def _normal_m(phi: float) -> float:
    return _RADIUS_M / math.sqrt(1 - _ECCENTRICITY_2 * math.sin(phi) ** 2)
