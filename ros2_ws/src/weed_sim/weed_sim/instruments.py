"""What the tracks, the GNSS receiver and the weather sensors report, errors included."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from weed_core.bags.building import (
    BASE_FRAME,
    GPS_FRAME,
    ODOM_FRAME,
    header,
    message,
    quaternion,
    transform,
    vector,
)
from weed_core.common import topics
from weed_core.common.topics import TF
from weed_core.geometry.mounting import Mounting
from weed_sim.earth import FieldSite
from weed_sim.route import PlannedRoute, TruePose
from weed_sim.settings import DriveSettings

# A topic, a stamp in nanoseconds, and the message.
Record = tuple[str, int, Any]

START_NS = 1_778_491_800 * 10**9  # a morning in May 2026
# Odometry and fixes go on for this long after the last frame.
_LINGER_S = 0.15

_ODOMETRY_HZ = 50
# Slipping tracks run further than the robot does, and most of all in a pivot.
_DISTANCE_SLIP, _PIVOT_SLIP = (0.01, 0.03), (0.03, 0.08)
# One track slips more than the other, steadily and by chance.
_VEER_DEG_M, _WANDER_DEG_ROOT_M = (0.05, 0.2), 0.15
_STEP_NOISE = 0.03

_FIX_HZ, _FIRST_FIX_S = 10, 0.007
# Most of a receiver's error changes only slowly, so averaging does not remove it.
_SLOW_VARIANCE_SHARE, _SLOW_ERROR_S = 0.9, 30.0
_MIN_DEVIATION_M, _MAX_RTK_DEVIATION_M = 0.001, 0.1
_NO_FIX, _PLAIN_FIX, _RTK_FIX, _GPS = -1, 0, 2, 1
_COVARIANCE_UNKNOWN, _DIAGONAL_KNOWN = 0, 2

# The middle, the slow swing about it, and the noise.
_WEATHER = {
    "Temperature": (19.0, 1.5, 0.04),
    "RelativeHumidity": (0.58, -0.06, 0.002),
    "Illuminance": (45_000.0, 12_000.0, 150.0),
}
_WEATHER_PERIOD_S = 600.0


def stamp_ns_at(time_s: float) -> int:
    return START_NS + round(time_s * 1e9)


def ticks(first_s: float, rate_hz: float, end_s: float) -> Iterator[float]:
    return (first_s + n / rate_hz for n in range(math.floor((end_s - first_s) * rate_hz) + 1))


def odometry(route: PlannedRoute, is_exact: bool, random: np.random.Generator) -> Iterator[Record]:
    stretch, overturn = 1 + random.uniform(*_DISTANCE_SLIP), 1 + random.uniform(*_PIVOT_SLIP)
    veer_deg_m = random.choice((-1, 1)) * random.uniform(*_VEER_DEG_M)
    believed = last = route.pose_at(0)
    for time_s in ticks(0, _ODOMETRY_HZ, route.duration_s + _LINGER_S):
        true = route.pose_at(time_s)
        distance_m = float(np.subtract(true[:2], last[:2]) @ last.rotation[:, 0])
        turn, last = true.yaw - last.yaw, true
        if not is_exact:
            along, about, wander = random.standard_normal(3)
            drift_deg = veer_deg_m * distance_m
            drift_deg += _WANDER_DEG_ROOT_M * wander * math.sqrt(abs(distance_m))
            turn = turn * (overturn + _STEP_NOISE * about) + math.radians(drift_deg)
            distance_m *= stretch + _STEP_NOISE * along
        believed = true if is_exact else believed.after(distance_m, turn)
        stamp_ns = stamp_ns_at(time_s)
        rates = distance_m * _ODOMETRY_HZ, turn * _ODOMETRY_HZ
        yield topics.ODOMETRY, stamp_ns, _odometry_message(stamp_ns, believed, *rates)
        link = transform(stamp_ns, ODOM_FRAME, BASE_FRAME, (*believed[:2], 0), (0, 0, believed.yaw))
        yield TF, stamp_ns, message("tf2_msgs/TFMessage", [link])


def fixes(
    route: PlannedRoute,
    site: FieldSite,
    mounting: Mounting,
    settings: DriveSettings,
    random: np.random.Generator,
) -> Iterator[Record]:
    antenna_m = np.array([mounting.antenna_forward_m, mounting.antenna_left_m])
    noise_m = 0.0 if settings.exact_poses else settings.gnss_noise_m
    variance = max(noise_m, _MIN_DEVIATION_M) ** 2
    memory = math.exp(-1 / (_FIX_HZ * _SLOW_ERROR_S))
    shares = np.sqrt([_SLOW_VARIANCE_SHARE, 1 - _SLOW_VARIANCE_SHARE])
    slow = random.standard_normal(3)
    for time_s in ticks(_FIRST_FIX_S, _FIX_HZ, route.duration_s + _LINGER_S):
        slow = memory * slow + math.sqrt(1 - memory**2) * random.standard_normal(3)
        error_m = noise_m * shares @ [slow, random.standard_normal(3)]
        x_m, y_m = route.pose_at(time_s).place(antenna_m) + error_m[:2]
        if abs(time_s - route.duration_s / 2) < settings.no_fix_s / 2:
            status, place, covariance = _NO_FIX, (math.nan,) * 3, (np.zeros(9), _COVARIANCE_UNKNOWN)
        else:
            status = _RTK_FIX if noise_m <= _MAX_RTK_DEVIATION_M else _PLAIN_FIX
            place = (*site.degrees(x_m, y_m), 2 * error_m[2])
            covariance = variance * np.diag([1.0, 1, 4]).ravel(), _DIAGONAL_KNOWN
        stamp_ns = stamp_ns_at(time_s)
        opening = header(stamp_ns, GPS_FRAME), message("sensor_msgs/NavSatStatus", status, _GPS)
        yield topics.FIX, stamp_ns, message("sensor_msgs/NavSatFix", *opening, *place, *covariance)


def weather(route: PlannedRoute, random: np.random.Generator) -> Iterator[Record]:
    for time_s in ticks(0, 1, route.duration_s):
        stamp_ns, phase = stamp_ns_at(time_s), math.sin(math.tau * time_s / _WEATHER_PERIOD_S)
        for topic, (kind, _) in topics.SENSORS.items():
            middle, swing, noise = _WEATHER[kind]
            reading = random.normal(middle + swing * phase, noise), noise**2
            sent = message(f"sensor_msgs/{kind}", header(stamp_ns, BASE_FRAME), *reading)
            yield topic, stamp_ns, sent


def _odometry_message(stamp_ns: int, pose: TruePose, speed_m_s: float, turn_rad_s: float) -> Any:
    """Like most track controllers, it does not know how wrong it is."""
    position = message("geometry_msgs/Point", pose.x_m, pose.y_m, 0.0)
    place = message("geometry_msgs/Pose", position, quaternion(0, 0, pose.yaw))
    twist = message("geometry_msgs/Twist", vector(speed_m_s, 0, 0), vector(0, 0, turn_rad_s))
    return message(
        "nav_msgs/Odometry",
        header=header(stamp_ns, ODOM_FRAME),
        child_frame_id=BASE_FRAME,
        pose=message("geometry_msgs/PoseWithCovariance", place, np.zeros(36)),
        twist=message("geometry_msgs/TwistWithCovariance", twist, np.zeros(36)),
    )
