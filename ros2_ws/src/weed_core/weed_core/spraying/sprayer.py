"""Outlines, odometry and fixes in; valve pulses out. In any doubt, every valve is closed.

All stamps must come from the clock that `tick` is called with.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from weed_core.common import topics
from weed_core.common.errors import WeedscoutError
from weed_core.common.health import PAUSED
from weed_core.detection.detections import Polygon
from weed_core.geometry.ground import GroundProjector
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.odometry import Odometry, planar_pose
from weed_core.mapping.map_builder import FrameDetections
from weed_core.mapping.spray_report import SprayReport
from weed_core.mapping.view import GroundView
from weed_core.spraying.area import AreaGuard
from weed_core.spraying.geometry import judge_geometry
from weed_core.spraying.ground_memory import GroundMemory
from weed_core.spraying.ledger import SprayLedger
from weed_core.spraying.motion import PosePredictor, predictor_from
from weed_core.spraying.planner import PulsePlan, PulsePlanner
from weed_core.spraying.settings import SprayerSettings, boom_of
from weed_core.spraying.slip import SlipMeter
from weed_core.spraying.valves import SLOT_NS, SLOT_S, SLOTS, TICK_NS, Schedule, Valves

DISARMED, STANDING, REVERSING = "disarmed", "standing still", "reversing"
# These are no fault of the robot's.
AT_REST = (DISARMED, PAUSED, STANDING, REVERSING)
_BLIND = "the camera is blind: its frames are"
_TEST_PULSE_NS, _TEST_PERIOD_NS = 500_000_000, 1_000_000_000
_MAX_STILL_M, _MAX_WAITING_FRAMES = 0.04, 100

Polygons = Sequence[Sequence[Polygon]]


class _Waiting(NamedTuple):
    stamp_ns: int
    is_still: bool
    plants: tuple[FrameDetections, Polygons] | None = None  # of a keyframe


@dataclass
class _Camera:
    ground: GroundProjector | str = ""
    fault: str = ""  # of its newest frame
    seen_ns: int | None = None  # of the newest frame that has met its pose
    drawn: GroundView | None = None
    waiting: deque[_Waiting] = field(default_factory=lambda: deque(maxlen=_MAX_WAITING_FRAMES))


class Sprayer:
    """Call `tick` every TICK_NS. It is not thread-safe."""

    def __init__(
        self,
        settings: SprayerSettings,
        valves: Valves,
        publish: Callable[[SprayReport], None] = lambda _: None,
    ) -> None:
        self.settings, self.boom = settings, boom_of(settings)
        self.is_armed = self.is_paused = False
        self.closed_because = DISARMED  # empty while it may spray
        self.top_speed_m_s, self.refusal = 0.0, ""  # as the cameras' geometry makes them
        self._valves, self._odometry = valves, Odometry()
        self._ledger = SprayLedger(settings, self.boom, self._odometry, publish)
        self._slip_meter, self._guard = SlipMeter(self._odometry), None
        if settings.spray_area:
            area = Path(settings.spray_area).expanduser()
            self._guard = AreaGuard(area, self.boom, self._odometry, settings.max_fix_age_s)
        self._cameras: dict[str, _Camera] = {}
        self._memory: GroundMemory | None = None
        self._planner: PulsePlanner | None = None
        self._plan: PulsePlan | None = None
        self._test_ns: int | None = None
        self._stamp_ns = 0

    def arm(self) -> None:
        if self.refusal:
            raise WeedscoutError(self.refusal)
        self.is_armed = True

    def disarm(self) -> None:
        self.is_armed = False
        self._shut(DISARMED)

    def pause(self) -> None:
        """Closes every valve at once, until `resume`."""
        self.is_paused = True
        self._shut(PAUSED)

    def resume(self) -> None:
        self.is_paused = False

    def test_nozzles(self) -> None:
        """Opens each in turn for half a second. Moving off ends it."""
        if self._guard:
            raise WeedscoutError("a standing robot cannot keep to spray_area: start without it")
        if self.settings.dry_run:
            raise WeedscoutError("a dry run opens no valve")
        if obstacle := self._why_no_test(predictor_from(self._odometry)):
            raise WeedscoutError(f"the nozzles cannot be tested: {obstacle}")
        self._test_ns = self._stamp_ns

    def close(self) -> None:
        self.disarm()
        self.forget_ground()

    def mount(self, mounting: Mounting) -> None:
        self._slip_meter.antenna = complex(mounting.antenna_forward_m, mounting.antenna_left_m)
        if self._guard:
            self._guard.locator.antenna = self._slip_meter.antenna

    def receive(self, topic: str, message: Any) -> None:
        """Odometry or a fix, from rclpy or a bag."""
        stamp_ns = topics.stamp_ns_of(message.header)
        if topic == topics.FIX:
            self._slip_meter.add_fix(stamp_ns, message)
            if self._guard:
                self._guard.add_fix(stamp_ns, message)
        elif topic == topics.ODOMETRY and self._odometry.add(stamp_ns, *planar_pose(message)):
            self.forget_ground()
            if self._guard:
                self._guard.locator.forget_waiting()

    def see(
        self, name: str, ground: GroundProjector | str, scene: FrameDetections, polygons: Polygons
    ) -> None:
        """A keyframe of the camera `name`, with each detection's outline.

        `ground` may instead say why there is no projector.
        """
        camera = self._cameras.setdefault(name, _Camera())
        if ground != camera.ground:
            camera.ground = ground
            grounds = [camera.ground for camera in self._cameras.values()]
            self.top_speed_m_s, self.refusal = judge_geometry(self.settings, self.boom, grounds)
            self.forget_ground()
        if fault := "photos" if scene.is_photo else scene.detections.fault:
            camera.fault = PAUSED if fault == PAUSED else f"{_BLIND} {fault}"
            camera.waiting.clear()
        else:
            is_still = scene.detections.is_still
            camera.waiting.append(_Waiting(scene.stamp_ns, is_still, (scene, polygons)))

    def see_carried(self, name: str, stamp_ns: int, is_still: bool) -> None:
        """A frame between keyframes says only that the camera works: no new ground is seen."""
        if camera := self._cameras.get(name):
            camera.waiting.append(_Waiting(stamp_ns, is_still))

    def tick(self, stamp_ns: int) -> None:
        self._stamp_ns = stamp_ns = stamp_ns // SLOT_NS * SLOT_NS
        motion, are_on = predictor_from(self._odometry), self._settle_plan(stamp_ns)
        for name, camera in self._cameras.items():
            self._draw_frames(name, camera)
        self._slip_meter.update()
        self.closed_because = self._why_closed(stamp_ns, motion)
        schedule = self._test_schedule(stamp_ns, motion)
        if self._memory and self._planner and motion:
            # Tracks slip too much in these for the odometry to say where the plants have got to.
            is_reversing = motion.latest_speed_m_s < -self.settings.min_speed_m_s
            if is_reversing or self._odometry.is_pivoting(motion.stamp_ns, motion.pose):
                self._memory.forget(motion.pose)
            self._ledger.weeds += self._memory.advance(motion.pose, self.closed_because)
            if not self.closed_because:
                allows = self._guard.allows if self._guard else None
                self._plan = self._planner.plan(
                    stamp_ns, motion, self._slip_meter.slip, are_on, allows
                )
                schedule = schedule if self.settings.dry_run else self._plan.schedule
        self._valves.command(schedule)
        self._ledger.report()

    def _why_closed(self, stamp_ns: int, motion: PosePredictor | None) -> str:
        off_the_earth = self._guard.locate(stamp_ns, motion) if self._guard and motion else ""
        if switched_off := self._why_switched_off() or self.refusal:
            return switched_off
        if not motion:
            return "there is no odometry"
        if stale := _staleness(stamp_ns - motion.stamp_ns, self.settings.max_odometry_age_s):
            return f"the odometry is {stale}"
        if not self._cameras:
            return "there are no frames"
        for camera in self._cameras.values():
            age_ns = stamp_ns - (camera.seen_ns or 0)
            if stale := _staleness(age_ns, self.settings.max_frame_age_s):
                return camera.fault or f"the frames are {stale}"
            if camera.fault:
                return camera.fault
        if abs(motion.latest_speed_m_s) < self.settings.min_speed_m_s:
            return STANDING
        if motion.latest_speed_m_s < 0:
            return REVERSING
        if motion.velocity_m_s.real > self.top_speed_m_s:
            return f"faster than the {self.top_speed_m_s:.2f} m/s that the geometry allows"
        return off_the_earth

    def _why_switched_off(self) -> str:
        return PAUSED if self.is_paused else self._valves.fault if self.is_armed else DISARMED

    def _why_no_test(self, motion: PosePredictor | None) -> str:
        speeds_m_s = (motion.latest_speed_m_s, motion.turn_rad_s) if motion else (0.0,)
        is_moving = max(map(abs, speeds_m_s)) >= self.settings.min_speed_m_s
        return self._why_switched_off() or ("the robot is moving" if is_moving else "")

    def _test_schedule(self, stamp_ns: int, motion: PosePredictor | None) -> Schedule:
        """Every valve is off in it, unless the nozzles are being tested."""
        nozzles = len(self.boom.nozzles)
        if self._test_ns is not None and not self._why_no_test(motion):
            times_ns = stamp_ns - self._test_ns + SLOT_NS * np.arange(SLOTS)
            turns, within_ns = np.divmod(times_ns, _TEST_PERIOD_NS)
            if 0 <= turns[0] < nozzles:
                is_on = (turns == np.arange(nozzles)[:, None]) & (within_ns < _TEST_PULSE_NS)
                return Schedule(stamp_ns, is_on)
        self._test_ns = None
        return Schedule.closed(stamp_ns, nozzles)

    def _shut(self, reason: str) -> None:
        self.closed_because, self._test_ns = reason, None
        self._settle_plan(self._stamp_ns + TICK_NS // 2)
        self._valves.command(Schedule.closed(self._stamp_ns, len(self.boom.nozzles)))

    def _settle_plan(self, stamp_ns: int) -> NDArray[np.bool_]:
        """Books the part of the last plan that has run, and gives the valves that it left on."""
        plan, self._plan = self._plan, None
        if not plan:
            return np.zeros(len(self.boom.nozzles), bool)
        slots = plan.schedule.slots_until(stamp_ns)
        self._ledger.note(plan.schedule, slots)
        self._ledger.blanket_s += SLOT_S * int(plan.is_free[:, :slots].sum())
        if self._memory:
            self._memory.mark(plan.points[:, :slots], plan.marks[:, :slots])
        return plan.schedule.is_on[:, max(0, slots - 1)] & (slots < SLOTS)

    def _draw_frames(self, name: str, camera: _Camera) -> None:
        """Each waits for the odometry to reach its stamp."""
        while camera.waiting and camera.waiting[0].stamp_ns <= (self._odometry.newest_ns or 0):
            stamp_ns, is_still, plants = camera.waiting.popleft()
            if not (pose := self._odometry.at(stamp_ns)) or isinstance(camera.ground, str):
                continue
            view = GroundView(stamp_ns, camera.ground, pose)
            camera.seen_ns, camera.fault = stamp_ns, ""
            if not (is_still and camera.drawn):
                if plants:
                    self._remember().see(name, view, *plants)
                camera.drawn = view
            elif view.moved_m(camera.drawn) > _MAX_STILL_M:
                camera.fault = f"{_BLIND} frozen or covered"

    def _remember(self) -> GroundMemory:
        if not self._memory:
            grounds = (camera.ground for camera in self._cameras.values())
            views = [ground.outline for ground in grounds if not isinstance(ground, str)]
            self._memory = GroundMemory(self.settings, self.boom, np.concatenate(views))
            self._planner = PulsePlanner(self.settings, self.boom, self._memory)
        return self._memory

    def forget_ground(self) -> None:
        self._ledger.weeds += self._memory.flush() if self._memory else []
        self._ledger.report(is_last=True)
        self._memory = self._planner = None
        for camera in self._cameras.values():
            camera.drawn = camera.seen_ns = None


def _staleness(age_ns: int, limit_s: float) -> str:
    if age_ns > limit_s * 1e9:
        return "stale, or stamped by another clock"
    return "stamped by a clock that is ahead" if -age_ns > limit_s * 1e9 else ""
