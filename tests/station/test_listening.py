from contextlib import closing
from itertools import count

import pytest

from tests.station.stored import TOP
from weed_core.hardware.radios.base import RadioError, Reception
from weed_core.hardware.radios.opening import plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.telemetry.codec import encode
from weed_core.telemetry.packets import Uplink, seal, unseal_ack
from weed_core.telemetry.records import Total
from weed_core.telemetry.transceiver import Transceiver
from weed_station import database, listening
from weed_station.listening import Listener, airtime_folder


class Rig:
    """A listener, and its radio."""

    def __init__(self, station, folder):
        self.now_s, self.is_unplugged = 0.0, False
        self._key, self._counters, self._waiting, self._sent = station.key, count(), [], []
        transceiver = Transceiver(plan_for(RadioSettings(region="EU868")), lambda: self, folder)
        self.listener = Listener(transceiver, station.database, lambda: self.now_s)

    def send(self, payload):
        self._sent.append(payload)

    def receive(self, timeout_s):
        if self.is_unplugged:
            raise RadioError("the modem is unplugged")
        return Reception(self._waiting.pop(), -90, 5) if self._waiting else None

    def close(self):
        pass

    def is_acknowledged(self, record):
        counter = next(self._counters)
        self._waiting.append(seal(self._key, Uplink(TOP, counter, encode(record))))
        for _ in range(2):
            self.listener.step()
        return any(unseal_ack(self._key, TOP, ack).counter == counter for ack in self._sent)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("weed_core.telemetry.receiver.TURNAROUND_S", 0)
    monkeypatch.setattr(listening, "STEP_S", 0)
    monkeypatch.setattr(database, "WAIT_S", 0.05)


@pytest.fixture
def rig(station, tmp_path):
    rig = Rig(station, tmp_path)
    with closing(rig.listener):
        yield rig


def test_during_an_import_a_packet_is_not_acknowledged_and_its_repeat_is(station, rig, caplog):
    with database.writing(station.engine):
        assert not rig.is_acknowledged(Total(TOP, 1, 5))
    assert "lock" in rig.listener.fault()

    assert rig.is_acknowledged(Total(TOP, 1, 5))
    assert (rig.listener.fault(), station.values("totals", "count")) == ("", [5])
    assert [text.split(":")[0] for text in caplog.messages] == ["Not receiving", "Receiving again."]


@pytest.mark.parametrize("location", ["postgresql"], indirect=True)
def test_it_outlasts_a_restart_of_the_server(station, rig, postgres):
    postgres.stop()
    try:
        assert not rig.is_acknowledged(Total(TOP, 1, 5))
        assert "cannot use the database" in rig.listener.fault()
    finally:
        postgres.start()
    assert rig.is_acknowledged(Total(TOP, 1, 6))
    assert station.values("totals", "count") == [6]


def test_a_bug_an_unplugged_radio_and_a_hang_all_show(rig, monkeypatch, caplog):
    with monkeypatch.context() as broken:
        broken.setattr("weed_station.store.store_records", None)
        assert not rig.is_acknowledged(Total(TOP, 1, 5))
    assert rig.listener.fault() == "the receiver failed (TypeError)"
    assert "Traceback" in caplog.text

    rig.now_s += 200
    assert "stuck" in rig.listener.fault()
    rig.listener.step()
    assert rig.listener.fault() == ""

    rig.is_unplugged = True
    rig.listener.step()
    assert rig.listener.fault() == "the modem is unplugged"


def test_the_airtime_is_kept_in_a_lasting_place(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    name = {"sqlite": "station", "postgresql": "weedscout-station"}[engine.name]
    assert airtime_folder(engine) == tmp_path / name
