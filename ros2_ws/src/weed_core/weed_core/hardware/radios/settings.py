"""What can be chosen about a radio. Both ends of a link need the same channel."""

from dataclasses import dataclass

from weed_core.config.settings import setting


@dataclass(frozen=True)
class RadioSettings:
    radio: str = setting(
        "none", "The LoRa radio that is fitted.", choices=("none", "sx127x", "rak3172", "rylr998")
    )
    radio_port: str = setting("", "A modem's serial port, best one under /dev/serial/by-id.")
    region: str = setting("", "EU868, US915 or AU915. Nothing transmits until one is chosen.")
    frequency_mhz: float = setting(0.0, "The channel's centre; 0 is the region's.", (0.0, 1020.0))
    spreading_factor: int = setting(7, "One more reaches further, at half the rate.", (7, 12))
    bandwidth_khz: int = setting(0, "125, 250 or 500; 0 is the region's.", (0, 500))
    power_dbm: int = setting(14, "Lower it by any antenna gain above 2.15 dBi.", (0, 22))
    spi_chip_select: int = setting(0, "An SX127x's chip select on SPI bus 0.", (0, 1))
    reset_pin: int = setting(22, "The GPIO, by BCM number, on an SX127x's reset.", (0, 27))
