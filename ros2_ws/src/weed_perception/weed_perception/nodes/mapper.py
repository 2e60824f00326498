"""Counts each plant once, and puts it on the ground."""

import math
import queue
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, NavSatFix
from std_msgs.msg import Float64
from std_srvs.srv import Trigger
from weed_msgs.msg import DetectionArray, Mounting, Plant, RunRequest, Spraying

from weed_core.common import topics
from weed_core.common.cameras import camera_of, under
from weed_core.common.clocks import ClockAligner
from weed_core.common.errors import WeedscoutError
from weed_core.common.health import PAUSED
from weed_core.common.roles import ROLES, SUSPECTED
from weed_core.mapping.map_builder import FrameDetections, nothing_seen
from weed_core.mapping.mapper import Mapper
from weed_core.mapping.plant import Plant as CountedPlant
from weed_core.robot.node_settings import MapperSettings
from weed_perception import NODE_NAMES
from weed_perception.nodes.other_detector import OtherDetector
from weed_perception.nodes.readings import SENSOR_KINDS
from weed_perception.nodes.run_sharing import RunOwner
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.rviz.display import Display
from weed_perception.transport.channel import Channel
from weed_perception.transport.conversions import (
    frame_detections_of,
    header_at,
    mounting_of,
    plant_message,
)
from weed_perception.transport.following import LATCHED, Follower
from weed_perception.transport.spray_messages import report_of

# A replay at full speed sends seconds of odometry at once, and a close reports many plants.
_DEPTH = 2000
_FLUSH_AFTER_S = 5.0
_MAX_WAITING_JOBS = 30_000


