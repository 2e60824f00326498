"""Reading /diagnostics, which all robots and their other programs share."""

from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node


def own_reports(
    listener: Node, message: DiagnosticArray
) -> Iterator[tuple[str, DiagnosticStatus, dict[str, str]]]:
    """For each of our nodes in the listener's namespace: its name, status and values."""
    for status in message.status:
        namespace, _, node = status.name.rpartition("/")
        if status.hardware_id == "weedscout" and namespace == listener.get_namespace().rstrip("/"):
            yield node, status, {pair.key: pair.value for pair in status.values}
