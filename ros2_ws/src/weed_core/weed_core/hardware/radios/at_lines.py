"""What AT modems say: lines, and the packets in them. Stray bytes may come before any line."""

import re

from weed_core.hardware.radios.base import Reception

MAX_LINE_BYTES = 1024  # the longest that a modem sends is about half of this
_RAK_PACKET = re.compile(rb"\+EVT:RXP2P:(-?\d{1,3}):(-?\d{1,3}):((?:[0-9A-F]{2})+)$")
_REYAX_PACKET = re.compile(rb"(?=\+RCV=\d{1,5},(\d{1,3}),(.*),(-?\d{1,3}),(-?\d{1,3})$)")
_DIGITS = bytes(byte for byte in range(256) if byte not in b"\0\r\n")


class LineSplitter:
    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that are now whole. Of one that is too long, the end is kept."""
        pieces = re.split(rb"[\r\n]", self._rest + data)
        *lines, self._rest = (piece[-MAX_LINE_BYTES:] for piece in pieces)
        return [line for line in lines if line]


def rak_packet(line: bytes) -> Reception | None:
    if found := _RAK_PACKET.search(line):
        return Reception(bytes.fromhex(found[3].decode()), float(found[1]), float(found[2]))
    return None


def reyax_packet(line: bytes) -> Reception | None:
    for found in reversed(list(_REYAX_PACKET.finditer(line))):  # an earlier one was cut short
        if len(found[2]) == int(found[1]):
            return Reception(from_line_safe(found[2]), float(found[3]), float(found[4]))
    return None


def to_line_safe(payload: bytes) -> bytes:
    """The payload as a number in base 253, so without NUL, CR or LF.

    Up to 469 bytes that takes exactly one byte more, so airtime does not depend on content.
    """
    number, digits = int.from_bytes(payload, "little"), bytearray()
    for _ in range(len(payload) + 1):
        number, digit = divmod(number, len(_DIGITS))
        digits.append(_DIGITS[digit])
    return bytes(digits)


def from_line_safe(data: bytes) -> bytes:
    """Damaged or foreign data is passed on as it is, for the link to refuse and count."""
    try:
        number = 0
        for byte in reversed(data):
            number = number * len(_DIGITS) + _DIGITS.index(byte)
        return number.to_bytes(len(data) - 1, "little")
    except (ValueError, OverflowError):
        return data
