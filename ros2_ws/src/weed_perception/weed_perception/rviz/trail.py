"""The way that the robot has come, with few poses where it is straight."""

import math
from collections import deque
from functools import lru_cache

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Path
from std_msgs.msg import Header

KEPT_POSES = 500
_STEP_M, _LONGEST_LEG_M, _BEND_RAD = 0.2, 2.0, 0.05


class Trail:
    def __init__(self) -> None:
        self.poses: deque[tuple[float, float, float]] = deque(maxlen=KEPT_POSES)
        self.is_sent = False
        self._leg_m, self._leg_direction = math.inf, 0.0

    def follow(self, x: float, y: float, yaw: float) -> None:
        if not math.isfinite(x + y + yaw):
            return
        if self.poses:
            last_x, last_y, _ = self.poses[-1]
            step_m = math.hypot(x - last_x, y - last_y)
            if step_m < _STEP_M:
                return
            # Of travel, not the yaw, which stays the same when the robot reverses.
            direction = math.atan2(y - last_y, x - last_x)
            bend = abs(math.remainder(direction - self._leg_direction, math.tau))
            self._leg_m += step_m
            if bend < _BEND_RAD and self._leg_m <= _LONGEST_LEG_M:
                self.poses.pop()
            else:
                self._leg_m, self._leg_direction = step_m, direction
        self.poses.append((x, y, yaw))
        self.is_sent = False

    def message(self, header: Header) -> Path:
        return Path(header=header, poses=[_pose(header.frame_id, *pose) for pose in self.poses])


@lru_cache(maxsize=2 * KEPT_POSES)
def _pose(frame_id: str, x: float, y: float, yaw: float) -> PoseStamped:
    stamped = PoseStamped(header=Header(frame_id=frame_id))
    position, orientation = stamped.pose.position, stamped.pose.orientation
    position.x, position.y = float(x), float(y)
    orientation.z, orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return stamped
