import math

import pytest

from weed_core.telemetry.keys import new_key
from weed_core.telemetry.packets import RefusedError, Uplink, seal, unseal
from weed_core.telemetry.records import Fault, Total
from weed_core.telemetry.store import Refusal
from weed_station.web.health import FAULT_WORDS
from weed_station.web.silence import Silences


@pytest.fixture
def ant(ask):
    def ant():
        robot = ask("now")["robots"][0]
        return " ".join([robot["state"], *robot["alarms"]])

    return ant


def test_only_a_recent_status_is_healthy(farm, ant):
    assert ant().startswith("alarm Never heard")
    farm.hear(Total(1, 1, 1))
    assert ant().startswith("alarm No status")
    farm.hear(farm.status())
    farm.now_s += 130
    assert ant() == "healthy"
    farm.now_s += 130
    assert ant() == "alarm Silent: nothing heard for 4 minutes."
    farm.hear(Total(1, 1, 2))
    assert ant().startswith("alarm No status")
    farm.hear(farm.status(age_s=3600))
    assert ant().startswith("alarm No status")
    farm.hear(farm.status())
    farm.hear(Total(1, 1, 3), session=2)
    assert ant().startswith("alarm No status")
    farm.database.set_key("Ant", None)
    assert ant() == "retired"


def test_every_fault_has_words_and_outlasts_a_stop(farm, ant):
    for fault in set(Fault) - {Fault.STOPPED}:
        farm.hear(farm.status(fault))
        assert ant() == f"alarm {FAULT_WORDS[fault]}"
    farm.hear(farm.status(Fault(256)))
    assert ant().startswith("alarm A fault that this station does not know")
    farm.hear(farm.status(Fault.OVERHEATED), farm.status(Fault.STOPPED | Fault.NEARLY_FULL))
    farm.now_s += 86400
    assert ant().startswith("stopped Overheated") and "Nearly full" in ant()
    farm.hear(farm.status(Fault.STOPPED, session=2), session=2)
    assert ant() == "stopped"


def test_a_clock_that_steps_back_hides_no_silence(farm, ant):
    farm.hear(farm.status())
    farm.now_s += 1000
    assert ant().startswith("alarm Silent")
    for step_s in (-990, -3600, 3600):
        farm.now_s += step_s
        assert ant().startswith("alarm Silent")
    farm.hear(farm.status())
    assert ant() == "healthy"


@pytest.mark.parametrize(("clock_s", "silent_s"), [(1500, 490), (1020, 490), (900, math.inf)])
def test_a_step_while_nobody_looks(clock_s, silent_s):
    clocks = {"wall": 1000, "steady": 0}
    silences = Silences(lambda: clocks["wall"], lambda: clocks["steady"])
    clocks.update(wall=clock_s, steady=500)
    assert silences.measure([(1, 1010)]) == {1: silent_s}


def test_link_quality_and_the_receivers_fault(farm, ask, client):
    farm.hear(missed=3, signal=(-101, -2.5))
    farm.receiver_fault = "the radio is unplugged"
    for robot in ("Ant", "Ant", None):
        farm.database.refuse(Refusal.REPLAYED if robot else Refusal.FORGED, robot)
    farm.database.save_refusals()
    now = ask("now")
    ant, beetle = now["robots"]
    assert (ant["rssi_dbm"], ant["snr_db"], ant["lost_share"]) == (-101, -2.5, 0.75)
    assert ant["refused"] == {cause.value: 0 for cause in Refusal} | {"replayed": 2}
    assert beetle["lost_share"] is None
    assert now["refused_from_nobody"]["forged"] == 1
    assert now["receiver_fault"] == "the radio is unplugged"
    assert "key" not in ant and farm.keys[0].hex() not in client.get("/api/now").text


def test_a_stopped_robot_that_drives_with_another_key_is_an_alarm(farm, ant, ask):
    def overhear(key):
        farm.now_s += 60
        with pytest.raises(RefusedError) as caught:
            unseal(farm.database.keys(), seal(key, Uplink(2, 1, b"")), farm.database.old_keys())
        farm.database.refuse(caught.value.refusal, caught.value.robot)

    farm.hear(farm.status(Fault.STOPPED))
    farm.database.set_key("Ant", new_key())
    assert ant() == "stopped"
    for count in (1, 2, 3):
        overhear(new_key())
        assert ask("now")["hears_unknown_key"] == (count == 3)
    farm.now_s += 3600
    overhear(farm.keys[0])
    assert ant().startswith("alarm Old key") and not ask("now")["hears_unknown_key"]
    farm.now_s += 1
    farm.hear(farm.status(session=3), session=3)
    assert ant() == "healthy"


def test_an_armed_sprayer_shows_until_its_robot_stops(farm, ask):
    def is_armed(*faults, **state):
        farm.hear(farm.status(*faults, **state))
        return ask("now")["robots"][0]["is_armed"]

    assert [is_armed(), is_armed(is_armed=True), is_armed(is_armed=False)] == [None, True, False]
    assert is_armed(Fault.STOPPED, is_armed=True) is None
