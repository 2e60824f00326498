"""A device file or serial port before anything opens it: who may use it, and who is using it."""

import grp
import os
import shlex
import stat
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

from weed_core.hardware.radios.settings import RadioSettings
from weed_core.hardware.sensors.board import BoardSettings
from weed_core.hardware.serial_port import PortError, SerialPort
from weed_tools.doctor.findings import FAILURE, OK, WARNING, Finding
from weed_tools.doctor.robot import Robot, path_of

_BRLTTY_RULES = "85-brltty.rules"


def forbidden(check: str, device: Path, usual_group: str) -> Finding | None:
    """For a device that exists."""
    if os.access(device, os.R_OK | os.W_OK):
        return None
    about, name = device.stat(), shlex.quote(str(device))
    if about.st_gid == 0 or ~about.st_mode & (stat.S_IRGRP | stat.S_IWGRP):
        remedy = (
            f"Let the group {usual_group} use it, for good with a udev rule, or for now: "
            f"sudo chgrp {usual_group} {name} && sudo chmod g+rw {name}"
        )
    else:
        try:
            group = grp.getgrgid(about.st_gid).gr_name
            remedy = f"Join its group, then log in again: sudo usermod -aG {group} $USER"
        except KeyError:  # the host's group, seen from a container
            remedy = f"Start the container with its group: --group-add {about.st_gid}"
    return Finding(check, FAILURE, f"you have no permission for {device}", remedy)


def in_use(check: str, device: Path) -> Finding | None:
    """Only root sees other users' programs."""
    target = os.path.realpath(device)
    for process in Path("/proc").glob("[0-9]*"):
        files = set()
        with suppress(OSError):  # it has ended, or is not ours
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    files.add(str(descriptor.readlink()))
            # Whoever holds the far end of a pseudo-terminal is the device, not its user.
            if target in files and not any(file.endswith("/ptmx") for file in files):
                program = f"{(process / 'comm').read_text().strip()} (process {process.name})"
                remedy = f"Stop that program, or the service that starts it: kill {process.name}"
                return Finding(check, FAILURE, f"{device} is in use by {program}", remedy)
    return None


def check_port(robot: Robot, parameter: str, name: str) -> Generator[Finding, None, bool]:
    """Returns whether the port can be opened."""
    check, port = parameter.replace("_", " "), path_of(name)
    by_id = sorted((robot.root / "dev/serial/by-id").glob("*"))
    if not os.path.exists(port):  # noqa: PTH110 (Path's raises where it may not look)
        others = f"; these are: {', '.join(map(str, by_id))}" if by_id else ""
        remedy = f"Plug it in, or correct {parameter}. To list the ports: ls /dev/serial/by-id"
        yield Finding(check, FAILURE, f"{port} is not connected{others}", remedy)
        if _has_brltty(robot.root):
            cause = "brltty is installed, and takes some USB serial adapters for braille displays"
            remedy = "Unless you read braille, remove it and plug in again: sudo apt remove brltty"
            yield Finding(check, WARNING, cause, remedy)
        return False
    if _is_shared(robot):
        remedy = robot.set("board_port and radio_port to different ports")
        yield Finding(check, FAILURE, f"{port} is given to both the board and the radio", remedy)
        return False
    if fault := forbidden(check, port, "dialout") or in_use(check, port) or _shut(check, port):
        yield fault
        return False
    warnings = [*filter(None, [_probed_as_modem(check, port, robot.root)])]
    lasting = [link for link in by_id if link.resolve() == port.resolve()]
    if lasting and not port.is_symlink():
        remedy = robot.set(f'{parameter}: "{lasting[0]}"')
        warnings.append(
            Finding(check, WARNING, f"{port} may be another device at next boot", remedy)
        )
    yield from warnings or [Finding(check, OK, f"{port} opens")]
    return True


def _shut(check: str, port: Path) -> Finding | None:
    try:
        SerialPort(port).close()
    except PortError as error:
        remedy = f"Check its name, and see who has it: sudo fuser -v {port}"
        return Finding(check, FAILURE, str(error), remedy)
    return None


def _is_shared(robot: Robot) -> bool:
    board, radio = robot.settings.get(BoardSettings), robot.settings.get(RadioSettings)
    if not (board and radio) or radio.radio in ("none", "sx127x"):
        return False
    return path_of(board.board_port).resolve() == path_of(radio.radio_port).resolve()


def _has_brltty(root: Path) -> bool:
    """A file of the same name in /etc replaces its rules."""
    is_replaced = os.path.lexists(root / "etc/udev/rules.d" / _BRLTTY_RULES)
    return (root / "usr/lib/udev/rules.d" / _BRLTTY_RULES).exists() and not is_replaced


def _probed_as_modem(check: str, port: Path, root: Path) -> Finding | None:
    number = port.stat().st_rdev
    record = root / f"run/udev/data/c{os.major(number)}:{os.minor(number)}"
    lines = record.read_text(errors="replace").splitlines() if record.exists() else []
    tags = dict(line[2:].partition("=")[::2] for line in lines if line.startswith("E:"))
    is_ignored = "1" in (tags.get("ID_MM_DEVICE_IGNORE"), tags.get("ID_MM_PORT_IGNORE"))
    if is_ignored or not {"ID_MM_CANDIDATE", "ID_VENDOR_ID", "ID_MODEL_ID"} <= set(tags):
        return None
    if not _is_running("ModemManager", root):
        return None
    vendor, product = tags["ID_VENDOR_ID"], tags["ID_MODEL_ID"]
    rule = f'ATTRS{{idVendor}}=="{vendor}", ATTRS{{idProduct}}=="{product}"'
    remedy = (
        f"Have it pass this device over, and plug in again: echo '{rule}, "
        f'ENV{{ID_MM_DEVICE_IGNORE}}="1"\' | sudo tee -a /etc/udev/rules.d/70-weedscout.rules'
    )
    cause = f"ModemManager may hold {port} and write to it each time that it is plugged in"
    return Finding(check, WARNING, cause, remedy)


def _is_running(program: str, root: Path) -> bool:
    for process in (root / "proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_bytes().strip() == program.encode():
                return True
    return False
