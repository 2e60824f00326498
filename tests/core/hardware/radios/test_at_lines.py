from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from weed_core.hardware.radios.at_lines import (
    MAX_LINE_BYTES,
    LineSplitter,
    from_line_safe,
    rak_packet,
    reyax_packet,
    to_line_safe,
)
from weed_core.hardware.radios.base import Reception

unhurried = settings(deadline=None, suppress_health_check=[HealthCheck.too_slow])
payloads = st.binary(min_size=1, max_size=239) | st.sampled_from([b"\r\n+OK\r\n", b",1,1", b"\0"])
receptions = st.builds(Reception, payloads, st.integers(-148, 0), st.integers(-20, 15))
strays = st.binary() | st.sampled_from(
    [b"+RCV=0,200,cut sho", b"+EVT:RXP2P:-80:9:AB", b"+", b"\xff" * 5000]
)


def rak_line(reception):
    payload, rssi, snr = reception
    return f"+EVT:RXP2P:{rssi}:{snr}:{payload.hex().upper()}\r\n".encode()


def reyax_line(reception):
    data = to_line_safe(reception.payload)
    return b"+RCV=0,%d,%s,%d,%d\r\n" % (len(data), data, *reception[1:])


@unhurried
@given(st.lists(st.tuples(strays, receptions), max_size=4), st.integers(1, 600))
@example([(b"+RCV=0,200,cut sho", Reception(bytes(181), -80, 9))], 600)
def test_every_packet_is_found_among_stray_bytes_however_the_stream_is_cut(parts, size):
    for write, read in ((rak_line, rak_packet), (reyax_line, reyax_packet)):
        stream = b"".join(stray + write(reception) for stray, reception in parts)
        splitter = LineSplitter()
        pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
        packets = [read(line) for piece in pieces for line in splitter.feed(piece)]
        assert list(filter(None, packets)) == [reception for _, reception in parts]


@unhurried
@given(payloads, st.integers(min_value=0))
def test_a_line_that_lost_a_byte_of_its_data_is_no_packet(payload, place):
    rak, reyax = (
        write(Reception(payload, -80, 9)).strip(b"\r\n") for write in (rak_line, reyax_line)
    )
    rak_cut = len(rak) - 1 - place % (2 * len(payload))
    reyax_cut = len(reyax) - len(b",-80,9") - 1 - place % len(payload)
    assert rak_packet(rak[:rak_cut] + rak[rak_cut + 1 :]) is None
    assert reyax_packet(reyax[:reyax_cut] + reyax[reyax_cut + 1 :]) is None


@unhurried
@given(payloads)
@example(b"\xff" * 239)
@example(bytes(239))
def test_line_safety_costs_exactly_one_byte(payload):
    data = to_line_safe(payload)
    assert len(data) == len(payload) + 1
    assert not set(data) & set(b"\0\r\n")
    assert from_line_safe(data) == payload


@unhurried
@given(st.binary(max_size=240))
def test_any_data_either_decodes_exactly_or_is_passed_on(data):
    payload = from_line_safe(data)
    assert payload == data or to_line_safe(payload) == data


def test_a_line_without_end_is_not_kept():
    splitter = LineSplitter()
    assert not any(splitter.feed(b"x" * 4096) for _ in range(100))
    assert splitter.feed(b"OK\r\n") == [b"x" * (MAX_LINE_BYTES - 2) + b"OK"]


def test_a_packet_from_another_program_is_cut_by_its_length():
    assert reyax_packet(b"+RCV=50,7,a,-1,2\xff,-99,40") == (b"a,-1,2\xff", -99, 40)
