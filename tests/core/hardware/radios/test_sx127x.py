import gc
import sys

import pytest

from weed_core.hardware.radios.base import RadioError
from weed_core.hardware.radios.sx127x import Sx127xRadio
from weed_sim.radio.air import AirRadio
from weed_sim.radio.sx1276 import FREQUENCY, MODE, POWER


def test_the_registers_hold_semtechs_values(bench):
    chip = bench.fit("sx127x")
    radio = bench.open(chip, region="EU868", frequency_mhz=868.1)
    assert chip.registers[FREQUENCY : FREQUENCY + 3].hex() == "d90666"
    assert (chip.registers[POWER] & 0x8F, chip.registers[0x36]) == (0x8C, 0x03)
    radio.close()
    assert chip.registers[MODE] == 0x80
    bench.open(chip)
    assert (chip.registers[0x36], chip.registers[0x3A]) == (0x02, 0x64)


def test_a_missing_chip_is_named_and_found_once_it_is_fitted(bench):
    chip = bench.fit("sx127x")
    chip.is_fitted = False
    with pytest.raises(RadioError, match=r"SPI 0.0 is not there \(its version reads 0x00"):
        bench.open(chip)
    chip.is_fitted = True
    radio = bench.open(chip)
    chip.is_fitted = False
    with pytest.raises(RadioError, match="has reset or gone"):
        radio.receive(0)


def test_a_brown_out_while_sending_is_noticed(bench, monkeypatch):
    monkeypatch.setattr("weed_core.hardware.radios.sx127x._LATENESS_S", 0.05)
    chip = bench.fit("sx127x")
    radio, transfer = bench.open(chip), chip.transfer

    def brown_out_once_sending(data):
        answer = transfer(data)
        if bench.air.log:
            chip.reset()
        return answer

    chip.transfer = brown_out_once_sending
    with pytest.raises(RadioError, match="did not finish sending"):
        radio.send(bytes(100))


def test_an_abandoned_driver_does_not_put_the_chip_to_sleep(bench):
    chip = bench.fit("sx127x")
    plan = bench.plan(chip)
    abandoned = Sx127xRadio(plan, 0, reset_pin=5)
    radio = bench.open(chip)
    del abandoned
    gc.collect()
    AirRadio(bench.air, plan.profile).send(b"heard")
    assert radio.receive(30).payload == b"heard"


def test_without_the_extra_the_message_says_how_to_get_it(bench, monkeypatch):
    monkeypatch.setitem(sys.modules, "SX127x", None)
    with pytest.raises(RadioError, match=r"pip install '\.\[sx127x\]'"):
        bench.open(bench.fit("sx127x"))


def test_with_spi_turned_off_the_message_says_how_to_turn_it_on(bench):
    def missing():
        raise FileNotFoundError(2, "No such file or directory")

    sys.modules["spidev"].SpiDev = missing
    with pytest.raises(RadioError, match="turn SPI on"):
        bench.open(bench.fit("sx127x"))
