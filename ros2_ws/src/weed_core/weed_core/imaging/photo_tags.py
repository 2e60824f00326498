"""Where and when a photo was taken, and how much ground it shows, from its EXIF."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from weed_core.common.clocks import DATE_STAMPS
from weed_core.common.errors import WeedscoutError

Tags = Mapping[int, Any]

# What a phone's receiver gives in the open, where the photo does not say.
_USUAL_SIGMA_M = 5.0
# An equivalent focal length gives the same view along the diagonal of 36 x 24 mm.
_FILM_DIAGONAL_MM = math.hypot(36, 24)
_SENSOR_DIAGONALS_MM = 2, 70
_MM_IN_UNIT = {2: 25.4, 3: 10.0, 4: 1.0}
# What a damaged or careless writer leaves in a tag raises these.
_MALFORMED = ArithmeticError, AttributeError, LookupError, TypeError, ValueError


@dataclass(frozen=True)
class PhotoScale:
    """What the user says of the photos, so that their plants can be given per square metre."""

    height_m: float | None = None  # of the camera, which looks straight down
    quadrat_m2: float | None = None  # the ground in the part of a photo that is looked at

    def __post_init__(self) -> None:
        if None not in (self.height_m, self.quadrat_m2):
            raise WeedscoutError("give either the photos' height or their quadrat, not both")
        if self.height_m is not None and not 0.1 <= self.height_m <= 500:
            raise WeedscoutError(f"the height must be 0.1 to 500 metres, not {self.height_m:g}")
        if self.quadrat_m2 is not None and not 0.001 <= self.quadrat_m2 <= 100:
            raise WeedscoutError(f"a quadrat must be 0.001 to 100 m², not {self.quadrat_m2:g}")


class PhotoTags(NamedTuple):
    position: tuple[float, float, float] | None = None  # latitude, longitude and sigma in metres
    taken_s: float | None = None
    # The ground that it shows from a height of 1 m, or else what keeps that from being known.
    ground_at_1_m_m2: float | str = "no focal length"


def read_tags(photo: Image.Image) -> PhotoTags:
    """What is missing or malformed is left out."""
    try:
        exif = photo.getexif()
        gps, camera = exif.get_ifd(IFD.GPSInfo), exif.get_ifd(IFD.Exif)
    except (*_MALFORMED, OSError, SyntaxError):
        return PhotoTags()
    taken_s = _taken_s(gps, camera)
    is_date = taken_s and DATE_STAMPS[0] < taken_s < DATE_STAMPS[1]
    return PhotoTags(_position(gps), taken_s if is_date else None, _ground_m2(camera, photo.size))


def _position(gps: Tags) -> tuple[float, float, float] | None:
    with suppress(*_MALFORMED):
        latitude = _degrees(gps[GPS.GPSLatitude]) * {"N": 1, "S": -1}[gps[GPS.GPSLatitudeRef][0]]
        longitude = _degrees(gps[GPS.GPSLongitude]) * {"E": 1, "W": -1}[gps[GPS.GPSLongitudeRef][0]]
        # Without a fix, cameras write zeros, or mark the last position as void.
        has_fix = (latitude or longitude) and gps.get(GPS.GPSStatus) != "V"
        if has_fix and abs(latitude) <= 90 and abs(longitude) <= 180:
            sigma_m = _positive(gps, GPS.GPSHPositioningError) or _USUAL_SIGMA_M
            return round(latitude, 8), round(longitude, 8), round(sigma_m, 3)
    return None


def _degrees(parts: tuple[Any, ...]) -> float:
    """Some write decimal minutes, and 0/0 for the seconds."""
    degrees, minutes, seconds = map(float, parts)
    return abs(degrees) + minutes / 60 + (0 if math.isnan(seconds) else seconds / 3600)


def _taken_s(gps: Tags, camera: Tags) -> float | None:
    """By the camera's clock and zone, else by the receiver, else in this computer's zone."""
    clock = camera.get(Base.DateTimeOriginal)
    with suppress(*_MALFORMED):
        zone = camera[Base.OffsetTimeOriginal]
        return datetime.strptime(f"{clock}{zone}", "%Y:%m:%d %H:%M:%S%z").timestamp()
    with suppress(*_MALFORMED):
        day = datetime.strptime(gps[GPS.GPSDateStamp], "%Y:%m:%d").replace(tzinfo=timezone.utc)
        hours, minutes, seconds = map(int, gps[GPS.GPSTimeStamp])
        return day.timestamp() + 3600 * hours + 60 * minutes + seconds
    with suppress(*_MALFORMED):
        return datetime.strptime(f"{clock}", "%Y:%m:%d %H:%M:%S").timestamp()
    return None


def _ground_m2(camera: Tags, size: tuple[int, int]) -> float | str:
    # Some makers count it into the equivalent focal length, and some do not.
    if _positive(camera, Base.DigitalZoomRatio) > 1.01:
        return "digital zoom"
    aspect = max(size) / min(size)
    if focal_mm := _positive(camera, Base.FocalLengthIn35mmFilm):
        # A wider or squarer picture is cut from a sensor of 4:3, whose focal length is given.
        sensor = aspect if 4 / 3 <= aspect <= 1.51 else 4 / 3
        short_mm = _FILM_DIAGONAL_MM / math.hypot(sensor, 1)
        long_mm = short_mm * min(aspect, sensor)
    else:
        focal_mm = _positive(camera, Base.FocalLength)
        pixels = max(_positive(camera, tag) for tag in (Base.ExifImageWidth, Base.ExifImageHeight))
        unit_mm = _MM_IN_UNIT.get(camera.get(Base.FocalPlaneResolutionUnit, 2), 0)
        long_mm = pixels * unit_mm / (_positive(camera, Base.FocalPlaneXResolution) or math.inf)
        least_mm, most_mm = _SENSOR_DIAGONALS_MM
        if not (focal_mm and least_mm < math.hypot(long_mm, long_mm / aspect) < most_mm):
            return "no sensor size" if focal_mm else "no focal length"
    return (long_mm / focal_mm) ** 2 / aspect


def _positive(tags: Tags, tag: int) -> float:
    """0 for anything but a number that a camera could mean."""
    with suppress(*_MALFORMED):
        if 1e-4 < (number := float(tags[tag])) < 1e7:
            return number
    return 0.0
