"""Where the nozzles will be in a moment."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.geometry.ground import Points
from weed_core.geometry.odometry import Odometry, Pose

# Speeds are measured over the first. A sudden stop shows sooner in the second.
_WINDOW_NS, _LATEST_NS = 100_000_000, 40_000_000


class PosePredictor(NamedTuple):
    """Goes on turning and speeding up as the odometry last did. Vectors are in the robot's axes."""

    stamp_ns: int
    pose: Pose
    velocity_m_s: complex
    acceleration_m_s2: complex
    turn_rad_s: float
    latest_speed_m_s: float

    def place(self, offsets: Points, times_s: NDArray[np.float64]) -> Points:
        """[offset, time]. Times count from `stamp_ns`."""
        half_turns = np.exp(0.5j * self.turn_rad_s * times_s)
        way = (self.velocity_m_s + self.acceleration_m_s2 * times_s / 2) * times_s * half_turns
        heading = np.exp(1j * self.pose.yaw)
        places = np.outer(offsets, heading * half_turns**2) + (self.pose.position + heading * way)
        return np.asarray(places, np.complex128)

    def speeds_m_s(self, offsets: Points) -> NDArray[np.float64]:
        """Forward. In a tight turn, the inner end of the boom stands or goes back."""
        return np.asarray(self.velocity_m_s.real - self.turn_rad_s * offsets.imag)


def predictor_from(odometry: Odometry) -> PosePredictor | None:
    """None until the odometry has run for a moment without a jump."""
    if (stamp_ns := odometry.newest_ns) is None:
        return None
    ages_ns = (0, _LATEST_NS, _WINDOW_NS, 2 * _WINDOW_NS)
    now, latest, recent, old = (odometry.at(stamp_ns - age_ns) for age_ns in ages_ns)
    if not (now and latest and recent):
        return None
    window_s = _WINDOW_NS / 1e9
    velocity = _step(recent, now) / window_s
    gain = velocity - _step(old, recent) / window_s if old else 0j
    return PosePredictor(
        stamp_ns,
        now,
        velocity + gain / 2,
        gain / window_s,
        (now.yaw - recent.yaw) / window_s,
        _step(latest, now).real / (_LATEST_NS / 1e9),
    )


def _step(start: Pose, end: Pose) -> complex:
    return complex((end.position - start.position) * np.exp(-0.5j * (start.yaw + end.yaw)))
