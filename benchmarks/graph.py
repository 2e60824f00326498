"""Usage: python -m benchmarks.graph [ROW ...]

The whole ROS graph on a drive at 1 m/s, seen from another process. Nothing waits for anything.
The model is taught, the run is saved, and the sprayer, board, radio, odometry and GNSS are on.
"""

import json
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, NavSatFix
from std_srvs.srv import SetBool
from weed_msgs.msg import DetectionArray, LinkStatus, Plant, ValveSchedule

from benchmarks.measure import as_frame, print_header, print_row, resident_mb
from benchmarks.real_camera import SPEED_M_S, VIEW_M
from benchmarks.taught import taught_model
from tests.support.calibration import plain_lens_yaml
from tests.support.data import DATA, ROOT
from tests.support.graph import Graph, Process
from weed_core.common import topics
from weed_core.common.cameras import FIRST_CAMERA, under
from weed_core.detection.opening import detect_plants
from weed_core.geometry.plane import LocalPlane
from weed_core.imaging.photos import find_photos
from weed_core.telemetry.keys import key_text, new_key
from weed_sim.scene import BOOM

_FULL_HD, _HD, _PLANTS = (1920, 1080), (1280, 720), 15
_WARM_UP_S, _SECONDS = 2, 10
_MAX_DELAY_MS, _MAX_MB, _MAX_IDLE_SHARE = 15, 400, 0.02
_STRIP_FRAMES, _CANDIDATES = 4, 12
_SECOND_CAMERA, _IDLE = "left", "idle"
_SPRAYER = {"valves": "topic", "camera_forward_m": 1.0} | {
    name: getattr(BOOM, name) for name in ("nozzles_left_m", "nozzles_forward_m", "nozzle_widths_m")
}


class _Setup(NamedTuple):
    size: tuple[int, int]
    fps: int
    cameras: tuple[str, ...] = (FIRST_CAMERA,)
    composed: bool = True
    has_viewer: bool = False  # of weeds/image_annotated
    max_delay_ms: float = np.inf


_SETUPS = {
    "1080p60": _Setup(_FULL_HD, 60, max_delay_ms=_MAX_DELAY_MS),
    "viewer": _Setup(_FULL_HD, 60, has_viewer=True),
    "two-cameras": _Setup(_HD, 30, cameras=(FIRST_CAMERA, _SECOND_CAMERA)),
    "uncomposed": _Setup(_HD, 30, composed=False),
}
ROWS = (*_SETUPS, _IDLE)


def strip_of(photos: list[Path], size: tuple[int, int] = _FULL_HD) -> Any:
    """The ground for the simulated camera."""
    frames = [as_frame(photo, *size) for photo in photos[:_CANDIDATES]]
    frames.sort(key=lambda pixels: abs(len(detect_plants(pixels)) - _PLANTS))
    return np.vstack(frames[:_STRIP_FRAMES])


def run(photos: list[Path], rows: Sequence[str] = ROWS) -> bool:
    delays = "Median delay ms", "99% delay ms"
    print_header("Graph", "Plants", "Frames", "Lost", *delays, "RSS MB", "PSS MB", "% of a core")
    met = [_idle() if row == _IDLE else _drive(row, _SETUPS[row], photos) for row in rows]
    return all(met)


@contextmanager
def running_robot(
    composed: bool, strip: Any, size: tuple[int, int] = _FULL_HD, **more: Any
) -> Iterator[tuple[Graph, list[Process]]]:
    with tempfile.TemporaryDirectory() as scratch, closing(Graph()) as graph:
        folder = Path(scratch)
        np.save(folder / "strip.npy", strip)
        (folder / "key").write_text(key_text(new_key()))
        (folder / "lens.yaml").write_text(plain_lens_yaml(*size))
        beside = {"ros__parameters": {"camera_left_m": VIEW_M * size[0] / size[1]}}
        (folder / "more.yaml").write_text(json.dumps({f"/**/{_SECOND_CAMERA}/camera": beside}))
        devices = [sys.executable, "-m", "weed_sim.devices", ROOT / "firmware", folder]
        graph.processes.append(Process(devices))
        files = {"calibration": "lens.yaml", "run_dir": "run", "outbox_dir": "outbox"}
        files |= {"key_file": "key", "board_port": "board", "radio_port": "robot"}
        given: dict[str, Any] = {name: folder / file for name, file in files.items()}
        # This lens shows as much ground as it is above it.
        given |= {"width": size[0], "height": size[1], "camera_height_m": VIEW_M}
        given |= {"radio": "rak3172", "region": "EU868", **more}
        if "extra_cameras" in given:
            given["ros_arguments"] = ["--params-file", folder / "more.yaml"]
        given["wrapper"] = [sys.executable, "-m", "benchmarks.real_camera", folder / "strip.npy"]
        processes = graph.start_all(composed, **given)
        if not composed and "valves" in given:
            processes.append(graph.start("sprayer", **given))
        yield graph, processes


