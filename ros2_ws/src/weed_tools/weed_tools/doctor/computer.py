"""The clock, the heat and the power supply."""

import ctypes
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone

from weed_core import RELEASE_DATE
from weed_core.telemetry.vitals import AlarmSettings, processor_c
from weed_tools.doctor.findings import FAILURE, NOT_CHECKED, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot

_TIME_ERROR = 5  # what adjtimex answers for a clock that nothing keeps right
_TIMEX_BYTES = 512  # more than the struct has on any processor
_SYNCHRONISE = "Connect to a network, or give chrony the GNSS time: sudo timedatectl set-ntp true"
_COOL = "Shade the computer, and fit or clean its fan"
# A Raspberry Pi's flags. The same, 16 bits higher, say that it has happened since the start.
_UNDER_VOLTAGE, _SLOWED, _SINCE_BOOT = 0b0001, 0b1110, 16


def check_clock(robot: Robot) -> Iterator[Finding]:
    now = datetime.now(timezone.utc)
    reads = f"it reads {now:%Y-%m-%d %H:%M} UTC"
    if now.date().isoformat() < RELEASE_DATE:
        cause = f"{reads}, before this weedscout was made, so runs get a wrong date"
        yield Finding("clock", FAILURE, cause, _SYNCHRONISE)
    elif (state := _kernel_clock_state()) < 0:
        cause = f"{reads}; the kernel does not say if it is synchronised"
        yield Finding("clock", NOT_CHECKED, cause, "Ask outside any container: timedatectl")
    elif state == _TIME_ERROR:
        yield Finding("clock", WARNING, f"{reads}, and is not synchronised", _SYNCHRONISE)
    else:
        yield Finding("clock", OK, f"{reads}, and is synchronised")
    if not any((robot.root / "sys/class/rtc").glob("rtc*")):
        cause = "there is no real-time clock, so the time is wrong after a start without a network"
        yield Finding("clock", WARNING, cause, "Fit one with a battery, or take the time from GNSS")


def _kernel_clock_state() -> int:
    """With a request of all zeros it changes nothing."""
    return int(ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)))


def check_heat(robot: Robot) -> Iterator[Finding]:
    zones, limit_c = robot.root / "sys/class/thermal", robot[AlarmSettings].overheated_c
    if (hottest_c := processor_c(zones)) is None:
        yield Finding("heat", NOT_CHECKED, "this computer shows no thermometer")
    elif hottest_c >= limit_c:
        yield Finding("heat", WARNING, f"{hottest_c:.0f} °C raises the station's alarm", _COOL)
    else:
        yield Finding("heat", OK, f"{hottest_c:.0f} °C", values={"processor_c": hottest_c})
    for cooler in sorted(zones.glob("cooling_device*")):
        with suppress(OSError, ValueError):  # a part that is switched off
            kind = (cooler / "type").read_text().strip()
            if re.search("(cpu|dev)freq", kind) and int((cooler / "cur_state").read_text()):
                yield Finding("throttling", WARNING, f"heat is slowing {kind}", _COOL)
    if shutil.which("vcgencmd"):
        yield _ask_the_pi()


def _ask_the_pi() -> Finding:
    answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, check=False).stdout
    if not (found := re.search(rb"throttled=(0x[0-9a-fA-F]+)", answer)):
        remedy = "Join its group, then log in again: sudo usermod -aG video $USER"
        return Finding("throttling", NOT_CHECKED, "vcgencmd does not answer", remedy)
    flags = int(found[1], 16)
    flags |= flags >> _SINCE_BOOT
    if flags & _UNDER_VOLTAGE:
        cause = "the supply's voltage has dropped too low, which slows the Pi and upsets USB"
        return Finding("throttling", WARNING, cause, "Fit a stronger supply or a thicker cable")
    if flags & _SLOWED:
        return Finding("throttling", WARNING, "heat has slowed the Pi since it started", _COOL)
    return Finding("throttling", OK, "none since the Pi started")
