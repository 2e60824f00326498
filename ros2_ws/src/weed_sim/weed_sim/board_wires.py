"""A sensor's I2C cable, as MicroPython's SoftI2C finds it: also unplugged, jammed or shorted."""

import errno
from dataclasses import dataclass, field

from weed_sim.board_chips import Chip, Weather


@dataclass
class Wires:
    scl: str
    sda: str
    chip: Chip | None  # None is unplugged
    shorted: str = ""  # the pin that touches ground
    jammed_clocks: int = 0  # the chip holds SDA low until SCL has been pulsed this often
    pulled_up: dict[str, bool] = field(default_factory=dict)  # inside the microcontroller
    _driven: dict[str, int] = field(default_factory=dict)

    def level(self, pin: str) -> int:
        held = pin == self.shorted or (pin == self.sda and self.jammed_clocks > 0)
        return 0 if held else self._driven.get(pin, 1)

    def drive(self, pin: str, level: int) -> None:
        if pin == self.scl and level and not self._driven.get(pin, 1):
            self.jammed_clocks = max(self.jammed_clocks - 1, 0)
        self._driven[pin] = level

    def write(self, address: int, data: bytes, weather: Weather, now_ms: float) -> int:
        if self._reads_low():
            return len(data)
        if (taken := self._chip_at(address).write(data, weather, now_ms)) is None:
            raise OSError(errno.ENODEV)
        return taken

    def read(self, address: int, size: int, now_ms: float) -> bytes:
        if self._reads_low():
            return bytes(size)
        if (data := self._chip_at(address).read(size, now_ms)) is None:
            raise OSError(errno.ENODEV)
        return data

    def _reads_low(self) -> bool:
        """A low SDA passes for an acknowledgement. One with no pull-up stays low once driven."""
        if not self.level(self.scl):
            raise OSError(errno.ETIMEDOUT)
        return not self.level(self.sda) or not (self.chip or self.pulled_up.get(self.sda))

    def _chip_at(self, address: int) -> Chip:
        chip = self.chip
        if not chip or chip.address != address:
            raise OSError(errno.ENODEV)
        return chip
