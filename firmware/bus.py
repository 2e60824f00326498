"""An I2C bus with one sensor on it."""

from machine import Pin, SoftI2C

from host import wait_ms

# What is printed in place of a number.
ABSENT = "absent"
CORRUPT = "corrupt"
STUCK = "stuck"
OVER = "over"

_BYTE_CLOCKS = 9  # with the acknowledgement


class SensorError(Exception):
    """Its argument is one of the words above."""


class Bus:
    def __init__(self, scl: str, sda: str) -> None:
        self._scl, self._sda = Pin(scl), Pin(sda)
        # In software, so that the pins stay ours to watch and to clock by hand.
        self._i2c = SoftI2C(scl=self._scl, sda=self._sda, freq=50_000)
        # After SoftI2C, which turns pull-ups off. An unplugged module takes its own along,
        # and a floating wire can read as an acknowledgement followed by zeros.
        for pin in (self._scl, self._sda):
            pin.init(Pin.OPEN_DRAIN, Pin.PULL_UP, value=1)

    def find(self, addresses: tuple[int, ...]) -> int:
        """The first of them that answers."""
        self._free()
        for address in addresses:
            try:
                self.write(address, b"")
                return address
            except SensorError as error:
                if error.args[0] != ABSENT:
                    raise
        raise SensorError(ABSENT)

    def write(self, address: int, command: bytes) -> None:
        try:
            taken = self._i2c.writeto(address, command)
        except OSError:
            taken = -1
        self._check(answered=taken == len(command))

    def read(self, address: int, size: int, after_ms: int = 0) -> bytes:
        wait_ms(after_ms)
        try:
            data: bytes = self._i2c.readfrom(address, size)
        except OSError:
            data = b""
        self._check(answered=bool(data))
        return data

    def _check(self, answered: bool) -> None:
        # With SDA held low, every transfer succeeds and every byte is zero.
        if not (self._scl.value() and self._sda.value()):
            raise SensorError(STUCK)
        if not answered:
            raise SensorError(ABSENT)

    def _free(self) -> None:
        """A chip that lost count in the middle of a byte holds SDA until it is clocked out."""
        for _ in range(_BYTE_CLOCKS):
            if self._sda.value():
                return
            for level in (0, 1):
                self._scl.value(level)
                wait_ms(1)
