"""Where the camera and the GNSS antenna sit on the robot."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.config.settings import setting

_REACH, _TURN = (-50.0, 50.0), (-180.0, 180.0)
_STRAIGHT_DOWN = 1e-7  # the cosine of a pitch at which roll and yaw are one turn
# Its columns are the optical frame's right, down and forward, in the camera body's frame.
BODY_FROM_OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True)
class Mounting:
    """From the point of the ground below base_link, along REP-103's axes."""

    camera_height_m: float = setting(0.0, "The lens above the ground; 0 is unknown.", (0.0, 50.0))
    camera_forward_m: float = setting(0.0, "The lens ahead of base_link.", _REACH)
    camera_left_m: float = setting(0.0, "The lens to the left of base_link.", _REACH)
    camera_roll_deg: float = setting(0.0, "About the lens's axis, clockwise from behind.", _TURN)
    camera_pitch_deg: float = setting(90.0, "Below the horizon; 90 is straight down.", _TURN)
    camera_yaw_deg: float = setting(0.0, "To the left of straight ahead.", _TURN)
    antenna_forward_m: float = setting(0.0, "The GNSS antenna ahead of base_link.", _REACH)
    antenna_left_m: float = setting(0.0, "The GNSS antenna to the left of base_link.", _REACH)

    @property
    def is_known(self) -> bool:
        return self.camera_height_m > 0

    def or_else(self, found: "Mounting") -> "Mounting":
        """What the user has set outranks what TF or a bag says. An antenna at 0, 0 is not set."""
        main, other = (self, found) if self.is_known or not found.is_known else (found, self)
        mast = main if main.antenna_forward_m or main.antenna_left_m else other
        return replace(
            main, antenna_forward_m=mast.antenna_forward_m, antenna_left_m=mast.antenna_left_m
        )

    @property
    def base_from_optical(self) -> NDArray[np.float64]:
        angles = np.radians([self.camera_roll_deg, self.camera_pitch_deg, self.camera_yaw_deg])
        roll, pitch, yaw = (cv2.Rodrigues(axis)[0] for axis in np.diag(angles))
        return np.asarray(yaw @ pitch @ roll @ BODY_FROM_OPTICAL, np.float64)


class FoundMounting(NamedTuple):
    """What TF or a bag says."""

    mounting: Mounting | None = None
    fault: str = ""  # why it says nothing of the camera


def angles_deg(base_from_optical: NDArray[np.float64]) -> list[float]:
    """The camera's roll, pitch and yaw."""
    turn = base_from_optical @ BODY_FROM_OPTICAL.T
    level = math.hypot(turn[2, 1], turn[2, 2])
    pitch = math.atan2(-turn[2, 0], level)
    roll = math.atan2(turn[2, 1], turn[2, 2]) if level > _STRAIGHT_DOWN else 0.0
    # Yaw is what the roll leaves, so the two agree however near the pitch is to 90.
    left = turn @ [0, math.cos(roll), -math.sin(roll)]
    return [math.degrees(angle) for angle in (roll, pitch, math.atan2(-left[0], left[1]))]
