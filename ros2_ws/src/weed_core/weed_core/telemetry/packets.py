"""Sealed packets, and which of them are new.

AES-SIV needs no separate nonce: the session and counter inside make each packet unique. Were one
repeated all the same, by a copied disk, a listener would learn only that two packets are equal.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from weed_core.telemetry.store import Refusal, ReplayWindow

# Version 2 only adds records, so one decoder reads both, and the answer is that of version 1.
VERSION = 2
# The first byte is the version, doubled, and 1 more from the station.
_UP, _DOWN = bytes([2 * VERSION]), bytes([3])
_HEADER, _ACK = struct.Struct(">II"), struct.Struct(">IH")
_TAG_BYTES, WINDOW_BITS = 16, 16
OVERHEAD_BYTES, ACK_BYTES = 1 + _TAG_BYTES + _HEADER.size, 1 + _TAG_BYTES + _ACK.size


class Uplink(NamedTuple):
    session: int
    counter: int
    body: bytes


class RefusedError(Exception):
    def __init__(self, refusal: Refusal, robot: str | None = None) -> None:
        super().__init__(refusal.value)
        self.refusal, self.robot = refusal, robot


def seal(key: bytes, uplink: Uplink) -> bytes:
    text = _HEADER.pack(uplink.session, uplink.counter) + uplink.body
    return _UP + AESSIV(key).encrypt(text, [_UP])


def unseal(
    keys: Mapping[str, bytes], packet: bytes, old_keys: Iterable[tuple[str, bytes]] = ()
) -> tuple[str, Uplink]:
    """Nothing in the clear names the robot: it is the one whose key fits."""
    if len(packet) < OVERHEAD_BYTES:
        raise RefusedError(Refusal.TRUNCATED)
    for robot, key in keys.items():
        if text := _opened(key, packet, packet[:1]):
            if packet[0] not in range(2, 2 * VERSION + 1, 2):
                raise RefusedError(Refusal.UNREADABLE, robot)
            session, counter = _HEADER.unpack_from(text)
            return robot, Uplink(session, counter, text[_HEADER.size :])
    for robot, key in old_keys:
        if _opened(key, packet, packet[:1]):
            raise RefusedError(Refusal.OUTDATED, robot)
    raise RefusedError(Refusal.FORGED)


def seal_ack(key: bytes, session: int, window: ReplayWindow) -> bytes:
    return _DOWN + AESSIV(key).encrypt(_ACK.pack(*window), [_DOWN, _bytes_of(session)])


def unseal_ack(key: bytes, session: int, packet: bytes) -> ReplayWindow | None:
    """None for anything but the station's answer to this session."""
    if len(packet) != ACK_BYTES or packet[:1] != _DOWN:
        return None
    text = _opened(key, packet, _DOWN, _bytes_of(session))
    return ReplayWindow(*_ACK.unpack(text)) if text else None


def with_packet(window: ReplayWindow | None, counter: int) -> ReplayWindow:
    """`counter` is above the window's."""
    if window is None or counter - window.counter > WINDOW_BITS:
        return ReplayWindow(counter, 0)
    earlier = (window.earlier << 1 | 1) << (counter - window.counter - 1)
    return ReplayWindow(counter, earlier % 2**WINDOW_BITS)


def holds(window: ReplayWindow, counter: int) -> bool:
    back = window.counter - counter
    return back >= 0 and bool((window.earlier << 1 | 1) >> back & 1)


def _opened(key: bytes, packet: bytes, *context: bytes) -> bytes | None:
    try:
        return AESSIV(key).decrypt(packet[1:], list(context))
    except InvalidTag:
        return None


def _bytes_of(session: int) -> bytes:
    return session.to_bytes(4, "big")
