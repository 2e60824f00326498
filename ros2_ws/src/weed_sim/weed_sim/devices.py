"""A sensor board and two radio modems on pseudo-terminals, until interrupted.

python -m weed_sim.devices FIRMWARE FOLDER makes the ports board, robot and station in FOLDER.
"""

import sys
import threading
from pathlib import Path

from weed_core.common.process import set_on_interrupt
from weed_sim.board import SimulatedBoard
from weed_sim.radio.air import Air
from weed_sim.radio.rak3172 import Rak3172


def main(firmware: Path, folder: Path) -> None:
    set_on_interrupt(done := threading.Event())
    air = Air()
    with (
        SimulatedBoard(firmware, folder / "board"),
        Rak3172(air, folder / "robot"),
        Rak3172(air, folder / "station"),
    ):
        done.wait()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