def _drive(title: str, setup: _Setup, photos: list[Path]) -> bool:
    given = {"source": "simulated", "fps": setup.fps, "model": taught_model("carrot"), **_SPRAYER}
    if setup.cameras[1:]:
        given["extra_cameras"] = ",".join(setup.cameras[1:])
    strip = strip_of(photos, setup.size)
    with running_robot(setup.composed, strip, setup.size, **given) as (graph, processes):
        listen = partial(_arrivals, graph)
        results = [listen(DetectionArray, under(c, topics.DETECTIONS_TOPIC)) for c in setup.cameras]
        plants, valves = listen(Plant, topics.PLANTS), listen(ValveSchedule, topics.VALVES)
        if setup.has_viewer:
            graph.node.create_subscription(Image, "weeds/image_annotated", len, 1, raw=True)
        publish_poses(graph.node)
        graph.wait_until(lambda: all(results) and plants)
        if not (armed := graph.call(SetBool, topics.ARM, data=True)).success:
            raise SystemExit(armed.message)
        _processor_share(graph, processes, _WARM_UP_S)
        start_ns, share = time.time_ns(), _processor_share(graph, processes, _SECONDS + 0.2)
        memory_mb = _memory_mb(processes)
    if not np.isfinite(deserialize_message(plants[-1][1], Plant).latitude):
        raise SystemExit("the mapper placed no plants")
    if not any(deserialize_message(raw, ValveSchedule).nozzles for _, raw in valves):
        raise SystemExit("the sprayer opened no valve")

    rows = np.vstack([_frames_from(start_ns, arrivals, setup.fps) for arrivals in results])
    due = setup.fps * _SECONDS * len(setup.cameras)
    lost = max(0, due - len(rows))
    median_ms, slow_ms = np.percentile(rows[:, 0], [50, 99]).tolist()
    figures = float(rows[:, 1].mean()), due, lost, median_ms, slow_ms, *memory_mb, 100 * share
    print_row([title, *figures])
    return not lost and slow_ms < setup.max_delay_ms and memory_mb[1] < _MAX_MB


def _arrivals(graph: Graph, kind: type, topic: str) -> list[tuple[int, bytes]]:
    """Messages stay serialised until the end, so that watching takes little from the robot."""
    arrivals: list[tuple[int, bytes]] = []
    graph.node.create_subscription(
        kind, topic, lambda message: arrivals.append((time.time_ns(), message)), 100, raw=True
    )
    return arrivals


def _frames_from(start_ns: int, arrivals: list[tuple[int, bytes]], fps: int) -> Any:
    """The delay in ms, and the number of plants, of each frame in _SECONDS."""
    messages = ((at_ns, deserialize_message(raw, DetectionArray)) for at_ns, raw in arrivals)
    rows = [(topics.stamp_ns_of(m.header), at_ns, len(m.detections)) for at_ns, m in messages]
    stamps, received, counts = np.array(rows).T
    # The window opens half a frame before a frame, so that jitter moves none across its ends.
    start_ns = stamps[stamps >= start_ns][0] - 10**9 // fps // 2
    counted = (stamps >= start_ns) & (stamps < start_ns + _SECONDS * 10**9)
    return np.column_stack([(received - stamps) / 1e6, counts])[counted]


def _idle() -> bool:
    with running_robot(True, [], source="topic:silent") as (graph, processes):
        reports = graph.listen(LinkStatus, "lora/status")
        graph.wait_until(lambda: len(reports) > 11)
        share = _processor_share(graph, processes, _SECONDS)
        print_row([_IDLE, *[""] * 5, *_memory_mb(processes), 100 * share])
    return share < _MAX_IDLE_SHARE


def _memory_mb(processes: list[Process]) -> tuple[int, int]:
    """Peak resident sizes count a shared library in each process, and PSS counts it once."""
    pids = [process.child.pid for process in processes]
    rollups = "".join(Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    proportional_kb = sum(map(int, re.findall(r"^Pss:\s+(\d+)", rollups, re.MULTILINE)))
    return sum(map(resident_mb, pids)), proportional_kb // 1024


def _processor_share(graph: Graph, processes: list[Process], duration_s: float) -> float:
    def used_s() -> float:
        tasks = (t for p in processes for t in Path(f"/proc/{p.child.pid}/task").iterdir())
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    before_s, end_s = used_s(), time.monotonic() + duration_s
    graph.wait_until(lambda: time.monotonic() > end_s, duration_s + 60)
    return (used_s() - before_s) / duration_s


def publish_poses(node: Any) -> None:
    start_s, plane = time.time(), LocalPlane(52, 5)
    odometry, fixes = (
        node.create_publisher(Odometry, "odom", 10),
        node.create_publisher(NavSatFix, "gps/fix", 10),
    )

    def stamped(message: Any) -> tuple[Any, float]:
        now = node.get_clock().now()
        message.header.stamp, message.header.frame_id = now.to_msg(), "odom"
        return message, SPEED_M_S * (now.nanoseconds / 1e9 - start_s)

    def publish_odometry() -> None:
        message, travel_m = stamped(Odometry())
        message.pose.pose.position.x = travel_m
        odometry.publish(message)

    def publish_fix() -> None:
        message, travel_m = stamped(NavSatFix())
        message.latitude, message.longitude = plane.degrees(complex(travel_m))
        message.status.status = 2
        fixes.publish(message)

    node.create_timer(1 / 30, publish_odometry)
    node.create_timer(1 / 5, publish_fix)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(ROWS):
        sys.exit(f"{__doc__}\nThe rows are {', '.join(ROWS)}.")
    sys.exit(not run(find_photos(DATA / "carrot" / "train" / "images"), sys.argv[1:] or ROWS))
