"""Publishes the sensor board's readings, and reports to the station by radio."""

import math
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import NavSatFix
from std_msgs.msg import String
from weed_msgs.msg import LinkStatus

from weed_core.common import topics
from weed_core.common.health import Level, Report
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.hardware.sensors.board import Board, BoardSettings
from weed_core.mapping.locator import fix_of
from weed_core.telemetry.robot import LinkSettings, RobotLink
from weed_core.telemetry.vitals import AlarmSettings, Vitals
from weed_perception.nodes.readings import SENSOR_KINDS, ReadingPublisher
from weed_perception.runtime.parameters import declare
from weed_perception.runtime.worker_node import WorkerNode
from weed_perception.transport.channel import Channel
from weed_perception.transport.conversions import header_at, link_message
from weed_perception.transport.following import LATCHED, Follower
from weed_perception.transport.reports import own_reports


class BridgeNode(WorkerNode):
    def __init__(self, channel: Channel) -> None:
        super().__init__("bridge")
        board, radio = declare(self, BoardSettings), declare(self, RadioSettings)
        link, alarms = declare(self, LinkSettings), declare(self, AlarmSettings)
        self._board = Board(board) if board.is_fitted else None
        self._vitals = Vitals(alarms, has_board=self._board is not None)
        self._link = None if radio.radio == "none" else RobotLink(radio, link, self._vitals)
        self._status = self.create_publisher(LinkStatus, topics.LINK_STATUS, 10)
        if self._board:
            self._sensors = ReadingPublisher(self)
        if self._link:
            self._watch_the_robot(self._link)

    def work(self) -> None:
        with ThreadPoolExecutor() as threads:
            jobs: list[Future[Any]] = [threads.submit(self.stopping.wait)]
            if self._board:
                jobs.append(threads.submit(self._read, self._board))
            if self._link:
                jobs.append(threads.submit(self._link.run, self.stopping))
            wait(jobs, return_when=FIRST_EXCEPTION)
            self.stopping.set()
        for job in jobs:
            job.result()

    def dropped(self) -> int:
        return 0

    def silence(self) -> str:
        return ""

    def report(self) -> Report:
        """Its frames are the board's readings."""
        header = header_at(self.now_ns(), "")
        self._status.publish(link_message(header, self._link))
        devices = [device for device in (self._board, self._link) if device]
        fault = "; ".join(filter(None, (device.fault for device in devices)))
        message = fault or ("running" if devices else "no board or radio is set up")
        refused = self._board.bad_lines if self._board else 0
        level = Level.WARN if fault else Level.OK
        return replace(super().report(), level=level, message=message, refused=refused)

    def _read(self, board: Board) -> None:
        with closing(board):
            while not self.stopping.is_set():
                if not (reading := board.read(timeout_s=0.25)):
                    continue
                self.health.count_frame(0)
                for topic, value in zip(topics.SENSORS, reading, strict=True):
                    self._vitals.note_reading(topic, math.nan if value is None else value)
                self._sensors.publish(reading)

    def _watch_the_robot(self, link: RobotLink) -> None:
        """Without a board, another program may supply the readings."""
        for topic, kind in () if self._board else SENSOR_KINDS.items():
            Follower(self, topic, [kind], partial(self._note_reading, topic), 1)
        Follower(self, topics.FIX, [NavSatFix], self._note_fix, 1)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._note_reports, 50)
        self.create_subscription(String, topics.RUN, lambda m: link.follow(Path(m.data)), LATCHED)

    def _note_reading(self, topic: str, message: Any) -> None:
        self._vitals.note_reading(topic, getattr(message, topics.SENSORS[topic][1]))

    def _note_fix(self, message: NavSatFix) -> None:
        if fix := fix_of(message):
            self._vitals.note_position(fix[:2])

    def _note_reports(self, message: DiagnosticArray) -> None:
        for node, status, values in own_reports(self, message):
            self._vitals.note_report(node, ord(status.level), values)
