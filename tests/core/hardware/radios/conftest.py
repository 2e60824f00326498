import sys
from contextlib import ExitStack

import pytest

from weed_core.hardware.radios.opening import open_radio, plan_for
from weed_core.hardware.radios.settings import RadioSettings
from weed_sim.radio import raspberry_pi
from weed_sim.radio.air import Air
from weed_sim.radio.rak3172 import Rak3172
from weed_sim.radio.rylr998 import Rylr998


class Bench:
    """Simulated hardware on one air, and real drivers for it. 500 kHz keeps packets short."""

    def __init__(self, folder, stack):
        self.air = Air()
        self._folder, self._stack = folder, stack
        self._chips = raspberry_pi.install(self.air)
        self._wiring = {}

    def fit(self, kind):
        number = len(self._wiring)
        if kind == "sx127x":
            hardware = self._chips[number]
            wiring = {"spi_chip_select": number, "reset_pin": raspberry_pi.RESET_PINS[number]}
        else:
            modem = {"rak3172": Rak3172, "rylr998": Rylr998}[kind]
            hardware = self._stack.enter_context(modem(self.air, self._folder / f"tty{number}"))
            wiring = {"radio_port": str(hardware.port)}
        self._wiring[hardware] = {"radio": kind, "region": "US915", "frequency_mhz": 903} | wiring
        return hardware

    def plan(self, hardware, **choices):
        return plan_for(RadioSettings(**self._wiring[hardware] | choices))

    def open(self, hardware, **choices):
        settings = RadioSettings(**self._wiring[hardware] | choices)
        radio = open_radio(settings, plan_for(settings))
        self._stack.callback(radio.close)
        return radio

    def pair(self, first, second=None, **choices):
        return [self.open(self.fit(kind), **choices) for kind in (first, second or first)]


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield Bench(tmp_path, stack)
    for name in list(sys.modules):
        if name.partition(".")[0] in ("RPi", "spidev", "SX127x"):
            del sys.modules[name]
