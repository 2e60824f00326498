"""A mapper that is driven over known plants without pictures. Benchmarks use it too.

The camera looks straight down from 1 m and shows 1.28 m by 0.72 m, so a pixel is a millimetre.
"""

import cmath
import math
from dataclasses import replace
from itertools import count
from types import SimpleNamespace as Message

import numpy as np

from weed_core.detection.detections import Detections
from weed_core.geometry.calibration import Calibration
from weed_core.geometry.mounting import Mounting
from weed_core.inference.decision_policy import Prediction
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.mapper import Mapper

SIZE, FPS, RADIUS_PX = (1280, 720), 10, 30
SWATH_M = 1.28
LEFT_M = 0.8 * SWATH_M
CAMERA, ANTENNA = 0.5 + 0j, -0.4 + 0.3j
MOUNTING = Mounting(1.0, 0.5, antenna_forward_m=-0.4, antenna_left_m=0.3)
LENS = Calibration(*SIZE, "plumb_bob", [], [1000, 0, 639.5, 0, 1000, 359.5, 0, 0, 1], [], [])
WEED = Prediction("Fat_Hen", "weed", 0.95)
START_NS = 1_700_000_000 * 10**9


def header(stamp_ns):
    return Message(stamp=Message(sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9), frame_id="odom")


def odometry(stamp_ns, position, yaw):
    turn = Message(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    pose = Message(position=Message(x=position.real, y=position.imag), orientation=turn)
    return Message(header=header(stamp_ns), pose=Message(pose=pose))


def fix(stamp_ns, latitude, longitude, sigma_m=0.01, status=2):
    return Message(
        header=header(stamp_ns),
        status=Message(status=status),
        latitude=latitude,
        longitude=longitude,
        position_covariance=np.diag([sigma_m**2] * 3).ravel(),
        position_covariance_type=2,
    )


def scatter(length_m, half_width_m=0.55, spacing_m=0.2, start_m=1.0):
    """Plants in a loose grid along x."""
    along, across = (
        np.arange(start_m, length_m, spacing_m),
        np.arange(-half_width_m, half_width_m, spacing_m),
    )
    grid = (along[:, None] + 1j * across).ravel()
    return grid + np.random.default_rng(0).uniform(0, 0.05, (len(grid), 2)) @ [1, 1j]


class Robot:
    """Its true pose and its odometry both start at 0, heading along x."""

    cameras = ("",)

    def __init__(self, plants, folder=None, site=None, slip=0.0, drift_rad_m=0.0, publish=None):
        self.published = []
        self.mapper = Mapper(publish or self.published.append, self.cameras)
        self.mapper.mount(MOUNTING)
        self.mapper.calibrate(LENS)
        if folder:
            self.mapper.log.open(folder)
        self.plants, self.site, self.stamp_ns = np.asarray(plants, complex), site, START_NS
        self.position, self.yaw, self.believed, self.believed_yaw = 0j, 0.0, 0j, 0.0
        self.has_odometry, self.fix_sigma_m, self.fix_error_m = True, 0.01, 0j
        self._slip, self._drift_rad_m, self._ids, self._numbers = slip, drift_rad_m, {}, count()

    def drive(self, metres, speed_m_s=1.0, **looks):
        steps = round(abs(metres) / speed_m_s * FPS)
        for _ in range(steps):
            self.step(metres / steps, 0, **looks)

    def turn(self, degrees):
        for _ in range(20):
            self.step(0, math.radians(degrees) / 20)

    def step(self, metres, radians, **looks):
        """Odometry comes between the frames, and the fix after it."""
        for is_frame in (False, True):
            self.stamp_ns += 10**9 // FPS // 2
            self.yaw += radians / 2
            self.believed_yaw += (radians * (1 + self._slip) + metres * self._drift_rad_m) / 2
            self.position += cmath.rect(metres / 2, self.yaw)
            self.believed += cmath.rect(metres / 2 * (1 + self._slip), self.believed_yaw)
            if is_frame:
                self.see(FrameDetections(self.stamp_ns, SIZE, self._look(**looks)))
            else:
                self._report()

    def see(self, scene):
        self.mapper.see(scene)

    def _report(self):
        if self.has_odometry:
            self.mapper.receive("odom", odometry(self.stamp_ns, self.believed, self.believed_yaw))
        if self.site:
            antenna = self.position + ANTENNA * cmath.rect(1, self.yaw) + self.fix_error_m
            degrees = self.site.degrees(antenna.real, antenna.imag)
            self.mapper.receive("gps/fix", fix(self.stamp_ns, *degrees, self.fix_sigma_m))

    def _look(self, **looks):
        offsets = 1000 * ((self.plants - self.position) * cmath.rect(1, -self.yaw) - CAMERA)
        middles = np.column_stack([640 - offsets.imag, 360 - offsets.real]).round()
        starts, ends = np.maximum(middles - RADIUS_PX, 0), np.minimum(middles + RADIUS_PX, SIZE)
        seen = np.flatnonzero((ends - starts > 5).all(axis=1))
        before, keys = self._ids, self.plants[seen].tolist()
        self._ids = {key: before[key] if key in before else next(self._numbers) for key in keys}
        return Detections(
            np.array(list(self._ids.values()), np.int64),
            np.hstack([starts, ends - starts])[seen].astype(np.int32),
            [WEED] * len(seen),
            frozenset(number for key, number in self._ids.items() if key not in before),
            **looks,
        )


class WideRobot(Robot):
    """It drives straight, with a second camera to the left. Those in `working` give frames."""

    cameras = ("", "left")

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.mapper.mount(replace(MOUNTING, camera_left_m=LEFT_M), camera="left")
        self.mapper.calibrate(LENS, "left")
        self.working, self._left_ids = set(self.cameras), {}

    def see(self, scene):
        first = self.position, self._ids
        self.position, self._ids = self.position + 1j * LEFT_M, self._left_ids
        left = scene._replace(detections=self._look(), camera="left")
        self._left_ids, (self.position, self._ids) = self._ids, first
        for each in (scene, left):
            if each.camera in self.working:
                self.show(each)

    def show(self, scene):
        self.mapper.see(scene)
