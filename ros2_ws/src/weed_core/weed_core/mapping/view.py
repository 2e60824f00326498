"""The ground that one frame shows."""

import cmath
from typing import NamedTuple

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.geometry.ground import GroundProjector, Points
from weed_core.geometry.odometry import Pose


class GroundView(NamedTuple):
    stamp_ns: int
    ground: GroundProjector
    pose: Pose
    camera: str = FIRST_CAMERA

    @property
    def middle(self) -> complex:
        return self.pose.place(self.ground.middle)

    def place(self, offsets: Points) -> Points:
        return self.pose.position + offsets * cmath.rect(1, self.pose.yaw)

    def offsets(self, positions: Points) -> Points:
        return (positions - self.pose.position) * cmath.rect(1, -self.pose.yaw)

    def moved_m(self, other: "GroundView") -> float:
        return other.pose.movement_m(self.pose.position, self.pose.yaw)
