from types import SimpleNamespace

import pytest

from weed_core.common.errors import WeedscoutError
from weed_core.common.topics import SENSORS
from weed_core.hardware.radios.settings import RadioSettings
from weed_core.telemetry.records import Fault
from weed_core.telemetry.robot import LinkSettings, RobotLink
from weed_core.telemetry.vitals import AlarmSettings, Vitals

MAPPING = {"frames": "9", "blind": "0", "on_earth": "1", "saving": "1"}


@pytest.fixture
def clock():
    return SimpleNamespace(now_s=0.0)


def working(tmp_path, clock, **settings):
    vitals = Vitals(AlarmSettings(**settings), True, lambda: clock.now_s, tmp_path)
    for topic, value in zip(SENSORS, (0.0, 0.5, 900.0), strict=True):
        vitals.note_reading(topic, value)
    vitals.note_position((52.0, 5.0))
    for node in ("camera", *["mapper"] * 5):
        vitals.note_report(node, 0, MAPPING)
    return vitals


def test_what_falls_silent_is_a_fault_and_not_its_last_value(tmp_path, clock):
    vitals = working(tmp_path, clock)
    status = vitals.status()
    assert (status.faults, status.temperature_c, status.position) == (0, 0.0, (52, 5))
    clock.now_s = 11
    status = vitals.status()
    assert status.faults == Fault.BLIND | Fault.NOT_COUNTING | Fault.NO_SENSORS
    assert (status.temperature_c, status.position) == (None, None)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"blind": "1"}, Fault.BLIND),
        ({"on_earth": "0"}, Fault.NOT_MAPPING),
        ({"saving": "0"}, Fault.NOT_COUNTING),
    ],
)
def test_the_mappers_trouble_counts_once_it_lasts(tmp_path, clock, change, fault):
    vitals, found = working(tmp_path, clock), []
    for _ in range(3):
        vitals.note_report("mapper", 1, MAPPING | change)
        found.append(vitals.status().faults)
    assert found == [0, 0, fault]


def test_heat_and_a_full_disk(tmp_path, clock):
    for number, (kind, text) in enumerate([("cpu", "81500\n"), ("PMIC-Die", "100000"), ("cv", "")]):
        (zone := tmp_path / f"thermal_zone{number}").mkdir()
        (zone / "type").write_text(kind)
        (zone / "temp").write_text(text)
    vitals = working(tmp_path, clock, nearly_full_mb=1e9)
    vitals.folders["run"] = tmp_path
    status = vitals.status()
    assert (status.faults, status.processor_c) == (Fault.OVERHEATED | Fault.NEARLY_FULL, 81.5)


@pytest.mark.parametrize(
    ("radio", "cause"),
    [
        ({}, "region"),
        ({"region": "EU868"}, "needs key_file"),
        ({"region": "EU868", "frequency_mhz": 864.0, "spreading_factor": 12}, "too little airtime"),
    ],
)
def test_a_link_that_may_not_or_cannot_work_is_refused(tmp_path, clock, radio, cause):
    with pytest.raises(WeedscoutError, match=cause):
        RobotLink(RadioSettings("rak3172", **radio), LinkSettings(), working(tmp_path, clock))


def test_a_sprayer_counts_as_armed_until_it_says_otherwise(tmp_path, clock):
    vitals = working(tmp_path, clock)
    assert vitals.status().is_armed is None
    vitals.note_report("sprayer", 0, {"armed": "1"})
    clock.now_s = 60
    assert vitals.status().is_armed is True
    vitals.note_report("sprayer", 0, {"armed": "0"})
    assert vitals.status().is_armed is False
