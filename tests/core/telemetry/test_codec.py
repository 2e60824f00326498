import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from weed_core.telemetry.codec import decode, encode, encode_scope, scope_of
from weed_core.telemetry.records import (
    Alert,
    AlertBacklog,
    Block,
    Fault,
    Grid,
    Run,
    RunState,
    Species,
    Status,
    Total,
)

scopes, counts, kinds = st.integers(0, 2**32 - 1), st.integers(0, 2**31), st.integers(0, 500)
positions = st.tuples(
    st.integers(-90_000_000, 90_000_000).map(lambda n: n / 1e6),
    st.integers(-180_000_000, 179_999_999).map(lambda n: n / 1e6),
)


def steps(low, high, per_unit):
    return st.none() | st.integers(low * per_unit, high * per_unit).map(lambda n: n / per_unit)


@st.composite
def blocks(draw):
    side = draw(st.sampled_from([1, 2, 4, 8]))
    planes = arrays(np.int64, (side, side), elements=st.integers(0, 9) | st.integers(0, 10**6))
    seen = draw(planes)
    listed = draw(st.sets(kinds, max_size=4 * int(seen.any())))
    places = draw(st.tuples(*[st.integers(-(10**6), 10**6)] * 2))
    weeds = {kind: draw(planes) * (seen > 0) for kind in listed}
    return Block(draw(scopes), *places, draw(counts), seen, weeds)


faults, maybe_position = st.integers(0, 127).map(Fault), st.none() | positions
readings = steps(-45, 130, 10), steps(0, 1, 1000), st.none(), steps(-40, 150, 1)
free_mb = st.none() | st.integers(0, 10**7).map(lambda n: 10 * n)
armed = st.none() | st.booleans()
roles = st.sampled_from(["crop", "weed", "unknown", "suspected"])
records = st.one_of(
    st.builds(
        Status, scopes, counts, counts, counts, faults, maybe_position, *readings, free_mb, armed
    ),
    st.builds(Run, scopes, counts, st.booleans()),
    st.builds(Grid, scopes, positions, st.sampled_from([8, 16, 32])),
    st.builds(Species, scopes, kinds, st.text(max_size=15), roles),
    st.builds(Total, scopes, kinds, counts),
    st.builds(Alert, scopes, counts, kinds, counts, counts, st.just(0.37), maybe_position),
    st.builds(RunState, scopes, counts, counts, counts),
    st.builds(AlertBacklog, scopes, kinds, counts, counts, maybe_position, counts),
    blocks(),
)


def plain(record):
    if isinstance(record, Block):
        weeds = {kind: plane.tolist() for kind, plane in record.counts.items()}
        return vars(record) | {"seen": record.seen.tolist(), "counts": weeds}
    return record


@given(st.lists(records, max_size=5))
def test_records_survive_a_round_trip(sent):
    data = b"".join(map(encode, sent, [0, *map(scope_of, sent)]))
    assert list(map(plain, decode(data, 0))) == list(map(plain, sent))


@given(st.binary(max_size=255))
def test_any_bytes_give_records_or_a_value_error(data):
    try:
        found = list(decode(data, 0))
    except ValueError:
        return
    assert list(
        map(plain, decode(b"".join(encode_scope(scope_of(r)) + encode(r) for r in found), 0))
    ) == list(map(plain, found))


@given(records, st.data())
def test_a_record_that_is_cut_short_is_refused(record, data):
    whole = encode(record)
    with pytest.raises(ValueError):
        list(decode(whole[: data.draw(st.integers(1, len(whole) - 1))], 0))


@given(st.floats(0, 200_000))
def test_light_is_kept_to_a_third_of_a_percent(lux):
    (status,) = decode(encode(Status(0, 1, 0, 60, Fault(0), illuminance_lx=lux)), 0)
    assert status.illuminance_lx == pytest.approx(lux, rel=0.003, abs=0.1)


def test_a_missing_reading_is_not_zero():
    (status,) = decode(encode(Status(0, 1, 0, 60, Fault(0), temperature_c=0.0)), 0)
    assert (status.temperature_c, status.humidity, status.position) == (0, None, None)


def test_a_long_name_is_cut_between_letters():
    (species,) = decode(encode(Species(1, 1, "a" + "藜" * 30, "weed")), 1)
    assert species.label == "a" + "藜" * 19


def test_stored_bytes_of_version_1_keep_their_meaning():
    assert list(decode(bytes.fromhex("00000000e0b4545c00d0ebe5a9af0f904ef9e540"), 0)) == [
        Total(7, 2, 70_000),
        Alert(7, 3, 2, 1, 12, 0.9, (-33.5, 151.25)),
    ]
