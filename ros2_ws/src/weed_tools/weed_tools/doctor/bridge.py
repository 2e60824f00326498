"""The sensor board and the radio. The radio is set up as the robot would, and never transmits."""

import errno
import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import closing

from weed_core.common.errors import WeedscoutError
from weed_core.hardware.radios.base import RadioError, RadioPlan
from weed_core.hardware.radios.opening import open_radio, plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.hardware.sensors.board import Board, BoardSettings
from weed_core.telemetry.budget import budget_for
from weed_core.telemetry.keys import read_key
from weed_core.telemetry.robot import LinkSettings
from weed_tools.doctor.devices import check_port, forbidden, in_use
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, NOT_SET_UP, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot, path_of

_MAX_BOARD_WAIT_S = 5.0
_NEW_KEY = "Make one on the station, and copy it here: weedscout station add-robot NAME --out FILE"


def check_board(robot: Robot) -> Iterator[Finding]:
    settings = robot[BoardSettings]
    if not settings.is_fitted:
        yield Finding("board", NOT_SET_UP, "no sensor board", robot.set("board_port"))
        return
    if not (yield from check_port(robot, "board_port", settings.board_port)):
        yield Finding("board", NOT_CHECKED, "its port cannot be used")
        return
    wait_s = min(settings.board_stale_s, _MAX_BOARD_WAIT_S)
    with closing(Board(settings)) as board:
        reading = board.read(wait_s)
        fault = board.fault
    if reading and not fault:
        temperature_c, humidity, lux = reading
        message = f"{temperature_c:.1f} °C, {humidity:.0%} humidity, {lux:.0f} lx"
        yield Finding("board", OK, message, values=reading._asdict())
        return
    remedy = f"Check its wires, power and firmware. To see its lines: cat {settings.board_port}"
    yield Finding("board", FAILURE, fault or f"no reading came in {wait_s:g} s", remedy)


def check_radio(robot: Robot) -> Iterator[Finding]:
    settings = robot[RadioSettings]
    if settings.radio == "none":
        yield Finding("radio", NOT_SET_UP, "no radio", robot.set("radio, region and key_file"))
        return
    yield _check_key(robot[LinkSettings].key_file)
    plan, finding = _check_plan(robot, settings)
    yield finding
    if settings.radio == "sx127x":
        spi = robot.root / f"dev/spidev0.{settings.spi_chip_select}"
        # Opening resets the chip, which must not happen under a robot that is running.
        if fault := spi.exists() and (forbidden("radio", spi, "spi") or in_use("radio", spi)):
            yield fault
            return
    elif not settings.radio_port:
        yield Finding("radio", FAILURE, "the modem has no port", robot.set("radio_port"))
        return
    elif not (yield from check_port(robot, "radio_port", settings.radio_port)):
        plan = None
    if not plan:
        yield Finding("radio", NOT_CHECKED, "it needs a plan and a port that can be used")
        return
    try:
        open_radio(settings, plan).close()
    except RadioError as error:
        remedy = f"Check its power and wiring, and that it really is a {settings.radio}"
        yield Finding("radio", FAILURE, str(error), remedy)
    else:
        message = f"the {settings.radio} answers; nothing was sent, so its range is not known"
        yield Finding("radio", OK, message)


def _check_plan(robot: Robot, settings: RadioSettings) -> tuple[RadioPlan | None, Finding]:
    try:
        period_s = budget_for(plan := plan_for(settings)).period_s
    except WeedscoutError as error:
        remedy = robot.set("the station's region and channel")
        return None, Finding("radio plan", FAILURE, str(error), remedy)
    profile = plan.profile
    message = (
        f"{settings.region}, {profile.frequency_hz / 1e6:g} MHz, SF{profile.spreading_factor}, "
        f"{profile.bandwidth_khz} kHz, {profile.power_dbm} dBm: a report every {period_s:.0f} s"
    )
    return plan, Finding("radio plan", OK, message)


def _check_key(name: str) -> Finding:
    if not name:
        return Finding("radio key", FAILURE, "the radio needs key_file", _NEW_KEY)
    path = path_of(name)
    quoted = shlex.quote(str(path))
    try:
        read_key(path)
    except WeedscoutError as error:
        is_locked = os.strerror(errno.EACCES) in str(error)
        remedy = f"Make it yours: sudo chown $USER {quoted}" if is_locked else _NEW_KEY
        return Finding("radio key", FAILURE, str(error), remedy)
    if path.stat().st_mode & (stat.S_IROTH | stat.S_IWOTH):
        cause = f"{path} is open to every user of this computer"
        return Finding("radio key", WARNING, cause, f"Keep it secret: chmod 600 {quoted}")
    return Finding("radio key", OK, f"{path} holds a key")
