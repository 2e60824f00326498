"""The whole ROS graph on a 1080p drive at 60 fps, seen from another process.

Nothing waits for anything. The run is saved, and the board, the radio, odometry and GNSS are on.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image, NavSatFix
from weed_msgs.msg import DetectionArray, LinkStatus, Plant

from benchmarks.measure import as_frame, print_header, print_row, resident_mb
from tests.support.calibration import plain_lens_yaml
from tests.support.data import ROOT
from tests.support.graph import Graph, Process
from weed_core.common.topics import stamp_ns_of
from weed_core.detection.opening import detect_plants
from weed_core.geometry.plane import LocalPlane
from weed_core.telemetry.keys import key_text, new_key

_WIDTH, _HEIGHT, _FPS, _PLANTS = 1920, 1080, 60, 15
_WARM_UP_S, _SECONDS = 4, 20
_MAX_LOST_SHARE, _MAX_DELAY_MS, _MAX_MB, _MAX_IDLE_SHARE = 0.001, 15, 350, 0.02
_STRIP_FRAMES = 4
# The simulated camera moves half a frame a second, and this lens shows 2 m from 2 m up.
_SPEED_M_S, _CAMERA_HEIGHT_M = 1.0, 2.0


def strip_of(photos: list[Path]) -> Any:
    """The ground for the simulated camera."""
    frames = [as_frame(photo, _WIDTH, _HEIGHT) for photo in photos[:20]]
    frames.sort(key=lambda pixels: abs(len(detect_plants(pixels)) - _PLANTS))
    return np.vstack(frames[:_STRIP_FRAMES])


def run(photos: list[Path]) -> bool:
    strip = strip_of(photos)
    titles = "Plants", "Frames", "Lost", "Median delay ms", "99% delay ms", "MB", "% of a core"
    print_header(f"1080p at {_FPS} fps", *titles)
    is_met = _drive("One process", strip)
    _drive("With a viewer", strip, viewer=True)
    _drive("composed:=false", strip, composed=False)
    return _idle() and is_met


@contextmanager
def running_robot(composed: bool, strip: Any, **more: Any) -> Iterator[tuple[Graph, list[Process]]]:
    with tempfile.TemporaryDirectory() as scratch, closing(Graph()) as graph:
        folder = Path(scratch)
        np.save(folder / "strip.npy", strip)
        (folder / "key").write_text(key_text(new_key()))
        (folder / "lens.yaml").write_text(plain_lens_yaml(_WIDTH, _HEIGHT))
        devices = [sys.executable, "-m", "weed_sim.devices", ROOT / "firmware", folder]
        graph.processes.append(Process(devices))
        files = {"calibration": "lens.yaml", "run_dir": "run", "outbox_dir": "outbox"}
        files |= {"key_file": "key", "board_port": "board", "radio_port": "robot"}
        parameters = {name: folder / file for name, file in files.items()}
        parameters |= {"width": _WIDTH, "height": _HEIGHT, "camera_height_m": _CAMERA_HEIGHT_M}  # type: ignore[dict-item]
        wrapper = [sys.executable, "-m", "benchmarks.real_camera", folder / "strip.npy"]
        radio = {"radio": "rak3172", "region": "EU868"}
        yield graph, graph.start_all(composed, wrapper=wrapper, **parameters, **radio, **more)


def _drive(title: str, strip: Any, composed: bool = True, viewer: bool = False) -> bool:
    arrivals: list[tuple[int, bytes]] = []
    with running_robot(composed, strip, source="simulated", fps=_FPS) as (graph, processes):
        graph.node.create_subscription(
            DetectionArray,
            "weeds/detections",
            lambda message: arrivals.append((time.time_ns(), message)),
            100,
            raw=True,
        )
        if viewer:
            graph.node.create_subscription(Image, "weeds/image_annotated", len, 1, raw=True)
        publish_poses(graph.node)
        plants: list[bytes] = []
        graph.node.create_subscription(Plant, "weeds/plants", plants.append, 100, raw=True)
        graph.wait_until(lambda: arrivals and arrivals[-1][0] - arrivals[0][0] > _WARM_UP_S * 1e9)
        share = _processor_share(graph, processes, _SECONDS + 1)
        megabytes = sum(resident_mb(process.child.pid) for process in processes)
    if not np.isfinite(deserialize_message(plants[-1], Plant).latitude):
        raise SystemExit("the mapper placed no plants")

    messages = [(at_ns, deserialize_message(raw, DetectionArray)) for at_ns, raw in arrivals]
    rows = [(stamp_ns_of(found.header), at_ns, len(found.detections)) for at_ns, found in messages]
    stamps, received, counts = np.array(rows).T
    # The window opens half a frame before a frame, so that jitter moves none across its ends.
    start_ns = stamps[stamps >= stamps[0] + _WARM_UP_S * 10**9][0] - 10**9 // _FPS // 2
    counted = (stamps >= start_ns) & (stamps < start_ns + _SECONDS * 10**9)
    due = _FPS * _SECONDS
    lost = max(0, due - int(counted.sum()))
    median_ms, slow_ms = np.percentile((received - stamps)[counted] / 1e6, [50, 99]).tolist()
    figures = float(counts[counted].mean()), due, lost, median_ms, slow_ms, megabytes, 100 * share
    print_row([title, *figures])
    return lost < _MAX_LOST_SHARE * due and slow_ms < _MAX_DELAY_MS and megabytes < _MAX_MB


def _idle() -> bool:
    with running_robot(True, [], source="topic:silent") as (graph, processes):
        reports = graph.listen(LinkStatus, "lora/status")
        graph.wait_until(lambda: len(reports) > 11)
        share = _processor_share(graph, processes, 10)
        print_row(["No frames", *[""] * 5, resident_mb(processes[0].child.pid), 100 * share])
    return share < _MAX_IDLE_SHARE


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
        return message, _SPEED_M_S * (now.nanoseconds / 1e9 - start_s)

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
