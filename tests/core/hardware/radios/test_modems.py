from contextlib import closing

import pytest

from weed_core.hardware.radios import at_modem
from weed_core.hardware.radios.base import RadioError
from weed_core.hardware.radios.opening import open_radio, plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.hardware.serial_port import SerialPort
from weed_sim.terminal import Terminal

both = pytest.mark.parametrize("kind", ["rak3172", "rylr998"])


@both
def test_flash_is_written_only_on_change(bench, kind):
    modem = bench.fit(kind)
    bench.open(modem).close()
    writes = modem.flash_writes
    bench.open(modem).close()
    modem.reboot()
    bench.open(modem).close()
    assert modem.flash_writes == writes > 0
    bench.open(modem, spreading_factor=8)
    assert modem.flash_writes == writes + 1


@both
def test_a_modem_still_hears_after_only_its_power_has_changed(bench, kind):
    modem = bench.fit(kind)
    bench.open(modem).close()
    radio = bench.open(modem, power_dbm=10)
    bench.open(bench.fit(kind)).send(b"heard")
    assert radio.receive(30).payload == b"heard"


@pytest.mark.parametrize(
    ("kind", "left"),
    [
        ("rak3172", {"NWM": "2", "SYNCWORD": "3444", "IQINVER": "1", "ENCRY": "1", "CAD": "1"}),
        ("rylr998", {"NETWORKID": "6", "PARAMETER": "11,9,4,12"}),
    ],
)
def test_settings_left_by_another_use_are_put_right(bench, kind, left):
    modem = bench.fit(kind)
    modem.flash.update(left)
    modem.reboot()
    radio, peer = bench.open(modem), bench.open(bench.fit(kind))
    radio.send(b"heard")
    assert peer.receive(30).payload == b"heard"


@pytest.mark.parametrize(
    ("kind", "half"), [("rak3172", b"AT+PSEND=0102"), ("rylr998", b"AT+SEND=0,5,whole")]
)
def test_half_a_command_from_a_killed_program_is_never_sent(bench, kind, half):
    modem = bench.fit(kind)
    bench.open(modem).close()
    with closing(SerialPort(modem.port)) as port:
        port.write(half)
    bench.open(modem).send(b"ours")
    assert len(bench.air.log) == 1


@both
def test_a_restart_whose_greeting_is_lost_is_noticed_too(bench, kind, monkeypatch):
    monkeypatch.setattr(at_modem, "CHECK_EVERY_S", 0.02)
    modem = bench.fit(kind)
    radio = bench.open(modem)
    assert radio.receive(0.07) is None
    modem.reboot(is_heard=False)
    for use in (lambda: radio.receive(30), lambda: radio.send(b"on the wrong channel")):
        with pytest.raises(RadioError, match="has lost its settings"):
            use()
    assert not bench.air.log


@both
def test_a_modem_that_hangs_is_noticed_by_someone_who_only_listens(bench, kind, monkeypatch):
    modem = bench.fit(kind)
    radio = bench.open(modem)
    monkeypatch.setattr(at_modem, "CHECK_EVERY_S", 0.02)
    monkeypatch.setattr(at_modem, "ANSWER_S", 0.05)
    modem.is_hung = True
    with pytest.raises(RadioError, match="does not answer"):
        radio.receive(30)


@both
def test_a_modem_can_be_unplugged_and_plugged_in_again(bench, kind):
    modem = bench.fit(kind)
    radio = bench.open(modem)
    modem.unplug()
    with pytest.raises(RadioError, match="was disconnected"):
        radio.receive(30)
    radio.close()
    with pytest.raises(RadioError, match="is not connected"):
        bench.open(modem)
    modem.plug_in()
    radio = bench.open(modem)
    bench.open(bench.fit(kind)).send(b"back")
    assert radio.receive(30).payload == b"back"


@both
def test_packets_come_in_order_and_repeats_are_passed_on(bench, kind):
    sender, listener = bench.pair(kind)
    sender.send(b"1")
    bench.air.repeats = 1.0
    sender.send(b"2")
    assert [listener.receive(30).payload for _ in range(3)] == [b"1", b"2", b"2"]


def test_a_refusal_is_reported_in_the_modems_words(bench, monkeypatch):
    monkeypatch.setattr("weed_core.hardware.radios.rak3172._BANDWIDTH_CODES", {500: 99})
    with pytest.raises(RadioError, match=r"refused AT\+P2P=903000000:7:99.*: AT_PARAM_ERROR"):
        bench.open(bench.fit("rak3172"))


@both
def test_a_port_with_something_else_on_it_is_named_and_let_go(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(at_modem, "ANSWER_S", 0.05)
    monkeypatch.setattr(at_modem, "_GREET_EVERY_S", 0.02)
    with Terminal(tmp_path / "board") as other:
        settings = RadioSettings(kind, str(other.path), "EU868")
        with pytest.raises(RadioError, match="board does not answer: check radio_port"):
            open_radio(settings, plan_for(settings))
        SerialPort(other.path).close()
