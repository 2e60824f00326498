"""A mapper's drive with a receiver that lies, clocks that are off, and odometry that jumps."""

import cmath
import math

import numpy as np

from tests.support.drives import ANTENNA, START_NS, Robot, fix, odometry
from weed_core.common.clocks import ClockAligner
from weed_core.geometry.plane import LocalPlane
from weed_core.runs.reading import read_survey

PLANE = LocalPlane(52, 5.6)


class FaultyRobot(Robot):
    """Its field's x runs east. The faults are functions of the seconds since the start.

    `false_fix` takes those and the antenna's position, and gives a position, or None for no fix.
    """

    def __init__(self, plants, folder, seed=0, noise_m=0.015, slip=0.02, drift_rad_m=0.002):
        super().__init__(plants, folder, None, slip, drift_rad_m)
        self.false_fix = lambda seconds, position: position
        self.clock_errors_s = {"odom": lambda _: 0.0, "gps/fix": lambda _: 0.0}
        self.fix_latency_s, self.claim, self.events, self.truth = 0.0, {}, {}, {}
        self.is_spoilt = lambda seconds: False
        self.fix_sigma_m = self._noise_m = noise_m
        self._random, self._clocks, self._late = np.random.default_rng(seed), ClockAligner(), []
        self._slow_error = self._normal()

    @property
    def seconds(self):
        return (self.stamp_ns - START_NS) / 1e9

    def survey_rows(self, rows, length_m):
        """A metre apart, back and forth."""
        for row in range(rows):
            if row:
                self.turn(90 if row % 2 else -90)
                self.drive(1)
                self.turn(90 if row % 2 else -90)
            self.drive(length_m)
        return self.finish()

    def finish(self):
        self.mapper.close()
        return read_survey(self.mapper.log.folder, description={})

    def errors_m(self, survey):
        """Of each mapped plant, against the true one that was given its id."""
        found = PLANE.from_lon_lat(survey.plants.position) @ [1, 1j]
        return np.abs(found - [self.truth[number] for number in survey.plants.id])

    def _look(self, **looks):
        self._clocks.note("camera/image_raw", self.stamp_ns, self.stamp_ns)
        if self.is_spoilt(self.seconds):
            plants, self.plants = self.plants, self.plants[:0]
            detections, self.plants = super()._look(fault="blurred"), plants
            return detections
        detections = super()._look(**looks)
        self.truth |= {n: at for at, n in self._ids.items()}
        return detections

    def _report(self):
        for due_s in [due_s for due_s in self.events if due_s <= self.seconds]:
            self.events.pop(due_s)()
        self._send("odom", odometry(self._stamp_ns("odom"), self.believed, self.believed_yaw))
        # As in the simulator, nine tenths of the variance change only slowly.
        self._slow_error += (math.sqrt(2 * 300) * self._normal() - self._slow_error) / 300
        error = self._noise_m * (0.95 * self._slow_error + 0.32 * self._normal())
        antenna = self.position + ANTENNA * cmath.rect(1, self.yaw) + error
        if (antenna := self.false_fix(self.seconds, antenna)) is not None:
            message = fix(self._stamp_ns("gps/fix"), *PLANE.degrees(antenna), self.fix_sigma_m)
            vars(message).update(self.claim)
            self._late.append((self.seconds + self.fix_latency_s, message))
        while self._late and self._late[0][0] <= self.seconds + 1e-6:
            self._send("gps/fix", self._late.pop(0)[1])

    def _stamp_ns(self, topic):
        return self.stamp_ns + round(1e9 * self.clock_errors_s[topic](self.seconds))

    def _send(self, topic, message):
        stamp = message.header.stamp
        self._clocks.note(topic, stamp.sec * 10**9 + stamp.nanosec, self.stamp_ns)
        for aligned in self._clocks.aligned(topic, message):
            self.mapper.receive(*aligned)

    def _normal(self):
        return complex(*self._random.standard_normal(2))


def during(start_s, end_s, change):
    """A `false_fix` that is `change` of the seconds since `start_s` and the true position."""
    return lambda s, position: change(s - start_s, position) if start_s <= s < end_s else position
