"""Sprays the weeds as the nozzles pass over them."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, NavSatFix
from std_srvs.srv import SetBool, Trigger
from weed_msgs.msg import (
    DetectionArray,
    Mounting,
    OutlineArray,
    RunRequest,
    Spraying,
    ValveSchedule,
)

from weed_core.common import topics
from weed_core.common.cameras import FIRST_CAMERA, under
from weed_core.common.errors import WeedscoutError
from weed_core.common.health import Level, Report
from weed_core.geometry.ground_finder import GroundFinder
from weed_core.mapping.spray_report import SprayReport
from weed_core.spraying.board_valves import BoardValves
from weed_core.spraying.settings import NO_VALVES, TOPIC_VALVES, SprayerSettings, boom_of
from weed_core.spraying.sprayer import AT_REST, Sprayer
from weed_core.spraying.valves import TICK_NS, Schedule, Valves
from weed_perception.nodes.readings import ReadingPublisher
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import RESULTS_DEPTH, WorkerNode
from weed_perception.transport.channel import Channel
from weed_perception.transport.conversions import frame_detections_of, mounting_of
from weed_perception.transport.following import LATCHED, Follower
from weed_perception.transport.spray_messages import polygons_of, schedule_message, spraying_message

_MAX_UNPAIRED = 20


class TopicValves(Valves):
    def __init__(self, node: WorkerNode) -> None:
        self._publisher = node.create_publisher(ValveSchedule, topics.VALVES, 1)

    def command(self, schedule: Schedule) -> None:
        self._publisher.publish(schedule_message(schedule))


class SprayerNode(WorkerNode):
    def __init__(self, channel: Channel) -> None:
        super().__init__("sprayer")
        settings = declare(self, SprayerSettings)
        self._valves = self._open_valves(settings)
        self._sprayer, self._lock = (
            Sprayer(settings, self._valves, self._report_on),
            threading.Lock(),
        )
        self._finders = {camera: GroundFinder() for camera in channel.cameras}
        self._odometry_frame = ""
        self._sessions: dict[str, str] = {}  # of each camera's classifier
        self._unpaired: dict[tuple[str, int], dict[type, Any]] = {}  # by camera and stamp
        self._reports = self.create_publisher(Spraying, topics.SPRAYING, RESULTS_DEPTH)
        for camera, finder in self._finders.items():
            own, pair = partial(under, camera), partial(self._pair, camera)
            note_session = partial(self._note_session, camera)
            self._listen(RunRequest, own(topics.RUN_REQUEST), note_session, LATCHED)
            self._listen(Mounting, own(topics.MOUNTING), partial(self._mount, camera), LATCHED)
            self._listen(CameraInfo, own(topics.CALIBRATION), finder.calibrate, LATCHED)
            self._listen(DetectionArray, own(topics.DETECTIONS_TOPIC), pair, RESULTS_DEPTH)
            self._listen(OutlineArray, own(topics.OUTLINES), pair, RESULTS_DEPTH)
            Follower(self, own(topics.CAMERA_INFO), [CameraInfo], finder.take_camera_info, 1)
        Follower(self, topics.ODOMETRY, [Odometry], self._locked(self._move), RESULTS_DEPTH)
        locate = self._locked(partial(self._sprayer.receive, topics.FIX))
        Follower(self, topics.FIX, [NavSatFix], locate, RESULTS_DEPTH)
        self.create_service(SetBool, topics.ARM, partial(self._serve, self._arm))
        self.create_service(Trigger, topics.TEST_NOZZLES, partial(self._serve, self._test))

    def pause(self) -> None:
        """Closes every valve at once. For any thread."""
        with self._lock:
            self._sprayer.pause()

    def resume(self) -> None:
        with self._lock:
            self._sprayer.resume()

    def work(self) -> None:
        due_s, ticked_ns = time.monotonic(), 0
        try:
            while not self.stopping.wait(due_s - time.monotonic()):
                due_s = max(due_s + TICK_NS / 1e9, time.monotonic())
                with self._lock:
                    if (now_ns := self.now_ns()) != ticked_ns:  # simulated time moves in leaps
                        self._sprayer.tick(ticked_ns := now_ns)
        finally:
            with self._lock:
                self._sprayer.close()
                self._valves.close()

    def dropped(self) -> int:
        return 0

    def silence(self) -> str:
        return ""

    def report(self) -> Report:
        sprayer = self._sprayer
        reason = sprayer.refusal or self._valves.fault or sprayer.closed_because
        level = (
            Level.ERROR if sprayer.refusal else Level.OK if reason in ("", *AT_REST) else Level.WARN
        )
        running = "armed for a dry run" if sprayer.settings.dry_run else "spraying"
        message = f"the valves are closed: {reason}" if reason else running
        return replace(super().report(), level=level, message=message)

    def values(self) -> dict[str, object]:
        return {
            "armed": int(self._sprayer.is_armed),
            "dry_run": int(self._sprayer.settings.dry_run),
            "top_speed_m_s": f"{self._sprayer.top_speed_m_s:.2f}",
        }

    def _open_valves(self, settings: SprayerSettings) -> Valves:
        if settings.valves == NO_VALVES:
            raise WeedscoutError("the sprayer needs the parameter valves: topic or board")
        if settings.valves == TOPIC_VALVES:
            return TopicValves(self)
        if self.get_parameter("use_sim_time").value:
            raise WeedscoutError(
                "a recording must not drive the board's valves: set valves to topic"
            )
        nozzles = len(boom_of(settings).nozzles)
        return BoardValves(
            settings.valve_port, nozzles, self.now_ns, ReadingPublisher(self).publish
        )

    def _locked(self, handle: Callable[[Any], None]) -> Callable[[Any], None]:
        def handle_alone(message: Any) -> None:
            with self._lock:
                handle(message)

        return handle_alone

    def _listen(self, kind: type, topic: str, handle: Callable[[Any], None], qos: Any) -> None:
        self.create_subscription(kind, topic, self._locked(handle), qos)

    def _note_session(self, camera: str, message: RunRequest) -> None:
        """A classifier that has restarted gives other plants the same ids."""
        if message.session != self._sessions.get(camera):
            self._sessions[camera] = message.session
            self._sprayer.forget_ground()

    def _mount(self, camera: str, message: Mounting) -> None:
        mounting = mounting_of(message)
        self._finders[camera].mount(mounting, message.fault)
        if camera == FIRST_CAMERA:
            self._sprayer.mount(mounting)

    def _move(self, message: Odometry) -> None:
        self._odometry_frame = message.header.frame_id
        self._sprayer.receive(topics.ODOMETRY, message)

    def _pair(self, camera: str, message: DetectionArray | OutlineArray) -> None:
        stamp_ns = topics.stamp_ns_of(message.header)
        if isinstance(message, DetectionArray) and message.carried:
            self._unpaired.pop((camera, stamp_ns), None)
            self._sprayer.see_carried(camera, stamp_ns, message.still)
            self.health.count_frame((self.now_ns() - stamp_ns) / 1e9)
            return
        pair = self._unpaired.setdefault((camera, stamp_ns), {})
        pair[type(message)] = message
        if len(pair) == 2:
            del self._unpaired[camera, stamp_ns]
            scene = frame_detections_of(pair[DetectionArray])
            ground = self._finders[camera].fit(scene.size, scene.detections.window)
            polygons = polygons_of(pair[OutlineArray], scene.detections.ids.tolist())
            self._sprayer.see(camera, ground, scene, polygons)
            self.health.count_frame((self.now_ns() - stamp_ns) / 1e9)
        elif len(self._unpaired) > _MAX_UNPAIRED:
            del self._unpaired[next(iter(self._unpaired))]

    def _report_on(self, report: SprayReport) -> None:
        self._reports.publish(spraying_message(report, self._odometry_frame))

    def _serve(self, act: Callable[[Any], str], request: Any, response: Any) -> Any:
        try:
            with self._lock:
                response.success, response.message = True, act(request)
        except WeedscoutError as error:
            response.success, response.message = False, str(error)
        self.get_logger().info(response.message)
        return response

    def _arm(self, request: Any) -> str:
        (self._sprayer.arm if request.data else self._sprayer.disarm)()
        return "armed" if request.data else "disarmed"

    def _test(self, _: Any) -> str:
        self._sprayer.test_nozzles()
        return "each nozzle opens for half a second, one a second, in the order of nozzles_left_m"
