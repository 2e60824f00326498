"""python -m tests.support.on_a_pi PORT PROGRAM…: runs it with an SX1276, and a modem in range."""

import runpy
import sys
from pathlib import Path

from weed_sim.radio.air import Air
from weed_sim.radio.rak3172 import Rak3172
from weed_sim.radio.raspberry_pi import install

if __name__ == "__main__":
    _, port, *sys.argv = sys.argv
    install(air := Air())
    with Rak3172(air, Path(port)):
        runpy.run_path(sys.argv[0], run_name="__main__")
