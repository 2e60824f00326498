"""Records as bytes. docs/reference/telemetry.md has the layout."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from weed_core.common.roles import CROP, SUSPECTED, UNKNOWN, WEED
from weed_core.telemetry.bits import BitReader, BitWriter
from weed_core.telemetry.records import (
    Alert,
    AlertBacklog,
    Block,
    Fault,
    Grid,
    Position,
    Record,
    Run,
    RunState,
    Species,
    Status,
    Total,
)

MAX_LABEL_BYTES = 60
_ROLES = (CROP, WEED, UNKNOWN, SUSPECTED)
_TYPE_BITS, _SCOPE = 3, 0
# Types beyond the seventh follow a scope, and are numbered in the bits that fill its last byte.
_SHORT_TYPES, _LONG_TYPE_BITS = 7, 5
_PARTS_OF_A_DEGREE = 1_000_000


class _Code(NamedTuple):
    write: Callable[[BitWriter, Any], None]
    read: Callable[[BitReader], Any]


def _number(usual_bits: int) -> _Code:
    return _Code(lambda to, value: to.number(value, usual_bits), lambda of: of.number(usual_bits))


def _scaled(lowest: float, step: float, bits: int) -> _Code:
    def write(to: BitWriter, value: float) -> None:
        to.fixed(min(max(0, round((value - lowest) / step)), 2**bits - 1), bits)

    return _Code(write, lambda of: round(lowest + step * of.fixed(bits), 6))


def _mapped(code: _Code, there: Callable[[Any], Any], back: Callable[[Any], Any]) -> _Code:
    return _Code(lambda to, value: code.write(to, there(value)), lambda of: back(code.read(of)))


def _optional(code: _Code) -> _Code:
    def write(to: BitWriter, value: Any) -> None:
        to.fixed(value is not None, 1)
        if value is not None:
            code.write(to, value)

    return _Code(write, lambda of: code.read(of) if of.fixed(1) else None)


def _write_position(to: BitWriter, position: Position) -> None:
    to.fixed(round((position[0] + 90) * _PARTS_OF_A_DEGREE), 28)
    to.fixed(round((position[1] + 180) % 360 * _PARTS_OF_A_DEGREE), 29)


def _read_position(of: BitReader) -> Position:
    latitude, longitude = (
        round(of.fixed(bits) / _PARTS_OF_A_DEGREE - half, 6) for bits, half in ((28, 90), (29, 180))
    )
    if latitude > 90 or longitude > 180:
        raise ValueError("a position is not on the earth")
    return latitude, longitude


def _write_label(to: BitWriter, label: str) -> None:
    text = label.encode(errors="replace")[:MAX_LABEL_BYTES]
    to.fixed(len(text), 6)
    for byte in text:
        to.fixed(byte, 8)


def _read_label(of: BitReader) -> str:
    return bytes(of.fixed(8) for _ in range(of.fixed(6))).decode(errors="ignore")


def _fixed(bits: int) -> _Code:
    return _Code(lambda to, value: to.fixed(value, bits), lambda of: of.fixed(bits))


_POSITION, _AGE, _KIND = _Code(_write_position, _read_position), _number(4), _number(3)
_SIGNED = _Code(lambda to, value: to.signed(value, 4), lambda of: of.signed(4))
# Steps of 0.3%, from darkness to beyond full sun.
_LIGHT = _mapped(_scaled(0, 0.003, 12), math.log1p, lambda steps: round(math.expm1(steps), 1))
# Each record's fields after the first, which is the scope. A block's cells follow its fields.
_FIELDS: dict[type[Record], dict[str, _Code]] = {
    Status: {
        "number": _number(12),
        "age_s": _AGE,
        "interval_s": _number(7),
        "faults": _mapped(_fixed(8), int, Fault),
        "position": _optional(_POSITION),
        "temperature_c": _optional(_scaled(-50, 0.1, 11)),
        "humidity": _optional(_scaled(0, 0.001, 10)),
        "illuminance_lx": _optional(_LIGHT),
        "processor_c": _optional(_scaled(-50, 1, 8)),
        "free_mb": _optional(_mapped(_number(8), lambda mb: mb // 10, lambda tens: 10 * tens)),
    },
    Run: {"age_s": _AGE, "of_tiles": _mapped(_fixed(1), int, bool)},
    Grid: {"origin": _POSITION, "block_m": _number(4)},
    Species: {
        "kind": _KIND,
        "label": _Code(_write_label, _read_label),
        "role": _mapped(_fixed(2), _ROLES.index, _ROLES.__getitem__),
    },
    Total: {"kind": _KIND, "count": _number(14)},
    Alert: {
        "number": _number(6),
        "kind": _KIND,
        "count": _number(1),
        "age_s": _AGE,
        "score": _scaled(0, 0.01, 7),
        "position": _optional(_POSITION),
    },
    Block: {"column": _SIGNED, "row": _SIGNED, "revision": _number(9)},
    RunState: {"length_s": _number(12), "found_bytes": _number(24), "map_revision": _number(16)},
    AlertBacklog: {
        "kind": _KIND,
        "count": _number(6),
        "age_s": _AGE,
        "position": _optional(_POSITION),
        "radius_m": _number(8),
    },
}
# The last is for a robot with a sprayer, since stored statuses have no room for another field.
_TYPES = [*_FIELDS.items(), (Status, _FIELDS[Status] | {"is_armed": _mapped(_fixed(1), int, bool)})]


def scope_of(record: Record) -> int:
    return record.session if isinstance(record, Status) else record.run


def encode_scope(scope: int) -> bytes:
    """Says whose the next records are. A packet begins in its session's scope."""
    return _with_scope(scope).to_bytes()


