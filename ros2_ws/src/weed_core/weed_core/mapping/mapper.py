"""Frames' detections, odometry and fixes in; counted plants and seen ground out.

Each frame waits for its pose, so the plants do not depend on the order in which the topics
arrive. So a replay and an evaluation of one bag give the same plants.
"""

import itertools
import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from weed_core.common import topics
from weed_core.common.cameras import FIRST_CAMERA, IDS_PER_CAMERA, camera_of, camera_title
from weed_core.common.clocks import TIMING
from weed_core.common.health import PAUSED
from weed_core.common.roles import SUSPECTED
from weed_core.geometry.ground_finder import GroundFinder
from weed_core.geometry.mounting import Mounting
from weed_core.geometry.odometry import MAX_GAP_NS, Odometry, Pose, planar_pose
from weed_core.mapping.foreign import GroundTracker
from weed_core.mapping.locator import Locator
from weed_core.mapping.log import SurveyLog
from weed_core.mapping.map_builder import FrameDetections, MapBuilder
from weed_core.mapping.plant import Plant
from weed_core.mapping.spray_report import SprayReport
from weed_core.mapping.view import GroundView

_MAX_WAIT_NS, _MAX_WAITING_FRAMES = 4 * 10**9, 1000
_MAX_EARLY_FRAMES = 70
_NO_FIX_AFTER_NS = _DROPPED_OUT_AFTER_NS = 3 * 10**9
_READING_INTERVAL_NS = 900_000_000
_COUNTS_ONLY = "plants are counted but not placed"
_NO_COUNTS = "another detector's plants cannot be counted"


@dataclass
class _Camera:
    tracker: GroundTracker
    finder: GroundFinder = field(default_factory=GroundFinder)
    stamp_ns: int | None = None  # of its newest frame
    status: str = ""
    is_blind: bool = False


