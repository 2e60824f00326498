import pytest
from pytest import approx

from weed_sim.board_chips import Bh1750, Sht31, Sht40, Weather, checksum

SUN_LX = approx(40_000, abs=1.9)
USUAL = (21, 0.55, SUN_LX)


def test_the_simulated_checksum_matches_sensirions_examples():
    assert (checksum(0xBEEF), checksum(0)) == (0x92, 0x81)


@pytest.mark.parametrize("kind", [Sht31, Sht40])
@pytest.mark.parametrize("air", [(-12.5, 0.1), (0, 0), (48.25, 0.95)])
def test_each_chip_gets_its_own_formula_when_plugged_in_later(rig, kind, air):
    rig.fit(kind(), Bh1750(), *air)
    assert rig.run()[:2] == approx(air, abs=0.001, rel=0.001)
    assert rig.board.fault == ""


@pytest.mark.parametrize(("sensed", "reported"), [(1.1, 1), (-0.03, 0)])
def test_an_sht40_beyond_its_scale_reads_as_the_end_of_it(rig, sensed, reported):
    rig.fit(Sht40(), Bh1750(), 10, sensed)
    assert rig.run().humidity == reported


def test_the_other_addresses_work_too(rig):
    rig.fit(Sht40(0x45), Bh1750(0x5C))
    assert rig.run() == USUAL


@pytest.mark.parametrize(("kind", "order"), [(Sht31, b"\x24\x00"), (Sht40, b"\xfd")])
def test_an_unread_answer_does_not_pass_for_the_other_chip(rig, kind, order):
    chip = kind()
    chip.write(order, Weather(30, 0.5), now_ms=0)
    rig.fit(chip, Bh1750(), 21, 0.9)
    rig.run()
    assert {reading.humidity for reading in rig.printed} - {None} == {0.9}


def test_an_sht40_that_misses_an_order_is_not_heated(rig):
    class Deaf(Sht40):
        """Misses every third read, and so keeps that answer for the next question."""

        reads = 0

        def read(self, size, now_ms):
            self.reads += 1
            return None if self.reads % 3 == 1 else super().read(size, now_ms)

    rig.fit(chip := Deaf(), Bh1750())
    rig.run(6)
    assert chip.reads >= 6
    assert chip.heatings == 0


@pytest.mark.parametrize("lx", [0, 0.4, 3, 999, 1002, 54_700, 120_000])
def test_light_is_right_from_night_to_full_sun(rig, lx):
    rig.simulated.weather.illuminance_lx = lx
    assert rig.run().illuminance_lx == approx(lx, abs=0.17 if lx < 1000 else 1.9)
    assert rig.board.fault == ""


def test_a_saturated_sensor_gives_no_number(rig):
    rig.simulated.weather.illuminance_lx = 122_000
    assert rig.run().illuminance_lx is None
    assert rig.board.fault == "no light reading: it is beyond the sensor's range"


@pytest.mark.parametrize("lx", [200, 40_000])
def test_a_dip_in_the_light_sensors_power_is_not_darkness(rig, lx):
    chip = Bh1750()
    chip.dips_ahead = [True, False, False] * 3
    rig.fit(Sht31(), chip, 21, 0.55, lx)
    rig.run_until(lambda: not chip.dips_ahead)
    rig.run()
    seen = [reading.illuminance_lx for reading in rig.printed]
    assert all(value in (None, approx(lx, abs=1.9)) for value in seen)
    assert seen[-1]


FAILURES = {
    "unplugged": (lambda wires: (wires, "chip", None), "does not answer"),
    "corrupt": (lambda wires: (wires.chip, "corrupt", True), "corrupt"),
    "sda shorted": (lambda wires: (wires, "shorted", wires.sda), "held low"),
    "scl shorted": (lambda wires: (wires, "shorted", wires.scl), "held low"),
}


@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize(
    ("bus", "left", "name"),
    [
        ("air", (None, None, SUN_LX), "temperature or humidity"),
        ("light", (21, 0.55, None), "light"),
    ],
)
def test_a_failed_sensor_is_missing_until_it_is_mended(rig, failure, bus, left, name):
    resets = rig.simulated.resets
    damage, cause = FAILURES[failure]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(*damage(getattr(rig.simulated, bus)))
        assert rig.run() == left
        assert rig.board.fault.startswith(f"no {name} reading")
        assert cause in rig.board.fault
    assert rig.run() == USUAL
    assert rig.board.fault == ""
    assert all(0 not in reading for reading in rig.printed)
    assert rig.simulated.resets == resets


@pytest.mark.parametrize("bus", ["air", "light"])
def test_a_chip_that_jams_its_bus_is_clocked_free(rig, bus):
    getattr(rig.simulated, bus).jammed_clocks = 9
    assert rig.run() == USUAL