class MapperNode(WorkerNode):
    """Callbacks only queue their messages, so a slow disk cannot hold up the other nodes."""

    def __init__(self, channel: Channel) -> None:
        super().__init__("mapper")
        self._mapper, self._display = Mapper(self._report_plant, channel.cameras), Display(self)
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._run = RunOwner(self, channel.cameras, self._mapper.log.open, self._end_run)
        self._last_frame_s, self._jumps = math.inf, 0
        self._run_roles: Counter[str] = Counter()
        self._speed_m_s: float | None = None
        self._speed_ns: int | None = None
        self._plants = self.create_publisher(Plant, topics.PLANTS, _DEPTH)
        inputs = {topics.ODOMETRY: Odometry, topics.FIX: NavSatFix}
        inputs |= {under(camera, topics.CAMERA_INFO): CameraInfo for camera in channel.cameras}
        inputs |= SENSOR_KINDS
        self._clocks = ClockAligner()
        self._followers = {
            topic: Follower(self, topic, [kind], partial(self._hear, topic), _DEPTH)
            for topic, kind in inputs.items()
        }
        for camera in channel.cameras:
            self._listen(camera, Mounting, topics.MOUNTING, self._mount, LATCHED)
            self._listen(camera, CameraInfo, topics.CALIBRATION, self._calibrate, LATCHED)
            if channel.has_classifier:
                self._listen(camera, RunRequest, topics.RUN_REQUEST, self._run.take, LATCHED)
                self._listen(
                    camera, DetectionArray, topics.DETECTIONS_TOPIC, self._see_ours, _DEPTH
                )
        self._other = None
        if names := declare(self, MapperSettings).detections_topic:
            self._other = OtherDetector(names, channel.cameras)
            self._other.follow(
                self, lambda *heard: self._jobs.put(partial(self._see_other, *heard))
            )
            self.offer_pause()
        self.create_service(Trigger, topics.NEW_RUN, self._start_new_run)
        offsets = self.resolve_topic_name(topics.IMAGE) + topics.STAMP_OFFSET_SUFFIX
        self.create_subscription(Float64, offsets, self._note_offset, LATCHED)
        note_spraying = self._later(lambda message: self._mapper.note_spraying(report_of(message)))
        self.create_subscription(Spraying, topics.SPRAYING, note_spraying, _DEPTH)
        self.periodic_tasks.append(self._queue_tick)

    def work(self) -> None:
        try:
            while not (self.stopping.is_set() and self._jobs.empty()):
                try:
                    job = self._jobs.get(timeout=0.25)
                except queue.Empty:
                    continue
                job()
        finally:
            self._mapper.close()
            if self.health.frames:
                self.get_logger().info(self._mapper.summary())

    def dropped(self) -> int:
        return 0

    def silence(self) -> str:
        return self._other.silence() if self._other else ""

    def warning(self) -> str:
        fault = self._run.fault or self._mapper.log.fault or self._mapper.status
        return fault or (self._other.reader.warning if self._other else "")

    def values(self) -> dict[str, object]:
        mapper = self._mapper
        values: dict[str, object] = {
            "plants": mapper.map_builder.published,
            "blind": int(mapper.is_blind),
            "on_earth": int(mapper.is_blind or not mapper.status),
            "saving": int(self._run.is_saving and not mapper.log.fault),
            "other_detector": int(self._other is not None),
        }
        values |= {f"run_{role}": self._run_roles[role] for role in (*ROLES, SUSPECTED)}
        if (speed_m_s := self._speed_m_s) is not None:
            values["speed_m_s"] = f"{speed_m_s:.2f}"
        if (newest_ns := self._mapper.odometry.newest_ns) is not None:
            values["image_age_ms"] = round((newest_ns - self._mapper.stamp_ns) / 1e6)
        return values

    def _later(self, handle: Callable[[Any], None]) -> Callable[[Any], None]:
        return lambda message: self._jobs.put(partial(handle, message))

    def _listen(
        self, camera: str, kind: type, topic: str, handle: Callable[[str, Any], None], qos: Any
    ) -> None:
        self.create_subscription(
            kind, under(camera, topic), self._later(partial(handle, camera)), qos
        )

    def _calibrate(self, camera: str, message: CameraInfo) -> None:
        self._mapper.calibrate(message, camera)

    def _mount(self, camera: str, message: Mounting) -> None:
        try:
            self._mapper.mount(mounting_of(message), message.fault, camera)
        except WeedscoutError as error:
            self.refuse(error)

    def _note_offset(self, _: Float64) -> None:
        self._clocks.has_user_offset = True

    def _hear(self, topic: str, message: Any, info: dict[str, Any]) -> None:
        if topics.stamp_ns_of(message.header) <= 0:
            message.header.stamp = self.get_clock().now().to_msg()
        arrival_ns = info["received_timestamp"] or time.time_ns()
        self._jobs.put(partial(self._receive, topic, message, arrival_ns))

    def _receive(self, topic: str, message: Any, arrival_ns: int) -> None:
        if camera_of(topic, topics.CAMERA_INFO):  # the first camera's clock stands for all
            self._mapper.receive(topic, message)
            return
        # The camera node has aligned a bag's stamps, and plays it at any pace.
        publishers = self._followers[topics.ODOMETRY].publishers
        if not any(publisher.node_name in NODE_NAMES for publisher in publishers):
            self._clocks.note(topic, topics.stamp_ns_of(message.header), arrival_ns)
        for name, aligned in self._clocks.aligned(topic, message):
            self._mapper.receive(name, aligned)
        if topic == topics.ODOMETRY and (pose := self._mapper.odometry.newest):
            if self._jumps != self._mapper.odometry.jumps:
                self._jumps = self._mapper.odometry.jumps
                self._display.clear()
            self._display.follow(pose.position.real, pose.position.imag, pose.yaw)

    def _see_ours(self, camera: str, message: DetectionArray) -> None:
        self._see(frame_detections_of(message)._replace(camera=camera))

    def _see_other(self, other: OtherDetector, camera: str, message: Any) -> None:
        if request := other.first_request(camera):
            self._run.take(camera, request)
        size = self._mapper.calibrated_size(camera)
        stamp_ns = topics.stamp_ns_of(message.header) or self.now_ns()
        detections = other.reader.read(message, size)
        self._see(FrameDetections(stamp_ns, size, detections, camera=camera, is_tracked=False))

    def _see(self, scene: FrameDetections) -> None:
        self._last_frame_s = time.monotonic()
        if self.is_paused:
            scene = scene._replace(detections=nothing_seen(PAUSED), cover=None)
        self._mapper.see(scene)
        self.health.count_frame((self.now_ns() - scene.stamp_ns) / 1e9)

    def _start_new_run(self, _: Any, response: Any) -> Any:
        response.success = self._run.is_saving
        if response.success:
            self._jobs.put(self._run.start_anew)
        else:
            response.message = "no run is being saved: run_dir is empty, or no frame has come yet"
        return response

    def _end_run(self) -> None:
        self._mapper.start_anew()
        self._run_roles.clear()

    def _queue_tick(self) -> None:
        if self._jobs.qsize() > _MAX_WAITING_JOBS:
            self.fail(WeedscoutError("the mapper has fallen far behind: check the run's disk"))
        self._jobs.put(self._tick)

    def _tick(self) -> None:
        if time.monotonic() - self._last_frame_s > _FLUSH_AFTER_S:
            self._last_frame_s = math.inf
            self._mapper.flush()
        self._run.save()
        self._measure_speed()
        odometry = self._mapper.odometry
        if pose := odometry.newest:
            header = header_at(odometry.newest_ns or 0, odometry.frame_id)
            self._display.publish(
                header, lambda: self._mapper.map_builder.density.window(pose.position)
            )

    def _measure_speed(self) -> None:
        """Since the last tick, so there is none while the odometry is silent."""
        odometry, self._speed_m_s = self._mapper.odometry, None
        before_ns, self._speed_ns = self._speed_ns, odometry.newest_ns
        if before_ns and self._speed_ns and self._speed_ns > before_ns:
            before, now = odometry.at(before_ns), odometry.newest
            if before and now:
                elapsed_s = (self._speed_ns - before_ns) / 1e9
                self._speed_m_s = abs(now.position - before.position) / elapsed_s

    def _report_plant(self, found: CountedPlant) -> None:
        self._run_roles[found.role] += 1
        self._plants.publish(plant_message(found, self._mapper.odometry.frame_id))
        self._display.add(found)
