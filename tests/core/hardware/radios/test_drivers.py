"""What every driver does, over its simulated hardware."""

import time

import pytest

from weed_core.hardware.radios.base import RadioError
from weed_sim.radio.air import AirRadio

KINDS = ["sx127x", "rak3172", "rylr998"]
AWKWARD = b"\0\r\n+OK\r\n+READY\r\n,1,2\x08\x1b\x7f\xff\0"


@pytest.mark.parametrize("kinds", [*([kind] for kind in KINDS), ["sx127x", "rak3172"]], ids=str)
def test_any_bytes_go_both_ways(bench, kinds):
    first, second = bench.pair(*kinds)
    for sender, listener, payload in [
        (first, second, AWKWARD),
        (first, second, bytes(range(239))),
        (second, first, bytes(range(17, 256))),
        (second, first, b"\0"),
    ]:
        sender.send(payload)
        assert time.monotonic() >= bench.air.log[-1].end_s
        assert listener.receive(30).payload == payload
    assert first.receive(0) is second.receive(0.02) is None


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "choices",
    [
        {"region": "EU868", "frequency_mhz": 0},
        {"region": "EU868", "frequency_mhz": 869.525, "bandwidth_khz": 250, "power_dbm": 17},
        {"spreading_factor": 9, "power_dbm": 5},
    ],
)
def test_what_goes_on_the_air_is_what_was_planned(bench, kind, choices):
    hardware = bench.fit(kind)
    bench.open(hardware, **choices).send(b"twenty bytes of data")
    planned, (sent,) = bench.plan(hardware, **choices).profile, bench.air.log
    assert sent.profile.frequency_hz == pytest.approx(planned.frequency_hz, abs=62)
    assert sent.profile.power_dbm == planned.power_dbm
    assert sent.duration_s == planned.airtime_s(20)


@pytest.mark.parametrize("kind", KINDS)
def test_signal_strength_is_reported(bench, kind):
    sender, listener = bench.pair(kind)
    for bench.air.rssi_dbm, bench.air.snr_db in [(-60, 10), (-121, -10)]:
        sender.send(b"x")
        _, rssi_dbm, snr_db = listener.receive(30)
        assert (rssi_dbm, snr_db) == (pytest.approx(bench.air.rssi_dbm, abs=0.6), bench.air.snr_db)


@pytest.mark.parametrize("kind", KINDS)
def test_a_packet_that_waits_is_kept_through_sending(bench, kind):
    first, second = bench.pair(kind)
    first.send(b"question")
    second.send(b"something else")
    assert second.receive(30).payload == b"question"


@pytest.mark.parametrize("kind", KINDS)
def test_packets_that_fail_the_crc_are_dropped_and_disturb_nothing(bench, kind, monkeypatch):
    monkeypatch.setattr("weed_sim.radio.air._SHARE_CAUGHT_BY_CRC", 1.0)
    first, second = bench.pair(kind)
    bench.air.corruption = 1.0
    first.send(b"damaged")
    second.send(b"damaged too")
    assert first.receive(0.03) is second.receive(0) is None
    bench.air.corruption = 0.0
    first.send(b"whole")
    assert second.receive(30).payload == b"whole"


@pytest.mark.parametrize("kind", KINDS)
def test_a_payload_outside_the_plan_never_reaches_the_air(bench, kind):
    hardware = bench.fit(kind)
    radio = bench.open(hardware)
    for length in (0, bench.plan(hardware).max_payload + 1):
        with pytest.raises(ValueError, match="a packet holds 1 to"):
            radio.send(bytes(length))
    assert not bench.air.log


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("use", [lambda r: r.receive(30), lambda r: r.send(b"x")])
def test_a_restart_is_noticed_and_opening_again_mends_it(bench, kind, use):
    hardware = bench.fit(kind)
    radio, peer = bench.open(hardware), bench.open(bench.fit(kind))
    hardware.reset() if kind == "sx127x" else hardware.reboot()
    with pytest.raises(RadioError, match="power"):
        use(radio)
    assert not bench.air.log
    radio.close()
    radio = bench.open(hardware)
    peer.send(b"again")
    assert radio.receive(30).payload == b"again"


@pytest.mark.parametrize("kind", KINDS)
def test_waiting_takes_almost_no_processor_time(bench, kind):
    radio = bench.open(bench.fit(kind))
    before_s = time.thread_time()
    assert radio.receive(0.2) is None
    assert time.thread_time() - before_s < 0.05


@pytest.mark.parametrize("kind", KINDS)
def test_a_second_program_is_kept_off_the_radio(bench, kind):
    hardware = bench.fit(kind)
    radio = bench.open(hardware)
    with pytest.raises(RadioError, match="other program"):
        bench.open(hardware)
    radio.send(b"still ours")
    assert not bench.air.log[0].is_lost


@pytest.mark.parametrize("kind", ["sx127x", "rak3172"])
def test_the_longest_packet_of_an_sx127x_is_heard(bench, kind):
    sender, listener = bench.pair("sx127x", kind)
    sender.send(bytes(range(255)))
    assert listener.receive(30).payload == bytes(range(255))


def test_an_sx127x_optimises_for_a_low_rate_as_other_radios_do(bench):
    choices = {"region": "EU868", "frequency_mhz": 0, "spreading_factor": 11}
    chip = bench.fit("sx127x")
    listener = AirRadio(bench.air, bench.plan(chip, **choices).profile)
    bench.open(chip, **choices).send(b"x")
    assert listener.receive().payload == b"x"
