"""Stand-ins for spidev and RPi.GPIO, with an SX1276 on each chip select."""

import errno
import sys
from types import ModuleType

from weed_sim.radio.air import Air
from weed_sim.radio.sx1276 import Sx1276

RESET_PINS = (22, 6)  # of the chips on chip selects 0 and 1


def install(air: Air) -> tuple[Sx1276, Sx1276]:
    """From now on, pyLoRa in this process drives the chips that are returned."""
    chips = Sx1276(air, "sx1276-0"), Sx1276(air, "sx1276-1")
    gpio = _Gpio(dict(zip(RESET_PINS, chips, strict=True)))
    package, spidev = ModuleType("RPi"), ModuleType("spidev")
    vars(package)["GPIO"] = gpio
    vars(spidev)["SpiDev"] = lambda: _SpiDev(chips)
    for name in [name for name in sys.modules if name.partition(".")[0] == "SX127x"]:
        del sys.modules[name]  # it holds on to the modules that it found
    sys.modules.update({"RPi": package, "RPi.GPIO": gpio, "spidev": spidev})
    return chips


class _SpiDev:
    def __init__(self, chips: tuple[Sx1276, ...]) -> None:
        self._chips = chips
        self._chip: Sx1276 | None = None

    def open(self, bus: int, chip_select: int) -> None:
        self._chip = self._chips[chip_select]

    def xfer(self, data: list[int]) -> list[int]:
        if not self._chip:
            raise OSError(errno.EBADF, "Bad file descriptor")
        return self._chip.transfer(data)

    def close(self) -> None:
        self._chip = None


class _Gpio(ModuleType):
    """Outputs only. A pin that is taken is refused, as lgpio refuses it to a second program."""

    BCM, OUT = 11, 0

    def __init__(self, chips_by_reset_pin: dict[int, Sx1276]) -> None:
        super().__init__("RPi.GPIO")
        self._chips = chips_by_reset_pin
        self._mode: int | None = None
        self._outputs: set[int] = set()

    def setmode(self, mode: int) -> None:
        self._mode = mode

    def setup(self, pin: int, direction: int) -> None:
        if self._mode != self.BCM or direction != self.OUT:
            raise RuntimeError("only outputs with BCM numbers are simulated")
        if pin in self._outputs:
            raise RuntimeError("GPIO busy")
        self._outputs.add(pin)

    def output(self, pin: int, level: int) -> None:
        if pin not in self._outputs:
            raise RuntimeError(f"GPIO {pin} is not set up as an output")
        if not level and pin in self._chips:
            self._chips[pin].reset()

    def cleanup(self, pin: int) -> None:
        self._outputs.discard(pin)
