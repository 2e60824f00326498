from collections import Counter
from dataclasses import replace

import pytest

from weed_core.hardware.radios.base import Profile
from weed_sim.radio.air import Air, AirRadio

PROFILE = Profile(868_100_000, 7, 125, 14)
PACKET = bytes(range(38))
AIRTIME_S = 0.082176


class World:
    def __init__(self, **faults):
        self.now_s = 0.0
        self.air = Air(clock_s=lambda: self.now_s, **faults)
        self.a, self.b, self.c = (AirRadio(self.air, PROFILE, name) for name in "abc")

    def heard(self, radio, after_s=1.0):
        self.now_s += after_s
        return [reception.payload for reception in iter(radio.receive, None)]


def test_a_packet_arrives_when_it_ends_at_all_but_its_sender():
    world = World()
    world.a.send(PACKET)
    assert world.heard(world.b, AIRTIME_S - 1e-4) == []
    assert world.heard(world.b, 2e-4) == world.heard(world.c) == [PACKET]
    assert world.heard(world.a) == []
    (sent,) = world.air.log
    assert (sent.sender, sent.start_s, sent.duration_s) == ("a", 0, pytest.approx(AIRTIME_S))


@pytest.mark.parametrize(("gap_s", "count"), [(0, 0), (AIRTIME_S - 1e-4, 0), (AIRTIME_S + 1e-4, 2)])
def test_packets_that_overlap_are_both_lost(gap_s, count):
    world = World()
    world.a.send(PACKET)
    world.now_s += gap_s
    world.b.send(PACKET)
    assert len(world.heard(world.c)) == count
    assert len(world.heard(world.a)) == len(world.heard(world.b)) == count / 2


def test_one_radio_sends_its_packets_one_after_another():
    world = World()
    world.a.send(b"one")
    world.a.send(b"two")
    assert world.heard(world.b) == [b"one", b"two"]
    assert world.air.log[1].start_s == world.air.log[0].end_s


@pytest.mark.parametrize(
    "other", [{"frequency_hz": 868_300_000}, {"spreading_factor": 8}, {"bandwidth_khz": 250}]
)
def test_another_channel_neither_hears_nor_disturbs(other):
    world = World()
    sender, listener = (AirRadio(world.air, replace(PROFILE, **other)) for _ in range(2))
    world.a.send(b"ours")
    sender.send(b"theirs")
    assert (world.heard(world.b), world.heard(listener)) == ([b"ours"], [b"theirs"])


def test_only_those_who_listen_throughout_hear():
    world = World()
    world.a.send(PACKET)
    world.now_s += 0.01
    late = AirRadio(world.air, PROFILE)
    world.b.close()
    assert [len(world.heard(radio)) for radio in (late, world.b, world.c)] == [0, 0, 1]


def test_an_outage_takes_every_packet_that_it_touches():
    world = World()
    for payload, lasts_s, is_down in [(b"1", 1, False), (b"2", 0.01, True), (b"3", 0.01, False)]:
        world.a.send(payload)
        world.now_s += lasts_s
        world.air.is_down = is_down
        world.now_s += 1
    world.a.send(b"4")
    assert world.heard(world.b) == [b"1", b"4"]


def thousand_packets(**faults):
    world = World(**faults)
    for _ in range(1000):
        world.a.send(PACKET)
    return world.heard(world.b, 100)


def test_faults_come_at_their_rates_and_the_seed_fixes_them():
    assert 650 < len(thousand_packets(loss=0.3)) < 750
    assert 1230 < len(thousand_packets(repeats=0.2)) < 1370
    heard = thousand_packets(corruption=0.4)
    kinds = Counter("good" if p == PACKET else len(p) == len(PACKET) for p in heard)
    assert 550 < kinds["good"] < 650
    assert 60 < kinds[True] < 140 and 60 < kinds[False] < 140
    assert heard == thousand_packets(corruption=0.4) != thousand_packets(corruption=0.4, seed=1)
