"""How much the tracks slip, from the way between two GNSS fixes against the odometry's.

The mapper's filter knows it too, but only after tens of metres. The pictures cannot tell:
leaves above the ground seem to move faster than it does.
"""

import math
from collections import deque
from statistics import median
from typing import Any

import numpy as np

from weed_core.geometry.odometry import Odometry
from weed_core.geometry.plane import LocalPlane
from weed_core.mapping.locator import fix_of

_SPACING_M, _KEPT_FIXES, _KEPT_ESTIMATES = 0.15, 100, 5
_USUAL_SLIP, _MAX_SLIP = 0.03, 0.2
_MIN_STRAIGHTNESS = 0.7
# One sigma of a fix's latency, which misleads where the speed has changed.
_LATENCY_S, _SPEED_WINDOW_NS = 0.02, 100_000_000


class SlipMeter:
    def __init__(self, odometry: Odometry) -> None:
        self.slip = 0.0  # the share by which the odometry overstates distances
        self.antenna = 0j
        self._odometry, self._travel_m = odometry, -math.inf
        self._plane: LocalPlane | None = None
        self._waiting: deque[tuple[int, float, float, float]] = deque(maxlen=_KEPT_FIXES)
        # The antenna by odometry and on the earth, the travel, the speed and the fix's sigma.
        self._fixes: deque[tuple[complex, ...]] = deque(maxlen=_KEPT_FIXES)
        self._estimates = deque([0.0], maxlen=_KEPT_ESTIMATES)

    def add_fix(self, stamp_ns: int, message: Any) -> None:
        if fix := fix_of(message):
            self._waiting.append((stamp_ns, *fix))

    def update(self) -> None:
        while self._waiting and self._waiting[0][0] <= (self._odometry.newest_ns or 0):
            stamp_ns, latitude, longitude, sigma_m = self._waiting.popleft()
            pose, before = (self._odometry.at(stamp_ns - ns) for ns in (0, _SPEED_WINDOW_NS))
            if pose and before and pose.travel_m - self._travel_m >= _SPACING_M:
                self._plane = self._plane or LocalPlane(latitude, longitude)
                self._travel_m = pose.travel_m
                speed_m_s = abs(pose.position - before.position) * 1e9 / _SPEED_WINDOW_NS
                places = pose.place(self.antenna), self._plane.position(latitude, longitude)
                self._fixes.append((*places, pose.travel_m, speed_m_s, sigma_m))
                self._estimate()

    def _estimate(self) -> None:
        """From the earlier fix that tells most, and drawn towards 0 where that is little."""
        fixes = np.array(self._fixes)
        believed_m, true_m, travel_m, gain_m_s, _ = np.abs(fixes[-1] - fixes[:-1]).T
        errors_m2 = (fixes[:-1, -1] ** 2 + fixes[-1, -1] ** 2).real + (_LATENCY_S * gain_m_s) ** 2
        weights = (_USUAL_SLIP * believed_m) ** 2
        trusts = weights / (weights + errors_m2) * (believed_m >= _MIN_STRAIGHTNESS * travel_m)
        trusts *= np.abs(believed_m - true_m) < _MAX_SLIP * true_m
        if trusts.any():
            best = trusts.argmax()
            self._estimates.append(float(trusts[best] * (believed_m[best] / true_m[best] - 1)))
            self.slip = median(self._estimates)
