"""All checks in their order, each in a process of its own, since a driver can hang or crash."""

import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import NamedTuple, NoReturn

from weed_core.common.cameras import FIRST_CAMERA
from weed_core.common.errors import WeedscoutError, describe
from weed_tools.doctor.bridge import check_board, check_radio
from weed_tools.doctor.camera import check_camera
from weed_tools.doctor.computer import check_clock, check_heat
from weed_tools.doctor.dds import check_dds
from weed_tools.doctor.disk import check_disk
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, CannotCheckError, Finding
from weed_tools.doctor.geometry import check_geometry
from weed_tools.doctor.model import check_model
from weed_tools.doctor.robot import Robot
from weed_tools.doctor.speed import check_speed

_AGAIN = "Mend that, and run the doctor again"
_REPORT = "Report this as a fault of weedscout"
_DYING_S = 1.0


class Check(NamedTuple):
    name: str
    run: Callable[[Robot], Iterable[Finding]]
    limit_s: int = 15
    if_stuck: str = "Restart the computer"
    camera: str = FIRST_CAMERA


def run_together(checks: Sequence[Check], robot: Robot) -> Iterator[Finding]:
    """Findings come in the order of the checks."""
    with ExitStack() as children:
        started, start_s = [], time.monotonic()
        for check in checks:
            ours, theirs = Pipe(duplex=False)
            if not (child := os.fork()):
                _live_as_child(check, robot.for_camera(check.camera), theirs)
            children.callback(_end, child)
            theirs.close()
            started.append((check, children.enter_context(ours)))
        for check, pipe in started:
            for finding in _collect(check, pipe, start_s + check.limit_s):
                yield replace(finding, camera=check.camera)


def _collect(check: Check, pipe: Connection, deadline_s: float) -> Iterator[Finding]:
    with suppress(EOFError):
        while pipe.poll(max(0.0, deadline_s - time.monotonic())):
            if (finding := pipe.recv()) is None:
                return
            yield finding
    if time.monotonic() < deadline_s:
        yield Finding(check.name, FAILURE, "a driver or library crashed", check.if_stuck)
    else:
        yield Finding(check.name, FAILURE, f"stuck for {check.limit_s} s", check.if_stuck)


def _live_as_child(check: Check, robot: Robot, pipe: Connection) -> NoReturn:
    try:
        os.setsid()  # so that programs that it starts end with it
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(check.limit_s + 1)  # in case the doctor itself is killed
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):  # or a stuck child would keep the doctor's reader waiting
            os.dup2(nowhere, stream)
        for finding in _findings(check, robot):
            pipe.send(finding)
        pipe.send(None)
    finally:
        os._exit(0)


def _findings(check: Check, robot: Robot) -> Iterator[Finding]:
    try:
        yield from check.run(robot)
    except CannotCheckError as error:
        yield Finding(check.name, NOT_CHECKED, str(error), _AGAIN)
    except (WeedscoutError, OSError) as error:
        yield Finding(check.name, FAILURE, describe(error), _AGAIN)
    except Exception as error:
        yield Finding(check.name, FAILURE, f"the check broke: {error!r}", _REPORT)


def _end(child: int) -> None:
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(child, signal.SIGKILL)
    # One that waits inside the kernel cannot be killed, and is left.
    give_up_s = time.monotonic() + _DYING_S
    while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < give_up_s:
        time.sleep(0.005)


_REPLUG = "Unplug it and plug it in again, and see what the kernel says: sudo dmesg | tail"
_BUILD = "If it is building an engine, do that first: weedscout engine --model MODEL"
# These mostly wait, so they leave the processor to the camera, whose rate is measured.
_DEVICES = (
    Check("camera", check_camera, if_stuck=_REPLUG),
    Check("board", check_board, if_stuck=_REPLUG),
    Check("radio", check_radio, if_stuck=_REPLUG),
)
_COMPUTER = (
    Check("calibration", check_geometry),
    Check("model", check_model, 60, _BUILD),
    Check("clock", check_clock),
    Check("heat", check_heat),
    Check("disk", check_disk, if_stuck="See whether the disk is failing: sudo dmesg | tail"),
    Check("DDS", check_dds),
)
_SPEED = (Check("speed", check_speed, 300, "Try a smaller model or frame size"),)


def examine(robot: Robot, with_speed: bool = False) -> Iterator[Finding]:
    """Each stage knows what those before it found."""
    yield from list(robot.findings)
    for stage in (_DEVICES, _COMPUTER, _SPEED if with_speed else ()):
        # The cameras run together, as on the robot, where they may share too slow a bus.
        checks = [
            check._replace(camera=camera)
            for check in stage
            for camera in (FIRST_CAMERA, *robot.extra_cameras)
            if camera == FIRST_CAMERA or check.run in (check_camera, check_geometry)
        ]
        for finding in run_together(checks, robot):
            robot.findings.append(finding)
            yield finding
