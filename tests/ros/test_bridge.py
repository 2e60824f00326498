"""From the firmware's own code and the camera to the station's database and page."""

import re
import sys
from collections import Counter
from contextlib import ExitStack

import pytest
from sqlalchemy import select

from tests.support.browser import chromium, open_page, wait_until_drawn
from tests.support.command import WEEDSCOUT, weedscout
from tests.support.data import ROOT
from tests.support.graph import Process
from tests.support.link import station_totals
from weed_core.common.journal import read_journal
from weed_core.runs.folders import run_id
from weed_core.runs.reading import read_description
from weed_core.telemetry.records import Fault
from weed_sim.board import SimulatedBoard
from weed_sim.radio.air import Air
from weed_sim.radio.rak3172 import Rak3172
from weed_sim.radio.rylr998 import Rylr998
from weed_station import schema
from weed_station.database import open_database

pytestmark = pytest.mark.ros
# The band that allows a packet every few seconds.
CHANNEL = {"region": "EU868", "frequency_mhz": 869.525}


class Farm:
    def __init__(self, graph, folder, stack):
        self.air, self.folder, self._graph, self._stack = Air(), folder, graph, stack
        self.board = stack.enter_context(SimulatedBoard(ROOT / "firmware", folder / "board"))
        self._database = ["--database", folder / "station.db"]
        weedscout("station", "add-robot", "Rover", "--out", folder / "key", *self._database)
        self.engine = open_database(folder / "station.db")
        stack.callback(self.engine.dispose)

    def fit_modems(self, kind):
        return [
            self._stack.enter_context(kind(self.air, self.folder / n)) for n in ("robot", "station")
        ]

    def start_station(self, radio):
        options = ["--radio", radio, "--radio-port", self.folder / "station", "--port", "0"]
        for name, value in CHANNEL.items():
            options += [f"--{name.replace('_', '-')}", str(value)]
        self._graph.processes.append(Process([WEEDSCOUT, "station", *self._database, *options]))
        self.station = self._graph.processes[-1]
        return self._graph.wait_until(lambda: re.search(r"http://\S+", self.station.log))[0]

    def start(self, name, radio, **more):
        files = {
            "radio_port": "robot",
            "board_port": "board",
            "key_file": "key",
            "outbox_dir": "out",
        }
        paths = {parameter: self.folder / file for parameter, file in files.items()}
        return self._graph.start(name, radio=radio, **CHANNEL, **paths, **more)

    def rows(self, table):
        with self.engine.connect() as connection:
            return connection.execute(select(table)).all()

    def has_totals_of(self, run):
        lines = filter(None, read_journal(run / "survey.jsonl"))
        plants = [line for line in lines if line["type"] == "plant" and "is_repeat" not in line]
        counts = Counter((plant["label"], plant["role"]) for plant in plants)
        return counts == station_totals(self.engine, run_id(read_description(run, [])))


@pytest.fixture
def farm(graph, tmp_path):
    with ExitStack() as stack:
        yield Farm(graph, tmp_path, stack)


@pytest.mark.parametrize("radio", ["sx127x", "rak3172", "rylr998"])
def test_readings_and_weeds_reach_the_page(graph, farm, tmp_path, radio, drive_bag, drawn_model):
    from weed_msgs.msg import LinkStatus

    weather = farm.board.weather
    weather.temperature_c, weather.humidity, weather.illuminance_lx = -3.5, 0.81, 100_000
    links, wrapper = graph.listen(LinkStatus, "lora/status"), []
    if radio == "sx127x":
        wrapper = [sys.executable, "-m", "tests.support.on_a_pi", tmp_path / "station"]
    else:
        farm.fit_modems(Rak3172 if radio == "rak3172" else Rylr998)
    url = farm.start_station("rak3172" if radio == "sx127x" else radio)
    drive = {"source": drive_bag, "model": drawn_model, "speed": 0.4, "run_dir": tmp_path / "run"}
    robot = farm.start("robot", radio, wrapper=wrapper, **drive)
    graph.wait_until(robot.ended, timeout_s=120)

    assert robot.child.returncode == 0
    graph.wait_until(lambda: any(s.faults & Fault.STOPPED for s in farm.rows(schema.statuses)))
    assert farm.has_totals_of(tmp_path / "run")
    assert links[-1].acknowledged
    assert 0 < links[-1].airtime_used_s < links[-1].airtime_allowed_s == 360
    last = max(farm.rows(schema.statuses), key=lambda status: status.number)
    assert (last.temperature_c, last.humidity) == (-3.5, 0.81)
    assert last.illuminance_lx == pytest.approx(100_000, rel=0.005)
    assert (last.latitude, last.longitude) == pytest.approx((51.99, 5.66), abs=1e-3)
    assert farm.rows(schema.blocks)
    totals = station_totals(farm.engine, farm.rows(schema.runs)[0].run)
    (label, _), count = max(totals.items(), key=lambda total: total[1])
    with chromium() as browser, open_page(browser, url) as page:
        wait_until_drawn(page)
        assert re.search(rf"{label}\D+{count}\b", page.inner_text("#totals"))
        assert page.inner_text(".robot .state") == "Stopped"
        assert re.search(r"[-\N{MINUS SIGN}]3\.5", page.inner_text("#robots"))
        assert page.is_visible("canvas")


