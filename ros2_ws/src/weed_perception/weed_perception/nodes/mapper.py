"""Counts each plant once, and puts it on the ground."""

import math
import queue
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo, NavSatFix
from std_msgs.msg import Float64, String
from weed_msgs.msg import DetectionArray, Mounting, Plant, Spraying

from weed_core.common import topics
from weed_core.common.clocks import ClockAligner
from weed_core.common.errors import WeedscoutError
from weed_core.common.roles import ROLES, SUSPECTED
from weed_core.common.run_files import RUN_FILE, SURVEY_FILE
from weed_core.common.topics import DETECTIONS_TOPIC
from weed_core.mapping.mapper import Mapper
from weed_core.mapping.plant import Plant as CountedPlant
from weed_core.runs.writing import sequel_to
from weed_perception import NODE_NAMES
from weed_perception.nodes.readings import SENSOR_KINDS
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
        self._mapper, self._display = Mapper(self._report_plant), Display(self)
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._run: str | None = None
        self._last_frame_s, self._jumps = math.inf, 0
        self._run_roles: Counter[str] = Counter()
        self._speed_m_s: float | None = None
        self._speed_ns: int | None = None
        self._plants = self.create_publisher(Plant, topics.PLANTS, _DEPTH)
        self._folders = self.create_publisher(String, topics.RUN, LATCHED)
        self.create_subscription(Mounting, topics.MOUNTING, self._later(self._mount), LATCHED)
        inputs = {topics.CAMERA_INFO: CameraInfo, topics.ODOMETRY: Odometry, topics.FIX: NavSatFix}
        inputs |= SENSOR_KINDS
        self._clocks = ClockAligner()
        self._followers = {
            topic: Follower(self, topic, [kind], partial(self._hear, topic), _DEPTH)
            for topic, kind in inputs.items()
        }
        calibrate = self._later(self._mapper.calibrate)
        self.create_subscription(CameraInfo, topics.CALIBRATION, calibrate, LATCHED)
        offsets = self.resolve_topic_name(topics.IMAGE) + topics.STAMP_OFFSET_SUFFIX
        self.create_subscription(Float64, offsets, self._note_offset, LATCHED)
        self.create_subscription(String, topics.DETECTIONS_RUN, self._later(self._join), LATCHED)
        self.create_subscription(DetectionArray, DETECTIONS_TOPIC, self._later(self._see), _DEPTH)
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
        return ""

    def warning(self) -> str:
        return self._mapper.log.fault or self._mapper.status

    def values(self) -> dict[str, object]:
        mapper = self._mapper
        values: dict[str, object] = {
            "plants": mapper.map_builder.published,
            "blind": int(mapper.is_blind),
            "on_earth": int(mapper.is_blind or not mapper.status),
            "saving": int(bool(self._run) and not mapper.log.fault),
        }
        values |= {f"run_{role}": self._run_roles[role] for role in (*ROLES, SUSPECTED)}
        if (speed_m_s := self._speed_m_s) is not None:
            values["speed_m_s"] = f"{speed_m_s:.2f}"
        if (newest_ns := self._mapper.odometry.newest_ns) is not None:
            values["image_age_ms"] = round((newest_ns - self._mapper.stamp_ns) / 1e6)
        return values

    def _later(self, handle: Callable[[Any], None]) -> Callable[[Any], None]:
        return lambda message: self._jobs.put(partial(handle, message))

    def _mount(self, message: Mounting) -> None:
        try:
            self._mapper.mount(mounting_of(message), message.fault)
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

    def _see(self, message: DetectionArray) -> None:
        self._last_frame_s = time.monotonic()
        self._mapper.see(scene := frame_detections_of(message))
        self.health.count_frame((self.now_ns() - scene.stamp_ns) / 1e9)

    def _join(self, message: String) -> None:
        """A classifier names each run's folder once. In a later run, ids start anew."""
        if self._run is not None:
            self._mapper.start_anew()
            self._run_roles.clear()
        self._run = run = message.data
        if not run:
            return
        if not Path(run, RUN_FILE).is_file():
            raise WeedscoutError(f"the run {run} is not on this machine: run the mapper beside it")
        folder = Path(run)
        if (folder / SURVEY_FILE).exists():  # only this node has restarted
            folder = sequel_to(folder)
        self._mapper.log.open(folder)
        self._folders.publish(String(data=str(folder)))

    def _queue_tick(self) -> None:
        if self._jobs.qsize() > _MAX_WAITING_JOBS:
            self.fail(WeedscoutError("the mapper has fallen far behind: check the run's disk"))
        self._jobs.put(self._tick)

    def _tick(self) -> None:
        if time.monotonic() - self._last_frame_s > _FLUSH_AFTER_S:
            self._last_frame_s = math.inf
            self._mapper.flush()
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
