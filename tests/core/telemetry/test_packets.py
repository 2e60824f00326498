import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.link import World
from weed_core.common.errors import WeedscoutError
from weed_core.telemetry import packets
from weed_core.telemetry.keys import key_text, read_key
from weed_core.telemetry.packets import RefusedError, Uplink, holds, seal, unseal, with_packet
from weed_core.telemetry.store import ReplayWindow
from weed_sim.radio.air import AirRadio
from weed_station import schema

KEYS = {"one": bytes(range(32)), "two": bytes(range(1, 33))}
uplinks = st.builds(Uplink, *[st.integers(0, 2**32 - 1)] * 2, st.binary(max_size=230))


@given(uplinks)
def test_a_packet_opens_with_its_robots_key_alone(uplink):
    packet = seal(KEYS["two"], uplink)
    assert unseal(KEYS, packet) == ("two", uplink)
    with pytest.raises(RefusedError):
        unseal({"one": KEYS["one"]}, packet)


@given(uplinks, st.data())
def test_a_flipped_bit_or_a_cut_is_refused(uplink, data):
    packet = bytearray(seal(KEYS["one"], uplink))
    place = data.draw(st.integers(0, len(packet) - 1))
    packet[place] ^= 1 << data.draw(st.integers(0, 7))
    for damaged in (packet, packet[:place]):
        with pytest.raises(RefusedError):
            unseal(KEYS, bytes(damaged))


def test_the_content_cannot_be_read_on_the_air():
    first, second = (seal(KEYS["one"], Uplink(1, n, b"Ragweed" * 9)) for n in (1, 2))
    assert b"Ragweed" not in first
    assert sum(a == b for a, b in zip(first, second, strict=True)) < 6


def test_an_answer_is_for_one_key_and_one_session():
    answer = packets.seal_ack(KEYS["one"], 5, ReplayWindow(9, 3))
    assert packets.unseal_ack(KEYS["one"], 5, answer) == (9, 3)
    assert packets.unseal_ack(KEYS["one"], 6, answer) is None
    assert packets.unseal_ack(KEYS["two"], 5, answer) is None


@given(st.sets(st.integers(1, 60), min_size=1))
def test_a_window_tells_exactly_which_of_the_last_packets_arrived(arrived):
    window = None
    for counter in sorted(arrived):
        window = with_packet(window, counter)
    told = {counter for counter in range(70) if holds(window, counter)}
    assert told == {counter for counter in arrived if counter >= max(arrived) - 16}


def test_the_station_counts_what_it_refuses_and_answers_none_of_it(tmp_path):
    world = World(tmp_path)
    robot = world.add_robot()
    world.run_for(5)
    robot.kill()
    world.kill_station()
    world.start_station()
    world.run_for(1)
    genuine, stranger = world.air.log[0].payload, AirRadio(world.air, world.plan.profile)
    cut, forged = [genuine[:10], genuine[:-1]], seal(KEYS["one"], Uplink(1, 99, b""))
    for packet in (genuine, genuine, *cut, forged, seal(robot.key, Uplink(1, 99, b"\xff"))):
        stranger.send(packet)
        world.run_for(2)
    world.store.save_refusals()
    refused = {row.reason: row._mapping["count"] for row in world.rows(schema.refusals)}
    assert refused == {"replayed": 2, "truncated": 1, "forged": 2, "unreadable": 1}
    assert len(world.rows(schema.statuses)) == 1
    assert [sent.sender for sent in world.air.log].count("station") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_file_is_read_as_editors_save_it(tmp_path, encoding):
    text = f"\n {key_text(KEYS['one']).upper()}\n"
    (tmp_path / "key").write_text(text, encoding=encoding, newline="\r\n")
    assert read_key(tmp_path / "key") == KEYS["one"]


@pytest.mark.parametrize("text", ["", "abcd", "z" * 64, "- a"])
def test_a_file_that_is_no_key_is_named(tmp_path, text):
    (tmp_path / "key").write_text(text)
    with pytest.raises(WeedscoutError, match=r"key file .*64 hexadecimal digits"):
        read_key(tmp_path / "key")
