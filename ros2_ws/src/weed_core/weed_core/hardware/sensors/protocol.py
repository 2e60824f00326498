"""The board's lines: `$WS1,21.50,55.20,absent*` and a CRC-32. See docs/reference/telemetry.md."""

import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

VERSION = 1
MAX_LINE_BYTES = 80  # without the line's ending

_LINE = re.compile(rb"\$(?P<body>W[SV](?P<version>\d+),(?P<fields>.*))\*(?P<crc>[0-9A-Fa-f]{8})")
_ANSWER = re.compile(rb"WV1,(\d+),(\d+)")
_NUMBER = re.compile(rb"-?\d+(\.\d+)?")
# The name, the plausible range as it is sent, and how many of those units make one of ours.
_QUANTITIES = (("temperature", -40, 125, 1), ("humidity", 0, 100, 100), ("light", 0, 200_000, 1))
_CAUSES = {
    b"absent": "the sensor does not answer; check its wires",
    b"corrupt": "the sensor's answers are corrupt; shorten its wires or replace it",
    b"stuck": "the sensor's I2C bus is held low; look for water or a short circuit",
    b"over": "it is beyond the sensor's range",
}


class Reading(NamedTuple):
    """None is a missing value."""

    temperature_c: float | None
    humidity: float | None  # 0 to 1
    illuminance_lx: float | None


class Answer(NamedTuple):
    """To a valve schedule: both clocks, as it was sent and as it arrived."""

    asked_ms: int
    board_ms: int


class Line(NamedTuple):
    reading: Reading | None  # None in another version of the protocol
    fault: str  # what is missing and why; empty if nothing is


class Parser:
    """Takes the stream in pieces of any size. Each `$` starts afresh, whatever came before."""

    def __init__(self, take_answer: Callable[[Answer], None] = lambda _: None) -> None:
        self.bad_lines = 0
        self._take_answer = take_answer
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[Line]:
        lines = []
        for byte in data:
            if self._pending and (byte in b"$\r\n" or len(self._pending) > MAX_LINE_BYTES):
                if isinstance(line := _parse(bytes(self._pending)), Answer):
                    self._take_answer(line)
                elif line:
                    lines.append(line)
                else:
                    self.bad_lines += 1
                self._pending.clear()
            if byte not in b"\r\n":
                self._pending.append(byte)
        return lines

    def forget(self) -> None:
        """Drops an unfinished line."""
        self._pending.clear()


def _parse(text: bytes) -> Line | Answer | None:
    match = _LINE.fullmatch(text)
    if (
        not match
        or len(text) > MAX_LINE_BYTES
        or zlib.crc32(match["body"]) != int(match["crc"], 16)
    ):
        return None
    if match["body"].startswith(b"WV"):
        answer = _ANSWER.fullmatch(match["body"])
        return Answer(int(answer[1]), int(answer[2])) if answer else None
    if (version := int(match["version"])) != VERSION:
        remedy = "copy this release's firmware onto it"
        return Line(None, f"the sensor board speaks protocol {version}, not {VERSION}: {remedy}")
    fields = match["fields"].split(b",")
    return _interpret(fields) if len(fields) == len(_QUANTITIES) else None


def _interpret(fields: list[bytes]) -> Line:
    values: list[float | None] = []
    missing: dict[str, list[str]] = {}
    for field, (name, lowest, highest, per_unit) in zip(fields, _QUANTITIES, strict=True):
        if not _NUMBER.fullmatch(field):
            cause = _CAUSES.get(field, "the board sends no number")
        elif not lowest <= float(field) <= highest:
            cause = "the board sends an impossible number"
        else:
            values.append(float(field) / per_unit)
            continue
        values.append(None)
        missing.setdefault(cause, []).append(name)
    faults = [f"no {' or '.join(names)} reading: {cause}" for cause, names in missing.items()]
    return Line(Reading(*values), ". Also ".join(faults))
