"""Tying the odometry's frame to the earth.

Earth positions are complex too: east + north j. The state is the robot's position, and the factor
that turns and scales the odometry's steps into true ones. Steps and fixes are both linear in these,
so the Kalman filter needs no first guess of the heading. It learns it from travel, in reverse too.
"""

import math
from typing import Any, NamedTuple

from weed_core.geometry.odometry import JUMP_M, Pose

# How far tracks lead the odometry astray, as variances for each metre driven and radian turned.
_POSITION_PER_M, _POSITION_PER_RAD = 0.01**2, 0.04**2
_HEADING_PER_M, _HEADING_PER_RAD = 0.006**2, 0.12**2
_UNKNOWN_POSITION, _UNKNOWN_HEADING = 1e8, 100.0
# A receiver's errors last about this long, so more fixes than that do not average them away.
_ERROR_DURATION_S = 2.0
GATE_SIGMAS = 3.0
# How far a fault of the odometry may have turned it.
_FAULT_HEADING = 0.2**2
MAX_HEADING_VARIANCE = 0.3**2
# Until the scale is known this well, 1 is the better guess.
_MAX_SCALE_VARIANCE = 0.05**2


class Fix(NamedTuple):
    position: complex  # the antenna's, on the earth
    sigma_m: float
    antenna: complex  # forward and to the left of the robot
    doubt_m: float = 0.0  # one sigma of an error that it shares with its neighbours


class Miss(NamedTuple):
    """From where a fix was expected to where it is."""

    offset: complex
    variance: float

    @property
    def sigmas(self) -> float:
        return abs(self.offset) / math.sqrt(self.variance)

    @property
    def fits(self) -> bool:
        return self.sigmas <= GATE_SIGMAS


class State(NamedTuple):
    """Variances are for each axis. The fields may also be arrays."""

    position: Any
    factor: Any
    position_variance: Any
    covariance: Any
    factor_variance: Any

    def place(self, step: Any, offset: Any) -> tuple[Any, Any]:
        """A point `offset` from where a further `step` leads, both along the odometry's axes.

        Returns its position on the earth and that one's variance.
        """
        reach = step + offset
        variance = self.position_variance + abs(reach) ** 2 * self.factor_variance
        variance = variance + 2 * (reach.conjugate() * self.covariance).real
        # Slip shortens a step, but not the robot's own measures.
        turn = self.factor / (abs(self.factor) + 1e-12)
        return self.position + self.factor * step + turn * offset, variance

    def miss(self, pose: Pose, fix: Fix) -> Miss:
        arm = self.arm(pose, fix)
        variance = self.place(arm, 0j)[1] + fix.sigma_m**2
        return Miss(fix.position - self.position - self.factor * arm, variance)

    def arm(self, pose: Pose, fix: Fix) -> complex:
        """The step of the odometry that would lead to the antenna."""
        arm = pose.place(fix.antenna) - pose.position
        is_known = self.factor_variance < _MAX_SCALE_VARIANCE
        return arm / max(float(abs(self.factor)), 0.5) if is_known else arm


_IGNORANCE = State(0j, 0j, _UNKNOWN_POSITION, 0j, _UNKNOWN_HEADING)


class GnssOdometryFilter:
    def __init__(self) -> None:
        self.state = _IGNORANCE
        self.pose: Pose | None = None
        self.fix_sigma_m = math.inf
        self._fix_stamp_s = -math.inf

    @property
    def has_fix(self) -> bool:
        """Since the odometry last jumped."""
        return self.fix_sigma_m < math.inf

    @property
    def knows_heading(self) -> bool:
        return bool(self.state.factor_variance < MAX_HEADING_VARIANCE)

    def advance(self, pose: Pose) -> None:
        last, self.pose = self.pose or pose, pose
        step, turn = pose.position - last.position, abs(pose.yaw - last.yaw)
        way_m = pose.travel_m - last.travel_m
        if way_m >= JUMP_M / 2:
            self.state, self.fix_sigma_m = _IGNORANCE, math.inf
            return
        position, factor, _, covariance, factor_variance = self.state
        self.state = State(
            position + factor * step,
            factor,
            self.state.place(step, 0j)[1] + _POSITION_PER_M * way_m + _POSITION_PER_RAD * turn,
            covariance + step * factor_variance,
            factor_variance + _HEADING_PER_M * way_m + _HEADING_PER_RAD * turn,
        )

    def miss(self, pose: Pose, fix: Fix) -> Miss:
        """`pose` is the one last advanced to."""
        offset, variance = self.state.miss(pose, fix)
        # The state still has the lasting error of the poorer fixes before.
        lasting = self.fix_sigma_m**2 - fix.sigma_m**2 if self.has_fix else 0.0
        return Miss(offset, variance + max(0.0, lasting))

    def loosen(self, position_variance: float, factor_variance: float) -> None:
        """For a fault of the odometry."""
        self.state = self.state._replace(
            position_variance=self.state.position_variance + position_variance,
            factor_variance=self.state.factor_variance + factor_variance,
        )

    def correct(self, pose: Pose, stamp_s: float, fix: Fix) -> State:
        """Believes the fix, so one that is far out is the odometry's fault. Returns the prior."""
        if not (miss := self.state.miss(pose, fix)).fits:
            self.loosen(abs(miss.offset) ** 2, _FAULT_HEADING)
        prior = self.state
        position, factor, position_variance, covariance, factor_variance = prior
        arm = prior.arm(pose, fix)
        interval_s = abs(stamp_s - self._fix_stamp_s)
        self._fix_stamp_s, self.fix_sigma_m = stamp_s, fix.sigma_m
        noise = fix.sigma_m**2 * max(1.0, _ERROR_DURATION_S / max(interval_s, 0.05))
        with_position = position_variance + covariance * arm.conjugate()
        with_factor = covariance.conjugate() + factor_variance * arm.conjugate()
        spread = (with_position + arm * with_factor).real + noise
        surprise = fix.position - position - factor * arm
        self.state = State(
            position + with_position * surprise / spread,
            factor + with_factor * surprise / spread,
            position_variance - abs(with_position) ** 2 / spread,
            covariance - with_position * with_factor.conjugate() / spread,
            factor_variance - abs(with_factor) ** 2 / spread,
        )
        return prior


def smooth(now: State, step: complex, predicted: State, later: State) -> State:
    """Rauch, Tung and Striebel's backward step: `now`, given what is known of the next state."""
    _, _, p, c, f = now
    _, _, next_p, next_c, next_f = predicted
    # The rows of this state's covariance with the next, over the next one's own.
    determinant = next_p * next_f - abs(next_c) ** 2
    (a, b), (d, e) = (
        (
            (u * next_f - v * next_c.conjugate()) / determinant,
            (v * next_p - u * next_c) / determinant,
        )
        for u, v in ((p + c * step.conjugate(), c), (c.conjugate() + f * step.conjugate(), f))
    )
    position, factor = later.position - predicted.position, later.factor - predicted.factor
    dp, dc, df = later[2] - next_p, later[3] - next_c, later[4] - next_f
    first = a * dp + b * dc.conjugate(), a * dc + b * df
    second = d * dp + e * dc.conjugate(), d * dc + e * df
    return State(
        now.position + a * position + b * factor,
        now.factor + d * position + e * factor,
        p + (first[0] * a.conjugate() + first[1] * b.conjugate()).real,
        c + first[0] * d.conjugate() + first[1] * e.conjugate(),
        f + (second[0] * d.conjugate() + second[1] * e.conjugate()).real,
    )
