"""The ground on which spraying is allowed, and whether the nozzles are surely on it.

`weedscout sprayer area` works it out from the plan, so the robot needs no GIS library.
"""

import cmath
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.common.errors import WeedscoutError, describe
from weed_core.common.text_files import read_text
from weed_core.geometry.ground import Points, as_pairs
from weed_core.geometry.odometry import Odometry
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping.locator import Locator, fix_of
from weed_core.mapping.log import SurveyLog
from weed_core.spraying.motion import PosePredictor
from weed_core.spraying.settings import Boom
from weed_core.spraying.valves import Slots

MAX_CORNERS = 20_000
_KEY, _VERSION = "weedscout_spray_area", 1
_MAX_BYTES = 10_000_000
_SIGMAS = 3
# A fix that was stamped on arrival is late by about this much, and nothing shows it.
_FIX_LATENCY_S = 0.1
_TESTED_EVERY = 10  # slots


def area_document(geometry: dict[str, Any], sources: Iterable[Path], path: Path) -> dict[str, Any]:
    """A GeoJSON feature that remembers the files that it was made from."""
    folder = path.resolve().parent
    digests = {os.path.relpath(file.resolve(), folder): _digest(file) for file in sources}
    properties = {_KEY: _VERSION, "sources": digests}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def read_area(path: Path) -> list[NDArray[np.float64]]:
    """Its rings, in longitude and latitude. What lies in an odd number of them is allowed."""
    remedy = "make it with `weedscout sprayer area PLAN.yaml --out FILE.geojson`"
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError
        document = json.loads(read_text(path))
        about, polygons = document["properties"], document["geometry"]["coordinates"]
        rings = [np.array(ring, float).reshape(len(ring), 2) for p in polygons for ring in p]
        corners = np.concatenate(rings)
        if about[_KEY] != _VERSION or len(corners) > MAX_CORNERS or not np.isfinite(corners).all():
            raise ValueError
        # They may have stayed on the computer that made it.
        for name, digest in about["sources"].items():
            if (source := path.resolve().parent / name).is_file() and _digest(source) != digest:
                raise WeedscoutError(f"spray_area {path} is older than {name}: {remedy} again")
    except OSError as error:
        raise WeedscoutError(f"cannot read spray_area: {describe(error)}") from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise WeedscoutError(f"{path} is no spray area: {remedy}") from None
    return rings


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


class AreaGuard:
    def __init__(self, path: Path, boom: Boom, odometry: Odometry, max_fix_age_s: float) -> None:
        rings = read_area(path)
        self._plane = LocalPlane(*rings[0][0, ::-1].tolist())
        self._rings = [self._plane.from_lon_lat(ring).astype(np.float32) for ring in rings]
        self._boom, self._max_fix_age_ns = boom, max_fix_age_s * 1e9
        self.locator = Locator(odometry, SurveyLog())
        self._fix_ns: int | None = None
        self._shift, self._turn, self._doubt_m = 0j, 1 + 0j, np.inf

    def add_fix(self, stamp_ns: int, message: Any) -> None:
        self._fix_ns = stamp_ns if fix_of(message) else None
        self.locator.add_fix(stamp_ns, message)

    def locate(self, stamp_ns: int, motion: PosePredictor) -> str:
        """Ties the odometry's frame to the area for `allows`, or says why it cannot."""
        pose, locator = motion.pose, self.locator
        locator.follow(motion.stamp_ns, pose)
        if self._fix_ns is None or abs(stamp_ns - self._fix_ns) > self._max_fix_age_ns:
            return "there is no GNSS fix"
        if locator.trouble(stamp_ns):
            return "the GNSS fixes do not fit the odometry"
        ends = self._boom.ends.ravel()
        farthest = locator.on_earth(pose, complex(ends[np.abs(ends).argmax()]))
        if not (farthest and (bearings := locator.bearings(pose))):
            return "the GNSS fixes do not show the heading yet"
        self._turn = cmath.rect(1, bearings[2] - pose.yaw)
        self._shift = self._plane.position(*bearings[:2]) - self._turn * pose.position
        self._doubt_m = _SIGMAS * farthest[1] + _FIX_LATENCY_S * abs(motion.velocity_m_s)
        return ""

    def allows(self, middles: Points) -> Slots:
        """From each nozzle's middle at each time, in the odometry's frame."""
        places = self._shift + self._turn * middles
        needed_m = self._doubt_m + self._boom.widths_m[:, None] / 2
        centre = places.mean()
        depth_m, spread_m = self._depth_m(centre), np.abs(places - centre).max()
        if depth_m - spread_m >= needed_m.max() or depth_m + spread_m < needed_m.min():
            return np.full(places.shape, depth_m >= needed_m.max())
        tested = places[:, ::_TESTED_EVERY]
        nearest = np.arange(places.shape[1]) // _TESTED_EVERY
        depths_m = np.vectorize(self._depth_m)(tested)[:, nearest]
        return np.asarray(depths_m - np.abs(places - tested[:, nearest]) >= needed_m)

    def _depth_m(self, place: complex) -> float:
        """How far inside the area it lies; negative outside."""
        point = as_pairs(np.array(place)).tolist()
        depths_m = [cv2.pointPolygonTest(ring, point, True) for ring in self._rings]
        is_inside = sum(depth_m > 0 for depth_m in depths_m) % 2
        return min(map(abs, depths_m)) * (1 if is_inside else -1)
