"""What a check reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from weed_core.common.cameras import FIRST_CAMERA

OK, WARNING, FAILURE = "ok", "warning", "failure"
NOT_SET_UP, NOT_CHECKED = "not set up", "not checked"
STATUSES = (FAILURE, WARNING, NOT_CHECKED, NOT_SET_UP, OK)


@dataclass(frozen=True)
class Finding:
    check: str
    status: str
    message: str
    remedy: str = ""  # a command in it stands last, after a colon
    values: Mapping[str, Any] = field(default_factory=dict)  # for programs, and for later checks
    camera: str = FIRST_CAMERA


class CannotCheckError(Exception):
    """Something that the check needs is at fault, and has a finding of its own."""
