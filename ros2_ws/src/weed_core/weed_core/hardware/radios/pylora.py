"""Gets hold of an SX127x through pyLoRa, which is AGPL and so an optional extra."""

import time
from typing import Any

from weed_core.common.errors import WeedscoutError, needs_extra
from weed_core.hardware.radios.base import RadioError

_RESET_S = 0.01


class Wiring:
    """`chip` is pyLoRa's LoRa object, for a chip that has just been reset."""

    def __init__(self, chip_select: int, reset_pin: int) -> None:
        self._gpio, board, driver = _imports()
        self._reset_pin = reset_pin
        try:
            # Claimed first: with rpi-lgpio, this is what keeps a second program off the chip.
            self._gpio.setmode(self._gpio.BCM)
            self._gpio.setup(reset_pin, self._gpio.OUT)
        except Exception as error:  # lgpio's have no narrower base
            raise RadioError(
                f"cannot use GPIO {reset_pin} to reset the SX127x ({error}): "
                "stop any other program that uses it, and join the group 'gpio'"
            ) from error
        for level in (0, 1):
            self._gpio.output(reset_pin, level)
            time.sleep(_RESET_S)

        class Chip(driver):  # type: ignore[misc, valid-type]
            def __init__(self) -> None:
                """pyLoRa's own claims four interrupt pins, which polling has no use for."""
                board.SPI_CS = chip_select
                self.spi, self.verbose = board.SpiDev(), False

            def __del__(self) -> None:
                """pyLoRa's own would put the chip to sleep under whoever has it by then."""

        try:
            self.chip: Any = Chip()
        except OSError as error:
            self._gpio.cleanup(reset_pin)
            raise _no_spi(error) from error

    def release(self) -> None:
        self.chip.spi.close()
        self._gpio.cleanup(self._reset_pin)


def _imports() -> tuple[Any, Any, Any]:
    try:
        with needs_extra("sx127x"):
            from RPi import GPIO
            from SX127x.board_config import BOARD
            from SX127x.LoRa import LoRa  # this opens SPI 0.0 and 0.1
    except (WeedscoutError, RuntimeError) as error:  # the second is GPIO's, on other computers
        raise RadioError(f"an SX127x works only on a Raspberry Pi; {error}") from error
    except OSError as error:
        raise _no_spi(error) from error
    return GPIO, BOARD, LoRa


def _no_spi(error: OSError) -> RadioError:
    return RadioError(
        f"cannot open /dev/spidev0.0 and 0.1 for the SX127x ({error.strerror}): "
        "turn SPI on with raspi-config, and join the group 'spi'"
    )
