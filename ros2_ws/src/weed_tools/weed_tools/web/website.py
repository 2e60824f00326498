"""Where a page is served, and with which password. It imports no web library."""

import os
from pathlib import Path
from typing import NamedTuple

from weed_core.common.errors import WeedscoutError

MIN_LENGTH, MAX_LENGTH = 12, 256


class Website(NamedTuple):
    """What differs between the pages. The last four are for messages."""

    name: str
    password_variable: str
    host_option: str = "--host"
    port_option: str = "--port"
    password_option: str = "--password-file"
    tls_options: tuple[str, str] = ("--certificate", "--private-key")


class ServerSettings(NamedTuple):
    host: str
    port: int
    password: str | None
    certificate: Path | None
    private_key: Path | None


def read_password(path: Path | None, variable: str) -> str | None:
    """It is never an option, since every user can read a command line."""
    if path:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            password = file.read(10 * MAX_LENGTH).strip()
    elif variable in os.environ:
        password = os.environ[variable].strip()
    else:
        return None
    if not (MIN_LENGTH <= len(password) <= MAX_LENGTH and password.isprintable()):
        raise WeedscoutError(
            f"the password in {path or variable} must be one line of {MIN_LENGTH} to "
            f"{MAX_LENGTH} characters, in UTF-8"
        )
    return password