class Mapper:
    def __init__(
        self,
        publish: Callable[[Plant], None] = lambda _: None,
        cameras: Sequence[str] = (FIRST_CAMERA,),
    ) -> None:
        self.log = SurveyLog()
        self.odometry = Odometry()
        self._locator = Locator(self.odometry, self.log)
        self.map_builder = MapBuilder(self.log, self._locator, publish)
        self.stamp_ns = 0  # of the newest frame
        self._cameras = {
            name: _Camera(GroundTracker(itertools.count(number * IDS_PER_CAMERA)))
            for number, name in enumerate(cameras)
        }
        self._sprayed_at: Pose | None = None
        self._waiting: deque[FrameDetections] = deque()
        self._first_ns: int | None = None
        self._frames = 0
        self._map_does = "counts overlap once"
        self._readings_ns: dict[str, int] = {}

    @property
    def status(self) -> str:
        """What keeps a camera's last frame off the map, or off the earth."""
        return max(self._cameras.values(), key=lambda c: (c.is_blind, bool(c.status))).status

    @property
    def is_blind(self) -> bool:
        """Whether some camera does not show the ground, though it should."""
        return any(camera.is_blind for camera in self._cameras.values())

    def mount(self, mounting: Mounting, fault: str = "", camera: str = FIRST_CAMERA) -> None:
        """`fault` says why TF or a recording gives none."""
        self._cameras[camera].finder.mount(mounting, fault)
        if camera == FIRST_CAMERA:
            self._locator.antenna = complex(mounting.antenna_forward_m, mounting.antenna_left_m)

    def calibrate(self, info: Any, camera: str = FIRST_CAMERA) -> None:
        self._cameras[camera].finder.calibrate(info)

    def calibrated_size(self, camera: str) -> tuple[int, int]:
        return self._cameras[camera].finder.calibrated_size

    def note_spraying(self, report: SprayReport) -> None:
        """It may come before the odometry that it was made from, or after a jump of that."""
        is_ahead = report.stamp_ns > (self.odometry.newest_ns or 0)
        pose = self.odometry.newest if is_ahead else self.odometry.at(report.stamp_ns)
        if pose := pose or self._sprayed_at:
            self._sprayed_at = pose
            self.log.spraying(report, pose)

    def receive(self, topic: str, message: Any) -> None:
        """A ROS message, from rclpy or a bag, by the name of our topic for it."""
        if topic == TIMING:
            self._locator.set_timing(message)
            return
        stamp_ns = topics.stamp_ns_of(message.header)
        if topic == topics.ODOMETRY:
            self._move(stamp_ns, message)
        elif topic == topics.FIX:
            self._locator.add_fix(stamp_ns, message)
        elif (camera := camera_of(topic, topics.CAMERA_INFO)) is not None:
            self._cameras[camera].finder.take_camera_info(message)
        elif abs(stamp_ns - self._readings_ns.get(topic, -math.inf)) >= _READING_INTERVAL_NS:
            self._readings_ns[topic] = stamp_ns
            value = getattr(message, topics.SENSORS[topic][1])
            self.log.reading(stamp_ns, topic.rpartition("/")[2], value)

    def see(self, scene: FrameDetections) -> None:
        camera = self._cameras[scene.camera]
        if scene.stamp_ns < (camera.stamp_ns or 0):
            self.flush()
            self._first_ns, self.stamp_ns, self.odometry.may_step_back = None, 0, True
            for other in self._cameras.values():
                other.stamp_ns = None
        if self._first_ns is None:
            self._first_ns = scene.stamp_ns
        if camera.stamp_ns is None:
            camera.finder.fit(scene.size, scene.detections.window)
        camera.stamp_ns, self.stamp_ns = scene.stamp_ns, max(self.stamp_ns, scene.stamp_ns)
        self._frames += 1
        self._waiting.append(scene)
        self._work()

    def flush(self) -> None:
        """Waits no longer, for poses or for a better look."""
        while self._waiting:
            self._map(self._waiting.popleft())
        self.map_builder.pause_all()

    def start_anew(self) -> None:
        """For detections whose ids have nothing to do with the earlier ones."""
        self.close()
        self.map_builder.forget_ids()

    def summary(self) -> str:
        counts: Counter[str] = Counter()
        for (label, role), count in self.map_builder.counts.items():
            counts[f"{label}, {role}" if role == SUSPECTED else label] += count
        lines = [f"{counts.total()} plants"] if counts else []
        lines += (f"{count:>8}  {label}" for label, count in counts.most_common())
        lines += (f"Note: {note}" for note in self.log.notes.values())
        if self.log.folder:
            lines.append(
                f"The map {self._map_does}: weedscout map {self.log.folder} --out map.html"
            )
        return "\n".join(lines)

    def close(self) -> None:
        self.flush()
        self.log.close()

    def _move(self, stamp_ns: int, message: Any) -> None:
        self.odometry.frame_id = message.header.frame_id
        if self.odometry.add(stamp_ns, *planar_pose(message)):
            self._locator.forget_waiting()
            self.map_builder.forget_odometry()
        self._work()

    def _work(self) -> None:
        while self._waiting and not self._is_worth_waiting(self._waiting[0]):
            self._map(self._waiting.popleft())

    def _is_worth_waiting(self, scene: FrameDetections) -> bool:
        is_overdue = self.stamp_ns - scene.stamp_ns > _MAX_WAIT_NS
        if scene.is_photo or is_overdue or len(self._waiting) > _MAX_WAITING_FRAMES:
            return False
        newest_ns = self.odometry.newest_ns
        if newest_ns is None or isinstance(self._cameras[scene.camera].finder.ground, str):
            # The other topics may only be slower to start.
            is_early = self.stamp_ns - (self._first_ns or 0) < MAX_GAP_NS
            return is_early and self._frames < _MAX_EARLY_FRAMES * len(self._cameras)
        return self.odometry.may_step_back or 0 < scene.stamp_ns - newest_ns <= 2 * MAX_GAP_NS

    def _map(self, scene: FrameDetections) -> None:
        camera, fault = self._cameras[scene.camera], scene.detections.fault
        ground = camera.finder.fit(scene.size, scene.detections.window)
        pose = self.odometry.at(scene.stamp_ns)
        if pose and not scene.is_photo:
            self._locator.follow(scene.stamp_ns, pose)
        if scene.is_photo:
            self._count(scene, "photos have no position")
        elif isinstance(ground, str):
            self._count(scene, ground)
        elif not pose:
            self._count(scene, self._why_no_pose(scene))
        else:
            view = GroundView(scene.stamp_ns, ground, pose, scene.camera)
            if not scene.is_tracked:
                scene = scene._replace(detections=camera.tracker.update(view, scene.detections))
            fault = self.map_builder.map(
                scene, view, self.odometry.is_pivoting(view.stamp_ns, pose)
            )
            self._tally(scene, f"frames are {fault}, so no ground is mapped" if fault else "")
            camera.status = camera.status or self._why_off_the_earth(scene)
        camera.is_blind = fault not in ("", PAUSED)
        if scene.detections.fault == PAUSED:  # the run notes it, but it is no fault
            camera.status = ""
        self._note_dropouts(scene.stamp_ns)

    def _count(self, scene: FrameDetections, reason: str) -> None:
        self._tally(scene, f"{reason}, so {_COUNTS_ONLY if scene.is_tracked else _NO_COUNTS}")
        if scene.is_tracked:
            self.map_builder.count(scene)
        else:
            self.map_builder.pause(scene.camera)
        if fault := scene.detections.fault:
            camera = self._cameras[scene.camera]
            camera.status = f"frames are {fault}, and {camera.status}"

    def _tally(self, scene: FrameDetections, status: str) -> None:
        if status and len(self._cameras) > 1:
            status = f"for {camera_title(scene.camera)}, {status}"
        self._cameras[scene.camera].status = status
        self.log.frame(status)

    def _note_dropouts(self, stamp_ns: int) -> None:
        for name, camera in self._cameras.items():
            last_ns = self._first_ns if camera.stamp_ns is None else camera.stamp_ns
            if stamp_ns - (last_ns or 0) > _DROPPED_OUT_AFTER_NS:
                self.map_builder.pause(name)
                title = camera_title(name)
                self.log.note(f"{title} gave no frames for a time, and its strip is unseen there")
                camera.status, camera.is_blind = f"{title} gives no frames", True

    def _why_no_pose(self, scene: FrameDetections) -> str:
        if (newest_ns := self.odometry.newest_ns) is None:
            return "there is no odometry"
        if newest_ns < scene.stamp_ns:
            return "the odometry has stopped, or its stamps lag the images'"
        return "the odometry has no pose at the images' stamps"

    def _why_off_the_earth(self, scene: FrameDetections) -> str:
        if scene.stamp_ns - (self._first_ns or 0) < _NO_FIX_AFTER_NS:
            return ""
        return self._locator.trouble(scene.stamp_ns)