def encode(record: Record, scope: int | None = None) -> bytes:
    """Given the `scope` that holds before it, it is led by its own where that differs."""
    own_scope, number = scope_of(record), list(_FIELDS).index(type(record)) + 1
    if isinstance(record, Status) and record.is_armed is not None:
        number = len(_TYPES)
    if number > _SHORT_TYPES:
        to = _with_scope(own_scope, number - _SHORT_TYPES)
    else:
        to = BitWriter() if scope in (None, own_scope) else _with_scope(own_scope)
        to.fixed(number, _TYPE_BITS)
    for name, code in _TYPES[number - 1][1].items():
        code.write(to, getattr(record, name))
    if isinstance(record, Block):
        _write_cells(to, record)
    return to.to_bytes()


def decode(data: bytes, scope: int) -> Iterator[Record]:
    """Raises ValueError."""
    of = BitReader(data)
    while of.has_more:
        if (number := of.fixed(_TYPE_BITS)) == _SCOPE:
            scope = of.fixed(32)
            if not (long_type := of.fixed(_LONG_TYPE_BITS)):
                continue
            if (number := _SHORT_TYPES + long_type) > len(_TYPES):
                raise ValueError("a record is of an unknown type")
        kind: Any = _TYPES[number - 1][0]
        fields = {name: code.read(of) for name, code in _TYPES[number - 1][1].items()}
        yield kind(scope, **fields, **(_read_cells(of) if kind is Block else {}))
        of.skip_to_next_byte()


def _with_scope(scope: int, long_type: int = 0) -> BitWriter:
    to = BitWriter()
    to.fixed(_SCOPE, _TYPE_BITS)
    to.fixed(scope, 32)
    to.fixed(long_type, _LONG_TYPE_BITS)
    return to


def _write_cells(to: BitWriter, block: Block) -> None:
    to.fixed(block.side.bit_length() - 1, 2)
    to.similar(block.seen.ravel())
    to.number(len(block.counts), 2)
    before = -1
    for kind, counts in sorted(block.counts.items()):
        to.number(kind - before - 1)
        to.similar(counts[block.seen > 0])
        before = kind


def _read_cells(of: BitReader) -> dict[str, Any]:
    side = 1 << of.fixed(2)
    seen = of.similar(side * side).reshape(side, side)
    counts, kind = {}, -1
    for _ in range(of.number(2)):
        kind += of.number() + 1
        counts[kind] = np.zeros_like(seen)
        counts[kind][seen > 0] = of.similar(int(np.count_nonzero(seen)))
    return {"seen": seen, "counts": counts}
