"""Simulated LoRa hardware: the modules of weed_sim.radio."""

import sys

from weed_sim.radio import air, modem, rak3172, raspberry_pi, rylr998, sx1276

__all__ = ["air", "modem", "rak3172", "raspberry_pi", "rylr998", "sx1276"]
sys.modules.update({f"{__name__}.{name}": globals()[name] for name in __all__})
