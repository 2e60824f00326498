"""Whether a running robot works, as an exit status: for a container's health check."""

import sys
import time
from collections.abc import Mapping

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from weed_perception import NODE_NAMES

_PATIENCE_S = 10.0


def main() -> None:
    """Takes the robot's launch arguments, of which only the namespace matters."""
    given = dict(word.split(":=", 1) for word in sys.argv[1:] if ":=" in word)
    rclpy.init(args=[])
    node = Node("health", enable_rosout=False, start_parameter_services=False)
    try:
        faults = listen_for_faults(node, given.get("namespace", ""), _PATIENCE_S)
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
    print("\n".join(faults) or "healthy")
    sys.exit(1 if faults else 0)


def listen_for_faults(node: Node, namespace: str, patience_s: float) -> list[str]:
    """Empty as soon as every node reports, none with an error, and frames are being named."""
    prefix = f"/{namespace.strip('/')}/".replace("//", "/")
    newest: dict[str, DiagnosticStatus] = {}

    def note(message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == "weedscout" and status.name.startswith(prefix):
                newest[status.name.removeprefix(prefix)] = status

    node.create_subscription(DiagnosticArray, "/diagnostics", note, 50)
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    end_s = time.monotonic() + patience_s
    while (faults := _faults(newest)) and time.monotonic() < end_s:
        executor.spin_once(timeout_sec=0.25)
    executor.remove_node(node)
    return faults


def _faults(newest: Mapping[str, DiagnosticStatus]) -> list[str]:
    faults = []
    has_classifier = "mapper" not in newest or not _has(newest["mapper"], "other_detector", "1")
    for name in (name for name in NODE_NAMES if has_classifier or name != "classifier"):
        if not (status := newest.get(name)):
            faults.append(f"{name}: no report")
        elif status.level == DiagnosticStatus.ERROR or (name == "classifier" and _is_idle(status)):
            faults.append(f"{name}: {status.message}")
    return faults


def _is_idle(status: DiagnosticStatus) -> bool:
    """A node that has just started reports no error yet, though it has had no frame."""
    return _has(status, "frames", "0") and not _has(status, "paused", "1")


def _has(status: DiagnosticStatus, key: str, value: str) -> bool:
    return any((pair.key, pair.value) == (key, value) for pair in status.values)
