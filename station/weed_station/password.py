"""The page's password. It is never an option, since every user can read a command line."""

import os
from pathlib import Path

from weed_core.common.errors import WeedscoutError

PASSWORD_VARIABLE = "WEEDSCOUT_STATION_PASSWORD"
MIN_LENGTH, MAX_LENGTH = 12, 256


def read_password(path: Path | None) -> str | None:
    if path:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            password = file.read(10 * MAX_LENGTH).strip()
    elif PASSWORD_VARIABLE in os.environ:
        password = os.environ[PASSWORD_VARIABLE].strip()
    else:
        return None
    if not (MIN_LENGTH <= len(password) <= MAX_LENGTH and password.isprintable()):
        raise WeedscoutError(
            f"the password in {path or PASSWORD_VARIABLE} must be one line of {MIN_LENGTH} to "
            f"{MAX_LENGTH} characters, in UTF-8"
        )
    return password
