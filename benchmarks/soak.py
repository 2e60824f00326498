"""python -m benchmarks.soak [MINUTES]: the whole robot, while its devices drop out at random."""

import random
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import Temperature
from weed_msgs.msg import DetectionArray, LinkStatus

from benchmarks.graph import publish_poses
from benchmarks.measure import print_header, print_row, resident_mb
from tests.ros.test_bridge import Farm
from tests.support.calibration import plain_lens_yaml
from tests.support.command import weedscout
from tests.support.graph import Graph
from tests.support.link import station_totals
from tests.support.loose_camera import FPS, HEIGHT, WIDTH
from weed_sim.examples import write_examples
from weed_sim.radio.rak3172 import Rak3172
from weed_sim.terminal import Terminal
from weed_station import schema

_CAMERA_HEIGHT_M = 2.0
_CROP, _WATCHED = "drawn crop", "Drawn_sprout"
_WORKING_S, _GONE_S, _MAX_RETURN_S, _MAX_CATCH_UP_S = (5, 60), (1, 20), 60, 120
_WARM_UP_SHARE, _MAX_GROWTH_MB = 1 / 3, 10


@dataclass
class _Device:
    name: str
    cable: Any
    chance: random.Random
    heard_s: float = 0.0  # when it last gave a result
    plugged_s: float | None = None
    change_s: float | None = None  # None until it has come back
    drops: int = 0
    slowest_s: float = 0.0

    def hear(self, *_: object) -> None:
        self.heard_s = time.monotonic()

    def step(self, may_drop: bool) -> bool:
        """Whether it is plugged in and has been heard since."""
        now_s = time.monotonic()
        if self.change_s is None:
            if self.plugged_s is None:  # the start
                self.change_s = now_s + self.chance.uniform(*_WORKING_S) if self.heard_s else None
                self.plugged_s = now_s if self.heard_s else None
            elif self.heard_s > self.plugged_s:
                self.slowest_s = max(self.slowest_s, self.heard_s - self.plugged_s)
                self.change_s = now_s + self.chance.uniform(*_WORKING_S)
            elif now_s > self.plugged_s + _MAX_RETURN_S:
                raise SystemExit(f"the {self.name} did not come back")
        elif self.plugged_s is None and now_s > self.change_s:
            self.cable.plug_in()
            self.plugged_s, self.change_s = now_s, None
        elif may_drop and now_s > self.change_s:
            self.cable.unplug()
            self.plugged_s, self.change_s = None, now_s + self.chance.uniform(*_GONE_S)
            self.drops += 1
        return self.plugged_s is not None and self.change_s is not None


def _soak(minutes: float, stack: ExitStack) -> bool:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    # Only what is under /dev is taken for a camera.
    video = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")), "video0")
    write_examples(folder / "examples")
    weedscout("teach", folder / "examples", "--out", folder / "m.onnx", "--crop", _CROP)
    (folder / "lens.yaml").write_text(plain_lens_yaml(WIDTH, HEIGHT))
    graph = Graph()
    farm = Farm(graph, folder, stack)
    cables = stack.enter_context(Terminal(video)), farm.board.usb, farm.fit_modems(Rak3172)[0]
    stack.callback(graph.close)
    names = "camera", "board", "radio"
    devices = [_Device(n, c, random.Random(n)) for n, c in zip(names, cables, strict=True)]
    camera, board, radio = devices
    answers = {0}

    def hear_link(status: LinkStatus) -> None:
        if status.acknowledged not in answers:
            answers.add(status.acknowledged)
            radio.hear()

    graph.node.create_subscription(DetectionArray, "weeds/detections", camera.hear, 1, raw=True)
    graph.node.create_subscription(Temperature, "sensors/temperature", board.hear, 1, raw=True)
    graph.node.create_subscription(LinkStatus, "lora/status", hear_link, 1)
    publish_poses(graph.node)
    farm.start_station("rak3172")
    settings = {"source": video, "width": WIDTH, "height": HEIGHT, "fps": FPS}
    settings |= {"calibration": folder / "lens.yaml", "camera_height_m": _CAMERA_HEIGHT_M}
    settings |= {"model": folder / "m.onnx", "watch": _WATCHED, "run_dir": folder / "run"}
    wrapper = [sys.executable, "-m", "tests.support.loose_camera"]
    robot = farm.start("robot", "rak3172", wrapper=wrapper, **settings)
    graph.wait_until(lambda: all(device.heard_s for device in devices))

    def are_back(may_drop: bool) -> bool:
        if robot.ended():
            raise SystemExit(f"the robot has ended:\n{robot.log}")
        return sum(device.step(may_drop) for device in devices) == len(devices)

    memory_mb: list[int] = []
    start_s = time.monotonic()
    for second in range(1, round(minutes * 60) + 1):
        graph.wait_until(lambda: time.monotonic() > start_s + second)  # noqa: B023
        are_back(may_drop=True)
        memory_mb.append(resident_mb(robot.child.pid, peak=False))
        if second % 60 == 0:
            print(f"minute {second // 60}: {memory_mb[-1]} MB", flush=True)
    graph.wait_until(lambda: are_back(may_drop=False), _GONE_S[1] + _MAX_RETURN_S)
    is_clean = robot.interrupt() == 0

    # What the robot's last packets had no room for goes at its next start.
    with closing(sqlite3.connect(folder / "out" / "outbox.db")) as outbox:
        (queued,) = outbox.execute("SELECT value FROM counters WHERE name = 'status'").fetchone()

    def statuses() -> list[int]:
        return sorted(row.number for row in farm.rows(schema.statuses) if row.number <= queued)

    checks: dict[str, Callable[[], bool]] = {
        "The station's totals equal the run's": lambda: farm.has_totals_of(folder / "run"),
        f"Each of {queued} statuses arrived once": lambda: statuses() == [*range(1, queued + 1)],
    }
    farm.start("bridge", "rak3172")
    end_s = time.monotonic() + _MAX_CATCH_UP_S
    while time.monotonic() < end_s and not all(check() for check in checks.values()):
        time.sleep(2)

    print_header("Device", "Drop-outs", "Slowest return s")
    for device in devices:
        print_row([device.name, device.drops, device.slowest_s])
    totals = station_totals(farm.engine, farm.rows(schema.runs)[0].run)
    warm = memory_mb[round(_WARM_UP_SHARE * len(memory_mb)) :]
    first_mb, *_, last_mb = (np.median(part) for part in np.array_split(warm, 10))
    results = {title: check() for title, check in checks.items()}
    results[f"Plants were counted: {totals}"] = any(label == _WATCHED for label, _ in totals)
    results["Each device dropped out"] = all(device.drops for device in devices)
    results[f"Memory is flat: {first_mb:.0f} to {last_mb:.0f} MB"] = (
        last_mb - first_mb < _MAX_GROWTH_MB
    )
    results["The robot ended cleanly"] = is_clean
    for title, is_met in results.items():
        print("ok    " if is_met else "FAILED", title)
    return all(results.values())


if __name__ == "__main__":
    with ExitStack() as stack:
        sys.exit(not _soak(float(sys.argv[1]) if sys.argv[1:] else 30, stack))
