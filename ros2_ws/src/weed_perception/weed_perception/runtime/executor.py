"""The executor that serves a process's nodes."""

import time
from typing import Any

from rclpy.event_handler import EventHandler
from rclpy.executors import SingleThreadedExecutor

_EVENT_INTERVAL_S = 0.5


class LeanExecutor(SingleThreadedExecutor):
    """Looks for QoS events, such as an incompatible subscriber, only now and then.

    rclpy has two handlers of them for each topic, which would be most of every wait.
    """

    _events_due_s, _includes_events = 0.0, True

    def get_nodes(self) -> Any:
        """rclpy calls this once for each wait."""
        self._includes_events = (now_s := time.monotonic()) >= self._events_due_s
        if self._includes_events:
            self._events_due_s = now_s + _EVENT_INTERVAL_S
        return super().get_nodes()

    def can_execute(self, entity: Any) -> bool:
        is_left_out = isinstance(entity, EventHandler) and not self._includes_events
        return not is_left_out and bool(super().can_execute(entity))