def test_killing_either_end_on_a_bad_channel_loses_nothing(
    graph, farm, tmp_path, drive_bag, drawn_model
):
    from weed_msgs.msg import Plant

    farm.air.loss, farm.air.repeats, farm.air.corruption = 0.3, 0.2, 0.1
    farm.fit_modems(Rak3172)
    farm.start_station("rak3172")
    plants = graph.listen(Plant, "weeds/plants")
    drive = {"source": drive_bag, "model": drawn_model, "speed": 0.3, "run_dir": tmp_path / "run"}
    robot = farm.start("robot", "rak3172", loop=True, **drive)
    graph.wait_until(lambda: farm.rows(schema.totals))
    farm.station.child.kill()
    found = len(plants)
    graph.wait_until(lambda: len(plants) > found + 5)
    robot.child.kill()
    assert not farm.has_totals_of(tmp_path / "run")

    robot.child.wait()
    farm.start_station("rak3172")
    farm.start("bridge", "rak3172")
    graph.wait_until(lambda: farm.has_totals_of(tmp_path / "run"), timeout_s=100)
    numbers = [status.number for status in farm.rows(schema.statuses)]
    assert len(numbers) == len(set(numbers)) > 1


def test_devices_may_come_and_go_and_a_failed_sensor_is_not_zero(graph, farm, status):
    from sensor_msgs.msg import Illuminance, RelativeHumidity

    humidity = graph.listen(RelativeHumidity, "sensors/humidity")
    light = graph.listen(Illuminance, "sensors/illuminance")
    farm.board.light.chip = None
    farm.board.usb.unplug()
    bridge = farm.start("bridge", "rak3172")
    status("/bridge", lambda s: s["level"] == 1 and s["message"].count("not connected") == 2)
    farm.board.usb.plug_in()
    farm.fit_modems(Rak3172)
    farm.start_station("rak3172")
    status("/bridge", lambda s: "not connected" not in s["message"] and "light" in s["message"])
    first, *_ = graph.wait_until(lambda: farm.rows(schema.statuses))
    assert graph.wait_until(lambda: humidity)[0].relative_humidity == pytest.approx(0.55, abs=1e-3)
    assert not light
    assert first.illuminance_lx is None
    assert Fault.BLIND | Fault.NOT_COUNTING | Fault.NO_SENSORS in Fault(first.faults)
    assert bridge.interrupt() == 0


@pytest.mark.parametrize(("unset", "cause"), [("region", "region"), ("key_file", "needs key_file")])
def test_nothing_transmits_without_a_region_and_a_key(graph, tmp_path, unset, cause):
    (tmp_path / "key").write_text("ab" * 32)
    chosen = {"region": "EU868", "key_file": tmp_path / "key", unset: ""}
    with Rak3172(air := Air(), tmp_path / "radio"):
        bridge = graph.start("bridge", radio="rak3172", radio_port=tmp_path / "radio", **chosen)
        graph.wait_until(bridge.ended)
    assert cause in bridge.log
    assert "Traceback" not in bridge.log
    assert not air.log


def test_a_robot_that_fails_does_not_say_that_it_was_stopped(graph, farm, tmp_path):
    farm.fit_modems(Rak3172)
    farm.start_station("rak3172")
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "1.png").write_text("not a photo")
    farm.start("robot", "rak3172", source=tmp_path / "photos")
    graph.wait_until(lambda: any(s.faults & Fault.FAILED for s in farm.rows(schema.statuses)))
    assert not any(status.faults & Fault.STOPPED for status in farm.rows(schema.statuses))
