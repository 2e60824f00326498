"""The page's connection to the robot's nodes."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from weed_msgs.msg import FrameQuality

from weed_core.common import topics
from weed_core.common.errors import WeedscoutError, describe, needs_extra
from weed_core.common.process import set_on_interrupt
from weed_core.imaging.enhance.quality import Quality
from weed_core.robot.node_settings import SETTINGS, PageSettings
from weed_core.robot.preview import PREVIEW, STILL
from weed_perception.runtime.parameters import declare, refuse_misspelt, with_readable_files
from weed_perception.transport.following import LATCHED
from weed_perception.transport.reports import own_reports
from weed_tools.page import ROBOT_SITE
from weed_tools.page.robot import LiveFeed, LiveRobot, ModelChoice, NodeReport
from weed_tools.web.website import ServerSettings, read_password

_STEP_S, _FINDING_S, _ANSWER_S, _LOADING_S, _RECHECK_S = 0.1, 2.0, 5.0, 60.0, 3.0


class RosRobot(LiveRobot):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node = node
        self._new_run = node.create_client(Trigger, topics.NEW_RUN)
        self._pause = node.create_client(SetBool, topics.PAUSE)
        self._arm = node.create_client(SetBool, topics.ARM)
        self._get = node.create_client(GetParameters, "classifier/get_parameters")
        self._set = node.create_client(
            SetParametersAtomically, "classifier/set_parameters_atomically"
        )
        node.create_subscription(DiagnosticArray, "/diagnostics", self._note_reports, 50)
        node.create_subscription(String, topics.RUN, self._note_run, LATCHED)
        self._subscriptions: dict[str, Any] = {}

    @property
    def has_sprayer(self) -> bool:
        return "sprayer" in self.reports or bool(self._arm.service_is_ready())

    def start_new_run(self) -> None:
        self._command(self._new_run, Trigger.Request())

    def set_paused(self, is_paused: bool) -> None:
        self._command(self._pause, SetBool.Request(data=is_paused))
        self._expect("classifier", "paused", is_paused)

    def set_armed(self, is_armed: bool) -> None:
        self._command(self._arm, SetBool.Request(data=is_armed))
        self._expect("sprayer", "armed", is_armed)

    def read_choice(self) -> ModelChoice:
        request = GetParameters.Request(names=["run_dir", *ModelChoice._fields])
        if not (values := self._call(self._get, request).values):
            raise WeedscoutError("the classifier is still starting")
        run_dir, *chosen = (value.string_value for value in values)
        self.runs_folder = Path(run_dir).expanduser().absolute().parent if run_dir else None
        self.choice = choice = ModelChoice(*chosen)
        return choice

    def choose(self, choice: ModelChoice) -> None:
        values = [Parameter(n, value=v).to_parameter_msg() for n, v in choice._asdict().items()]
        request = SetParametersAtomically.Request(parameters=values)
        if not (result := self._call(self._set, request, _LOADING_S).result).successful:
            raise WeedscoutError(result.reason)
        self.choice = choice

    def follow_viewers(self) -> None:
        """The robot makes pictures only while they are subscribed to. For the executor's thread."""
        for topic, feed in ((PREVIEW, self.preview), (STILL, self.stills)):
            self._listen(feed.is_wanted, CompressedImage, topic, partial(_note_picture, feed))
        is_watched = self.preview.is_wanted or self.stills.is_wanted
        self._listen(is_watched, FrameQuality, topics.QUALITY_TOPIC, self._note_quality)
        if not is_watched:
            self.quality = None

    def _listen(self, is_wanted: bool, kind: type, topic: str, note: Callable[[Any], None]) -> None:
        if is_wanted and topic not in self._subscriptions:
            self._subscriptions[topic] = self._node.create_subscription(kind, topic, note, 1)
        elif not is_wanted and topic in self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.pop(topic))

    def _command(self, client: Any, request: Any) -> None:
        if not (response := self._call(client, request)).success:
            raise WeedscoutError(response.message)

    def _call(self, client: Any, request: Any, timeout_s: float = _ANSWER_S) -> Any:
        if client.wait_for_service(_FINDING_S):
            answer, has_come = client.call_async(request), threading.Event()
            answer.add_done_callback(lambda _: has_come.set())
            if has_come.wait(timeout_s):
                return answer.result()
            client.remove_pending_request(answer)
        raise WeedscoutError(f"the {client.srv_name.split('/')[-2]} does not answer")

    def _expect(self, node: str, key: str, value: bool) -> None:
        """The node's next report is up to a second away."""
        if report := self.reports.get(node):
            report.values[key] = str(int(value))

    def _note_reports(self, message: DiagnosticArray) -> None:
        for node, status, values in own_reports(self._node, message):
            report = NodeReport(ord(status.level), status.message, values, time.monotonic())
            self.reports[node] = report

    def _note_run(self, message: String) -> None:
        self.run = Path(message.data)

    def _note_quality(self, seen: FrameQuality) -> None:
        self.quality = Quality(
            seen.brightness, seen.dark_fraction, seen.bright_fraction, seen.sharpness
        )


def _note_picture(feed: LiveFeed, message: CompressedImage) -> None:
    feed.put(message.data.tobytes(), topics.stamp_ns_of(message.header))


def run_page() -> int:
    """Until Ctrl-C. Returns the exit status."""
    set_on_interrupt(stop := threading.Event())
    try:
        arguments = with_readable_files(sys.argv)
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        _serve(Node("page"), stop)
    except (WeedscoutError, OSError) as error:
        get_logger("page").fatal(f"there is no page: {describe(error)}")
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


def _serve(node: Node, stop: threading.Event) -> None:
    with needs_extra("page"):
        from weed_tools.page.app import robot_app
        from weed_tools.web.server import PageServer
    from weed_tools.page.swapping import ModelSwapper
    from weed_tools.page.tap_book import TapBook

    settings = declare(node, PageSettings)
    refuse_misspelt(node, [kind for kinds in SETTINGS.values() for kind in kinds])
    password_file, certificate, private_key = (
        Path(name).expanduser() if name else None
        for name in (
            settings.page_password_file,
            settings.page_certificate,
            settings.page_private_key,
        )
    )
    password = read_password(password_file, ROBOT_SITE.password_variable)
    site = ServerSettings(
        settings.page_host, settings.page_port, password, certificate, private_key
    )
    with closing(PageServer(ROBOT_SITE, site)) as server:
        robot, book = RosRobot(node), TapBook(Path(settings.page_dir).expanduser())
        swapper = ModelSwapper(book.folder, robot)
        server.start(robot_app(robot, book, swapper, password))
        node.get_logger().info(f"The page is at {server.address}")
        following = threading.Thread(
            target=_follow_model, args=(robot, swapper.resume, stop), daemon=True
        )
        following.start()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stop.is_set():
            server.check()
            robot.follow_viewers()
            executor.spin_once(_STEP_S)


def _follow_model(robot: RosRobot, resume: Callable[[], None], stop: threading.Event) -> None:
    """The model can also be changed with `ros2 param set`."""
    while not stop.wait(_RECHECK_S if robot.choice else _STEP_S):
        is_first = robot.choice is None
        with suppress(WeedscoutError):
            robot.read_choice()
        if is_first and robot.choice:
            try:
                resume()
            except (WeedscoutError, OSError) as error:
                get_logger("page").error(f"the page's last model is not used: {describe(error)}")
