"""What the nodes share: a lifecycle, a worker thread, and reports on /diagnostics and the log."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import SetBool

from weed_core.common import topics
from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.errors import BadImageError, WeedscoutError, describe
from weed_core.common.health import PAUSED, START_ALLOWANCE_S, Health, Level, Report
from weed_core.imaging.frame import Frame
from weed_core.robot.lifecycle import LifecycleSettings
from weed_perception.runtime.parameters import declare, inherit
from weed_perception.runtime.watchdog import HANG_S, Watchdog
from weed_perception.transport.channel import RAW_TOPIC, Channel
from weed_perception.transport.conversions import status_message

# Deep enough that a busy subscriber loses no result.
RESULTS_DEPTH = 100
_TASK_INTERVAL_S = 0.5
# So long before the next node is stopped, and so much longer once all have been.
_STOP_TIMEOUT_S, _FINISH_TIMEOUT_S = 4.0, 10.0
_HANG_ADVICE = "check its device and the disk"


class CameraSlot(NamedTuple):
    """Which camera a node is for. All nodes of one kind share a process."""

    name: str = FIRST_CAMERA
    first: Any = None  # for an extra camera: the first one's node of the same kind


FIRST_SLOT = CameraSlot()


class WorkerNode(LifecycleNode, ABC):
    """Frames are handled off the executor's thread, so reports go on while a device hangs.

    Its devices and model are opened when it is made, so that a mistake stops the launch.
    It is paused in every lifecycle state but `active`.
    """

    wants_first_messages = False  # of publishers that start later; see Follower
    is_idle_when_paused = True

    def __init__(self, name: str, slot: CameraSlot = FIRST_SLOT) -> None:
        self.slot = slot
        self.extras: dict[str, Any] = {}  # the other cameras' nodes, if this is the first one's
        if slot.first:
            namespace = f"{slot.first.get_namespace().rstrip('/')}/{slot.name}"
            super().__init__(name, cli_args=["--ros-args", "--remap", f"__ns:={namespace}"])
            inherit(self, slot.first)
            slot.first.extras[slot.name] = self
        else:
            super().__init__(name)
        self._lifecycle, self.is_paused = declare(self, LifecycleSettings), True
        # Faults must be reported also while simulated time stands still.
        wall_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.health = Health()
        self.stopping = Watchdog()
        self.failure: Exception | None = None
        self._last_logged = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Done twice a second, on one timer: each waking costs rclpy about a millisecond.
        self.periodic_tasks: list[Callable[[], None]] = []
        self._is_report_due = cycle((False, True))
        self._timer = self.create_timer(
            _TASK_INTERVAL_S, self._run_periodic_tasks, clock=wall_clock
        )

    @abstractmethod
    def work(self) -> None:
        """Runs until `stopping` is set. Returning earlier, or raising, ends the process."""

    @abstractmethod
    def dropped(self) -> int: ...

    @abstractmethod
    def silence(self) -> str:
        """Why no frame comes; empty where the camera node in this process has said why."""

    def warning(self) -> str:
        return ""

    def values(self) -> dict[str, object]:
        """For /diagnostics, besides what all nodes report."""
        return {}

    def pause(self) -> None:
        """For a node that must do more than heed `is_paused`."""

    def resume(self) -> None:
        pass

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.health.allow_silence(START_ALLOWANCE_S)
        self.resume()
        self.is_paused = False
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_paused = True
        self.pause()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._done.set()
        return self.on_deactivate(state)

    def set_paused(self, is_paused: bool) -> None:
        """Through the lifecycle, so that whoever watches its state is told."""
        if is_paused != self.is_paused:
            if self._state_machine.current_state[1] == "unconfigured":
                self.trigger_configure()
            (self.trigger_deactivate if is_paused else self.trigger_activate)()

    def offer_pause(self) -> None:
        """One service for this node and for those of its kind."""

        def pause_all(request: Any, response: Any) -> Any:
            for node in (self, *self.extras.values()):
                node.set_paused(request.data)
            response.success = True
            return response

        self.create_service(SetBool, topics.PAUSE, pause_all)

    def start(self, done: threading.Event) -> None:
        def work_to_the_end() -> None:
            try:
                self.work()
            except Exception as error:
                self.fail(error)
            finally:
                done.set()

        self._done = done
        self.pause()
        self.set_paused(not self._lifecycle.autostart)
        self._timer.reset()  # so that a process's nodes wake together
        self._worker = threading.Thread(target=work_to_the_end, daemon=True)
        self._worker.start()

    def stop(self) -> None:
        self.stopping.set()
        self._worker.join(_STOP_TIMEOUT_S)
        for publisher in self.publishers:
            publisher.wait_for_all_acked(Duration(seconds=0.3))

    def finish(self) -> None:
        """A worker may still be saving, on a slow disk."""
        self._worker.join(0 if self.failure else _FINISH_TIMEOUT_S)
        if self.is_working:
            self.fail(WeedscoutError(f"the {self.get_name()} could not finish: {_HANG_ADVICE}"))

    @property
    def is_working(self) -> bool:
        return self._worker.is_alive()

    def fail(self, error: Exception) -> None:
        """Ends the process, whose main thread raises the error again. For any thread."""
        if not self.failure:
            self.failure = error
            last_word = self.health.report(self.dropped(), str)
            last_word = replace(last_word, level=Level.ERROR, message=describe(error))
            self._publish_report(last_word, {"failed": 1})
        self._done.set()

    def now_ns(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def count(self, frame: Frame) -> None:
        self.health.count_frame((self.now_ns() - frame.stamp_ns) / 1e9)

    def refuse(self, error: WeedscoutError) -> None:
        self.health.count_refusal(str(error))
        self.log_once(str(error))

    def log_once(self, message: str) -> None:
        if message != self._last_logged:
            self._last_logged = message
            self.get_logger().warning(message)

    def report(self) -> Report:
        return self.health.report(self.dropped(), self.silence, self.warning())

    def _run_periodic_tasks(self) -> None:
        if self.stopping.has_hung_after(_TASK_INTERVAL_S):
            cause = f"the {self.get_name()} has hung for {HANG_S:g} s: {_HANG_ADVICE}"
            self.fail(WeedscoutError(cause))
        for task in self.periodic_tasks:
            task()
        if next(self._is_report_due):
            self._report()

    def _report(self) -> None:
        report = self.report()
        if self.is_paused and self.is_idle_when_paused:
            report = replace(report, level=Level.OK, message=PAUSED)
        if report.level == Level.OK:
            self._last_logged = ""
        elif report.message:
            self.log_once(report.message)
        self._publish_report(report, self.values() | {"paused": int(self.is_paused)})

    def _publish_report(self, report: Report, values: dict[str, object]) -> None:
        status = status_message(self.get_fully_qualified_name(), report, values)
        status.message = status.message or "no frames from the camera node"
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)


class FrameConsumer(WorkerNode):
    def __init__(self, name: str, channel: Channel, slot: CameraSlot) -> None:
        super().__init__(name, slot)
        self._inbox = channel.subscribe(self, RAW_TOPIC)

    @abstractmethod
    def process(self, frame: Frame) -> None: ...

    def pass_over(self, frame: Frame) -> None:
        """In place of `process`, while it is paused."""

    def work(self) -> None:
        while not self.stopping.is_set():
            self._process_next(timeout_s=0.25)
        self._process_next(timeout_s=0)

    def dropped(self) -> int:
        return self._inbox.dropped

    def silence(self) -> str:
        return self._inbox.silence()

    def _process_next(self, timeout_s: float) -> None:
        try:
            if frame := self._inbox.take(timeout_s):
                (self.pass_over if self.is_paused else self.process)(frame)
        except BadImageError as error:
            self.refuse(error)
