"""Who may use a device file, and who is using it."""

import grp
import os
import shlex
import stat
from contextlib import suppress
from pathlib import Path

from weed_tools.doctor.findings import FAILURE, Finding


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
